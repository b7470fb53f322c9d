// The time of copies between the host and the GPU.
//
// Each copy costs a fixed latency, and its bytes cross the link at a fixed
// rate. Pinned memory is read in place. Pageable memory goes through the
// driver's staging buffers, which lowers the rate; filling one buffer overlaps
// sending the last, so only filling the first adds to the time.
#pragma once

#include "models/formats/hardware/System.h"
#include "models/formats/report/CopyRoute.h"

namespace gpufeat {

/// What a system's figures are multiplied by.
struct CopyVolume {
  double copies = 0;
  double uploadedBytes = 0, downloadedBytes = 0; ///< Of pageable memory.
  double stagedBytes = 0; ///< The part of those in each copy's first buffer.
  double pinnedBytes = 0;

  /// `bytes` are of all `count` together.
  static CopyVolume of(double count, double bytes, CopyRoute route) {
    constexpr double kStagingBytes = 1 << 20;
    if (route.pinned)
      return {.copies = count, .pinnedBytes = bytes};
    return {count, route.upload ? bytes : 0, route.upload ? 0 : bytes,
            std::min(bytes, count * kStagingBytes)};
  }

  double timeUs(const offload::System &system) const {
    constexpr double kBytesPerUs = 1000; // At 1 GB/s.
    return copies * system.copyUs +
           (uploadedBytes / system.uploadGbPerSecond +
            downloadedBytes / system.downloadGbPerSecond +
            stagedBytes / system.stagingGbPerSecond +
            pinnedBytes / system.pinnedGbPerSecond) /
               kBytesPerUs;
  }
};

} // namespace gpufeat
