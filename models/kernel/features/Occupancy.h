// How many blocks of a launch fit on a multiprocessor, and what stops more.
#pragma once

#include "models/formats/hardware/Device.h"
#include "models/formats/launch/Launch.h"
#include "models/formats/program/Kernel.h"

namespace gpufeat {

/// A block gets more only after `cudaFuncSetAttribute`.
constexpr std::uint64_t kSharedBytesWithoutOptIn = 48 * 1024ULL;
/// In blocks: without an opt-in, and with one.
constexpr unsigned kPortableCluster = 8, kLargestCluster = 16;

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

/// Throws where the GPU cannot hold all of a launch's blocks at once.
void checkResident(const Launch &launch, const Occupancy &occupancy,
                   const Device &device);

} // namespace gpufeat
