// A copy of a launch from which a check removes its fault, to ask the model
// what that is worth.
#pragma once

#include "models/analyses/explain/Inspection.h"

#include <functional>

namespace gpufeat {

class WhatIf {
public:
  explicit WhatIf(const Inspection &original);
  WhatIf(const WhatIf &) = delete;

  /// The original's time over this one's.
  double speedUp() const;

  /// Changes instructions in place. Each block's cost moves as its estimate
  /// does, so what the machine code said of it is kept.
  void rewrite(const std::function<void(Function &code)> &edit);
  /// An access is made so many times as often, to the same data.
  void scaleAccess(std::size_t access, double factor);
  /// Replaces an access's part of the traffic with DRAM.
  void setDramTraffic(std::size_t access, const ByGranule &first,
                      const ByGranule &again);
  /// The kernel needs these instead. False where it then cannot launch.
  bool setResources(unsigned registers, std::uint64_t sharedBytes);
  /// The same warps, in so many blocks of this size.
  bool setGeometry(std::uint64_t blocks, std::uint64_t threads);

  Launch launch;
  Evidence evidence;
  Execution &execution = evidence.execution;
  Traffic &traffic = evidence.traffic;
  Costs costs;

private:
  bool findRoom(unsigned registers, std::uint64_t sharedBytes);

  const Inspection &original;
};

} // namespace gpufeat
