// Each floor is an amount over a peak rate. Of a launch's footprint, no more
// than the whole L2 can be spared the way to or from DRAM, at the start or at
// the end.
//
// The link and the retries are no part of the fitted model, so they also set
// the range. Scattered requests use the link at a third of its rate, and
// attempts that fail queue in front of the one that will succeed.
#include "models/kernel/bounds/Floors.h"

#include "models/formats/hardware/System.h"
#include "models/kernel/bounds/Ceilings.h"

#include <algorithm>

namespace gpufeat {
namespace {

/// How far above each floor a launch that is held by it may lie.
constexpr double kAbovePhysical = 1.3, kAboveLink = 3, kAboveRetries = 10;

} // namespace

bool usesAsynchronousTensorCores(const Features &features) {
  constexpr double kMostFlopsOfMmaSync = 2 * 16 * 8 * 32;
  return features.tensorFlops >
         kMostFlopsOfMmaSync * std::max(features.tensorInstructions, 1.0);
}

Floors findFloors(const Features &f, const Device &device, Cache cache) {
  const auto [levels, pipes] = ceilingsOf(device);
  const double inDram =
      std::max(f.footprintBytes - device.l2Bytes,
               cache == Cache::Cold ? f.readFootprintBytes : 0);
  constexpr double kBytesPerUs = 1000; // At 1 GB/s.
  return {
      std::max({levels.back().usFor(inDram), pipes[0].usFor(f.fp32Flops),
                pipes[1].usFor(f.fp64Flops), pipes[2].usFor(f.halfFlops),
                pipes[3].usFor(f.tensorFlops) /
                    (usesAsynchronousTensorCores(f) ? kFasterTensorCores : 1)}),
      std::max(f.hostReadBytes, f.hostWriteBytes) /
          offload::kPinnedGbPerSecond / kBytesPerUs,
      f.retryRounds * device.l2LatencyCycles / device.clockMhz};
}

Ranged Floors::raise(Ranged timeUs, bool workIsKnown) const {
  const double floor = std::max({physical, link, retries});
  const double guessedLow = timeUs.low * std::max(1.0, floor / timeUs.value);
  return {std::max(timeUs.value, floor),
          workIsKnown ? std::max(timeUs.low, floor) : guessedLow,
          std::max({timeUs.high,
                    physical > timeUs.value ? kAbovePhysical * physical : 0,
                    kAboveLink * link, kAboveRetries * retries})};
}

} // namespace gpufeat
