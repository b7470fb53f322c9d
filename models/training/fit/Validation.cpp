#include "models/training/fit/Validation.h"

#include "models/base/Parallel.h"

#include <algorithm>
#include <deque>
#include <map>

namespace gpufeat {
namespace {

/// The problem sizes of each kernel, from the quickest to the slowest.
class Sizes {
public:
  explicit Sizes(std::vector<const Sample *> samples) {
    std::ranges::stable_sort(samples, {}, &Sample::measuredUs);
    for (const Sample *sample : samples) {
      auto &ranks = byKernel[sample->kernel];
      ranks.try_emplace(sample->arguments, ranks.size());
    }
  }

  unsigned rankOf(const Sample &sample) const {
    return byKernel.at(sample.kernel).at(sample.arguments);
  }

  bool isAmongSpread(const Sample &sample, unsigned count) const {
    const double last = byKernel.at(sample.kernel).size() - 1;
    for (unsigned pick = 0; pick < count; ++pick)
      if (std::lround(count == 1 ? last / 2 : pick * last / (count - 1)) ==
          rankOf(sample))
        return true;
    return false;
  }

private:
  std::map<std::string_view, std::map<std::string_view, unsigned>> byKernel;
};

} // namespace

HeldOut crossValidate(const std::vector<const Sample *> &samples,
                      const Device &device, unsigned recordedSizes) {
  std::vector<const Sample *> ranked = samples;
  std::erase_if(ranked, [&](const Sample *sample) {
    return recordedSizes == 0 && !sample->ownDevice;
  });
  const Sizes sizes(std::move(ranked));
  std::vector<unsigned> folds = assignFolds(samples);
  HeldOut heldOut{std::vector<Model>(kFolds), folds};
  for (std::size_t index = 0; index < samples.size(); ++index)
    if (const Sample &sample = *samples[index]; sample.ownDevice)
      heldOut.folds[index] = folds[index] = sizes.rankOf(sample) % kFolds;
    else if (recordedSizes > 0 && sizes.isAmongSpread(sample, recordedSizes))
      heldOut.folds[index] = kFolds;

  parallelFor(kFolds, [&](std::size_t fold) {
    std::vector<const Sample *> others;
    std::deque<Sample> recorded;
    for (std::size_t index = 0; index < samples.size(); ++index)
      if (folds[index] != fold) {
        others.push_back(samples[index]);
      } else if (heldOut.folds[index] == kFolds) {
        Sample &own = recorded.emplace_back(*samples[index]);
        own.ownDevice = &device;
        own.coldUs = 0;
        others.push_back(&own);
      }
    heldOut.models[fold] = train(others, device);
  });
  return heldOut;
}

Estimate estimateOf(const Sample &sample, const Model &model,
                    const Device &device, Cache cache) {
  return estimate(model, sample.features,
                  sample.ownDevice ? *sample.ownDevice : device,
                  sample.circumstances(cache));
}

Scores scoreSamples(const std::vector<Sample> &samples,
                    const std::vector<Estimate> &estimates,
                    const Scoring &scoring,
                    const std::function<bool(const Sample &)> &belongs) {
  std::vector<Outcome> outcomes;
  for (std::size_t index = 0; index < samples.size(); ++index) {
    const Sample &sample = samples[index];
    const Estimate &guess = estimates[index];
    if (const double timeUs = sample.timeUs(scoring.cache);
        !sample.isProbe() && timeUs > 0 && timeUs >= scoring.shortestUs &&
        belongs(sample))
      outcomes.push_back(
          {timeUs,
           {scoring.analytical ? guess.limits.timeUs : guess.timeUs.value,
            guess.timeUs.low, guess.timeUs.high}});
  }
  return score(outcomes);
}

} // namespace gpufeat
