// costly-copies: moving the data between host and GPU takes longer than the
// kernels that use it.
#include "models/analyses/advice/HostChecks.h"

#include "models/base/Error.h"
#include "models/kernel/bounds/CopyTime.h"
#include "models/launches/answer/Describe.h"

namespace gpufeat {
namespace {

double modelledUs(double bytes, CopyRoute route) {
  static const offload::System system =
      offload::findSystem(offload::kDefaultSystem);
  return CopyVolume::of(1, bytes, route).timeUs(system);
}

double eachUs(const Copies &copies) {
  return copies.eachUs > 0 ? copies.eachUs
                           : modelledUs(copies.bytes, copies.route);
}

} // namespace

std::vector<Copies> bindCopies(const Report &report, const Device &device,
                               const Settings &settings) {
  std::vector<Copies> all;
  for (const CopySite &site : report.copies)
    try {
      if (const auto bound = bindSite(site, device, settings);
          bound && bound->bytes > 0)
        all.push_back({site.location, bound->count, bound->bytes / bound->count,
                       site.route});
    } catch (const Error &) {
      continue; // Leaving one out can only keep the advice silent.
    }
  return all;
}

std::optional<Advice> findCostlyCopies(std::span<const Copies> copies,
                                       double kernelsUs, double mostLaunches) {
  // Below this, nobody waits for the copies.
  constexpr double kLeastUs = 100;
  // Copies that are far rarer than launches are of several arrays, not repeats.
  constexpr double kLaunchesInRound = 10;
  double allUs = 0, onceUs = 0, pinnedUs = 0;
  for (const Copies &each : copies) {
    allUs += each.count * eachUs(each);
    const double rounds = kLaunchesInRound * each.count < mostLaunches
                              ? 1
                              : std::clamp(mostLaunches, 1.0, each.count);
    onceUs += each.count / rounds * eachUs(each);
    pinnedUs += each.count * std::min(eachUs(each),
                                      modelledUs(each.bytes, {.pinned = true}));
  }
  if (allUs <= std::max(kernelsUs, kLeastUs))
    return std::nullopt;
  const bool repeated = 2 * onceUs < allUs, pageable = 2 * pinnedUs < allUs;
  const double whatIfUs = repeated   ? kernelsUs + onceUs
                          : pageable ? kernelsUs + pinnedUs
                                     : std::max(kernelsUs, allUs);
  std::vector<Copies> sorted(copies.begin(), copies.end());
  const auto totalUs = [](const Copies &each) {
    return each.count * eachUs(each);
  };
  std::ranges::stable_sort(sorted, std::greater(), totalUs);
  Advice advice{
      .id = kCostlyCopies.id,
      .location = sorted.front().location,
      .fault = fmt::format("copies between host and GPU take {}, and the "
                           "kernels {}",
                           describeTime(allUs), describeTime(kernelsUs)),
      .remedy = repeated   ? "keep the data on the GPU between launches, and "
                             "copy it once"
                : pageable ? "do more on the GPU for each copy, or copy from "
                             "pinned memory (cudaMallocHost)"
                           : "do more on the GPU for each copy, or overlap "
                             "copies and kernels in streams",
      .speedUp = (kernelsUs + allUs) / whatIfUs,
      .savedUs = kernelsUs + allUs - whatIfUs};
  std::set<SourceLocation> others;
  for (const Copies &each : sorted)
    if (totalUs(each) > 0.1 * totalUs(sorted.front()) &&
        each.location != advice.location)
      others.insert(each.location);
  advice.alsoAt.assign(others.begin(), others.end());
  return advice;
}

} // namespace gpufeat
