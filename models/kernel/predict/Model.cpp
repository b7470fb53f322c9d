#include "models/kernel/predict/Model.h"
#include "models/kernel/bounds/Floors.h"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace gpufeat {
namespace {

/// The trees refine the analytical time; they may not replace it.
constexpr double kMaxCorrection = 1.0;
/// For each input that lies this factor or more outside what training saw, the
/// range widens by so much, as a logarithm.
constexpr double kNoveltyFactor = 2, kNoveltyWidening = 0.1,
                 kMaxNoveltyWidening = 0.5;

/// A recorded kernel's range covers this many times its typical error, and at
/// least what two runs differ by.
constexpr double kSpreadToRange = 1.4, kLeastRecordedRange = 0.03;

/// Calls `use(name, value)` for each input.
template <class Use>
void forEachInput(const Features &features, const Limits &limits,
                  const Circumstances &given, Use use) {
  for (const FeatureInfo &info : featureTable())
    if (info.isRatio())
      use(info.name, features.*info.field);
  for (unsigned limit = 0; limit < kLimits; ++limit)
    use(kLimitNames[limit], limits.boundsUs[limit] / limits.timeUs);
  use("largest_bound", std::ranges::max(limits.boundsUs) / limits.timeUs);
  use("summed_bounds",
      std::reduce(limits.boundsUs.begin(), limits.boundsUs.end()) /
          limits.timeUs);
  use("last_wave_use", features.waves / std::ceil(features.waves));
  use("block_warps", features.warpsPerBlock);
  use("waits_per_warp", features.l2Waits);
  use("miss_share", limits.missShare);
  use("memory_latency_share", limits.memoryLatencyShare);
  use("cold", given.cache == Cache::Cold ? 1 : 0);
  use("data_dependent", given.dataDependent ? 1 : 0);
}

double novelty(const Model &model, const std::vector<float> &inputs) {
  double widening = 0;
  for (std::size_t input = 0; input < model.lowest.size(); ++input)
    if (inputs[input] > kNoveltyFactor * model.highest[input] ||
        inputs[input] * kNoveltyFactor < model.lowest[input])
      widening += kNoveltyWidening;
  return std::min(widening, kMaxNoveltyWidening);
}

} // namespace

const std::vector<std::string> &inputNames() {
  static const std::vector<std::string> names = [] {
    std::vector<std::string> all;
    forEachInput({}, {.timeUs = 1}, {}, [&](std::string_view name, double) {
      all.emplace_back(name);
    });
    return all;
  }();
  return names;
}

std::vector<float> treeInputs(const Features &features, const Limits &limits,
                              const Circumstances &circumstances) {
  std::vector<float> inputs;
  inputs.reserve(inputNames().size());
  forEachInput(features, limits, circumstances,
               [&](std::string_view, double value) {
                 inputs.push_back(static_cast<float>(std::min(value, 1e30)));
               });
  return inputs;
}

const RecordedKernel *Model::findRecorded(Identity identity) const {
  const auto found = std::ranges::lower_bound(recorded, identity, {},
                                              &RecordedKernel::identity);
  return found != recorded.end() && found->identity == identity ? &*found
                                                                : nullptr;
}

double clampCorrection(double correction) {
  return std::clamp(correction, -kMaxCorrection, kMaxCorrection);
}

Ranged correct(const Model &model, const Limits &limits,
               const Features &features, const Device &device,
               const Circumstances &circumstances) {
  const CodeProvenance &provenance = circumstances.provenance;
  const Floors floors = findFloors(features, device, circumstances.cache);
  if (model.otherMethod)
    return floors.raise(
        model.otherMethod->timeUs(features, device, provenance,
                                  limits.timeUs / findLimits(features, device,
                                                             model.constants,
                                                             Cache::Warm)
                                                      .timeUs),
        !circumstances.dataDependent);

  const std::vector<float> inputs = treeInputs(features, limits, circumstances);
  const double timeUs =
      limits.timeUs *
      std::exp(clampCorrection(model.correction.predict(inputs)));
  const Model::Range &range = model.ranges[circumstances.dataDependent ? 1 : 0];
  const double error = std::exp(range.error.predict(inputs)),
               unknown = novelty(model, inputs);
  const double below = std::hypot(error * range.low - unknown,
                                  provenance.doubtBelow),
               above = std::hypot(error * range.high + unknown,
                                  provenance.doubtAbove);
  const RecordedKernel *recorded = model.findRecorded(provenance.identity);
  if (!recorded)
    return floors.raise(withLogRange(timeUs, below, above),
                        !circumstances.dataDependent);

  // What was measured stands, even below a floor: the features may be a guess.
  const auto [logFactor, doubtLeft] =
      recorded->correction.at(positionOf(features, limits, timeUs));
  const double scatter = std::max(kSpreadToRange * recorded->correction.spread,
                                  kLeastRecordedRange);
  return withLogRange(timeUs * std::exp(logFactor),
                      std::hypot(doubtLeft * below, scatter),
                      std::hypot(doubtLeft * above, scatter));
}

Estimate estimate(const Model &model, const Features &features,
                  const Device &device, const Circumstances &circumstances) {
  const Limits limits =
      findLimits(features, device, model.constants, circumstances.cache);
  return {limits, correct(model, limits, features, device, circumstances)};
}

} // namespace gpufeat
