// How many blocks of a launch fit on a multiprocessor, and what stops more.
#pragma once

#include "models/formats/hardware/Device.h"
#include "models/formats/launch/Launch.h"
#include "models/formats/program/Kernel.h"

namespace gpufeat {

struct Occupancy {
  unsigned blocksPerSm = 0, warpsPerBlock = 0;
  std::string_view limiter; ///< "warps", "blocks", "registers" or "shared".
  /// The kernel's own, or estimates where no cubin describes it.
  unsigned registers = 0, staticSharedBytes = 0, stackBytes = 0;
  double l1Bytes = 0; ///< What shared memory leaves of the cache.
};

/// Throws, with the cause, for a launch that the GPU would refuse.
Occupancy findOccupancy(const Kernel &kernel, const Launch &launch,
                        const Device &device);

} // namespace gpufeat
