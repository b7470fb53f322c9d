// Launches that need not be computed again.
//
// A launch is a function of its arguments and of what it reads. So an equal
// launch would write the same again, provided that all which the first read is
// as it found it, and all which it wrote is as it left it. A launch that
// changes a buffer which it also reads never meets the first condition.
#pragma once

#include "models/emulator/gpu/CacheHistory.h"
#include "models/emulator/gpu/Timer.h"

namespace gpufeat::emulator {

class Repeats {
public:
  struct Entry {
    struct Buffer {
      Word address, version, checksum;
    };
    std::vector<Buffer> buffers;
    Footprint footprint;
    Timing timing;
  };

  /// Null where the launch has to be computed.
  const Entry *find(const Launch &launch, const DeviceMemory &memory) const;
  /// For one that has just been computed.
  void add(const Launch &launch, const TouchedAllocations &touched,
           const Timing &timing);

private:
  std::unordered_map<std::string, Entry> entries;
};

} // namespace gpufeat::emulator
