// Keeps each kernel's plan, which takes far longer to make than one prediction.
#pragma once

#include "models/formats/program/Kernel.h"

#include <map>
#include <memory>
#include <mutex>

namespace gpufeat {

struct Plan;

/// Safe to use from several threads. It knows kernels by their address, so
/// they must neither change nor go while it lives.
class PlanCache {
public:
  /// Makes the plan on first use. Throws for a kernel without a program.
  const Plan &of(const Kernel &kernel);

private:
  struct Entry {
    std::mutex making;
    std::shared_ptr<const Plan> plan;
  };

  std::mutex finding;
  std::map<const Kernel *, Entry> entries;
};

} // namespace gpufeat
