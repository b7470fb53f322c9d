#include "models/training/fit/Training.h"

#include "models/base/Error.h"
#include "models/base/Quantile.h"
#include "models/training/fit/Boosting.h"
#include "models/training/fit/Fitting.h"
#include "models/training/fit/RecordedKernels.h"
#include "models/training/fit/Scores.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>

namespace gpufeat {
namespace {

constexpr BoostingOptions kCorrectionTrees{.trees = 400,
                                           .depth = 5,
                                           .learningRate = 0.06,
                                           .leastLeafWeight = 4,
                                           .usualError = 0.06};
/// Quicker stand-ins, whose held-out errors teach the range.
constexpr BoostingOptions kTrialTrees{.trees = 80,
                                      .depth = 5,
                                      .learningRate = 0.2,
                                      .leastLeafWeight = 4,
                                      .usualError = 0.08};
constexpr BoostingOptions kSpreadTrees{
    .trees = 60, .depth = 3, .learningRate = 0.08, .leastLeafWeight = 60};

/// Real kernels are what users ask about, and mostly with a warm cache. Short
/// launches are noisy, and guessed data says little about the hardware.
constexpr double kProbeWeight = 0.35, kColdWeight = 0.3, kShortWeight = 0.4,
                 kFlaggedWeight = 0.2;
/// One of the user's kernels counts for at most as many launches as one of the
/// corpus's.
constexpr double kLaunchesPerKernel = 16;
/// Errors below this are all the same to the range.
constexpr double kErrorFloor = 0.02;
/// Of the launches, this share may lie beyond each end of the range: under 5%,
/// since users' code is less like the corpus than its own files are.
constexpr double kUnflaggedTail = 0.035, kFlaggedTail = 0.042;
constexpr std::size_t kFewestSamples = 20;

/// The times that were taken on `device`.
std::vector<Observation> observe(const std::vector<const Sample *> &samples,
                                 const Device &device) {
  std::map<Identity, double> launches;
  for (const Sample *sample : samples)
    launches[sample->provenance.identity] += sample->ownDevice ? 1 : 0;
  std::vector<Observation> observations;
  for (const Sample *sample : samples)
    for (const Cache cache : {Cache::Warm, Cache::Cold})
      if (sample->error.empty() && sample->timeUs(cache) > 0 &&
          (!sample->ownDevice || sample->ownDevice->id == device.id))
        observations.push_back(
            {sample, cache,
             (sample->isProbe() ? kProbeWeight : 1) *
                 (sample->ownDevice
                      ? std::min(1.0, kLaunchesPerKernel /
                                          launches[sample->provenance.identity])
                      : 1) *
                 (cache == Cache::Cold ? kColdWeight : 1) *
                 (sample->timeUs(cache) < kShortestScoredUs ? kShortWeight
                                                            : 1)});
  return observations;
}

Constants fit(std::vector<Observation> observations, const Device &device) {
  // Cold times only matter to a few constants, so a part of them will do.
  constexpr unsigned kColdStride = 4;
  unsigned colds = 0;
  std::erase_if(observations, [&](const Observation &each) {
    return each.cache == Cache::Cold && colds++ % kColdStride != 0;
  });
  for (Observation &each : observations)
    each.weight *= (each.sample->flagged ? kFlaggedWeight : 1) *
                   (each.cache == Cache::Cold ? kColdStride : 1);
  return fitConstants(observations, device, {});
}

template <class Keep> TrainingSet subset(const TrainingSet &all, Keep keep) {
  TrainingSet part{all.columns};
  for (std::size_t row = 0; row < all.labels.size(); ++row)
    if (keep(row)) {
      part.rows.insert(part.rows.end(), all.row(row).begin(),
                       all.row(row).end());
      part.labels.push_back(all.labels[row]);
      part.weights.push_back(all.weights[row]);
    }
  return part;
}

/// How wrong the guesses at one program's data were says nothing about the next
/// program's, so the correction may not know of them. The range does.
TrainingSet withoutGuesses(TrainingSet set) {
  const std::size_t flag =
      std::ranges::find(inputNames(), "data_dependent") - inputNames().begin();
  for (std::size_t row = 0; row < set.labels.size(); ++row) {
    set.weights[row] *= set.row(row)[flag] != 0 ? kFlaggedWeight : 1;
    for (std::size_t column = 0; column < set.columns; ++column)
      if (inputNames()[column].starts_with("data_"))
        set.rows[row * set.columns + column] = 0;
  }
  return set;
}

/// Each row's answer from trees that never saw its fold. Rows in no fold get 0.
template <class Usable>
std::vector<double>
heldOutAnswers(const TrainingSet &set, const std::vector<unsigned> &folds,
               const BoostingOptions &options, Usable usable) {
  std::vector<double> answers(folds.size());
  for (unsigned fold = 0; fold < kFolds; ++fold) {
    const TrainingSet others = subset(set, [&](std::size_t row) {
      return folds[row] != fold && usable(row);
    });
    const Forest forest =
        others.labels.empty() ? Forest{} : boost(others, options);
    for (std::size_t row = 0; row < folds.size(); ++row)
      if (folds[row] == fold)
        answers[row] = forest.predict(set.row(row));
  }
  return answers;
}

/// Learns how large an error to expect, then scales it until the range holds.
/// Launches that depend on data are few, so their trees learn from all.
Model::Range fitRange(const std::vector<Observation> &observations,
                      const std::vector<unsigned> &folds,
                      const std::vector<double> &errors, TrainingSet set,
                      bool flagged) {
  const auto teaches = [&](std::size_t row) {
    return folds[row] < kFolds &&
           (flagged || !observations[row].sample->flagged);
  };
  double sum = 0, count = 0;
  for (std::size_t row = 0; row < errors.size(); ++row) {
    set.labels[row] =
        static_cast<float>(std::log(1 + std::abs(errors[row]) / kErrorFloor));
    sum += teaches(row) ? set.labels[row] : 0;
    count += teaches(row) ? 1 : 0;
  }
  if (count == 0)
    throw Error("no range can be learned from probes alone");
  for (float &label : set.labels)
    label -= static_cast<float>(sum / count);
  Model::Range range{boost(subset(set, teaches), kSpreadTrees)};

  const std::vector<double> expected =
      heldOutAnswers(set, folds, kSpreadTrees, teaches);
  std::vector<double> scaled;
  for (std::size_t row = 0; row < errors.size(); ++row)
    if (const Observation &each = observations[row];
        teaches(row) && each.sample->flagged == flagged &&
        each.cache == Cache::Warm && each.timeUs() >= kShortestScoredUs)
      scaled.push_back(errors[row] / std::exp(expected[row]));
  if (!scaled.empty()) {
    const double tail = flagged ? kFlaggedTail : kUnflaggedTail;
    range.low = std::min(quantile(scaled, tail), -kErrorFloor);
    range.high = std::max(quantile(scaled, 1 - tail), kErrorFloor);
  }
  return range;
}

void fitRanges(const std::vector<Observation> &observations,
               const TrainingSet &set, Model &model) {
  std::vector<const Sample *> samples(observations.size());
  std::ranges::transform(observations, samples.begin(), &Observation::sample);
  const std::vector<unsigned> folds = assignFolds(samples);
  std::vector<double> errors =
      heldOutAnswers(withoutGuesses(set), folds, kTrialTrees,
                     [](std::size_t) { return true; });
  for (std::size_t row = 0; row < errors.size(); ++row)
    errors[row] = set.labels[row] - clampCorrection(errors[row]);
  model.ranges = {fitRange(observations, folds, errors, set, false),
                  fitRange(observations, folds, errors, set, true)};
}

/// Each row's label is log(measured / analytical).
TrainingSet tabulate(const std::vector<Observation> &observations,
                     const Device &device, const Constants &constants) {
  TrainingSet set{inputNames().size()};
  for (const Observation &each : observations) {
    const Limits limits =
        findLimits(each.sample->features, device, constants, each.cache);
    const std::vector<float> inputs = treeInputs(
        each.sample->features, limits, each.sample->circumstances(each.cache));
    set.rows.insert(set.rows.end(), inputs.begin(), inputs.end());
    set.labels.push_back(
        static_cast<float>(std::log(each.timeUs() / limits.timeUs)));
    set.weights.push_back(static_cast<float>(each.weight));
  }
  return set;
}

void noteSpans(const TrainingSet &set, Model &model) {
  model.lowest.assign(set.columns, INFINITY);
  model.highest.assign(set.columns, 0);
  for (std::size_t at = 0; at < set.rows.size(); ++at) {
    const std::size_t column = at % set.columns;
    model.lowest[column] = std::min(model.lowest[column], set.rows[at]);
    model.highest[column] = std::max(model.highest[column], set.rows[at]);
  }
}

bool alwaysTrains(const Sample &sample) {
  return sample.isProbe() || sample.ownDevice;
}

} // namespace

std::vector<unsigned> assignFolds(const std::vector<const Sample *> &samples) {
  std::map<std::string_view, unsigned> sources;
  for (const Sample *sample : samples)
    if (!alwaysTrains(*sample))
      sources[sample->source];
  unsigned dealt = 0;
  for (auto &[source, fold] : sources)
    fold = dealt++ % kFolds;
  std::vector<unsigned> folds(samples.size());
  std::ranges::transform(samples, folds.begin(), [&](const Sample *sample) {
    return alwaysTrains(*sample) ? kFolds : sources[sample->source];
  });
  return folds;
}

Model train(const std::vector<const Sample *> &samples, const Device &device) {
  const std::vector<Observation> observations = observe(samples, device);
  if (observations.size() < kFewestSamples)
    throw Error("{} measured launches are too few to train on; it takes {}",
                observations.size(), kFewestSamples);
  Model model{.constants = fit(observations, device)};
  const TrainingSet set = tabulate(observations, device, model.constants);
  noteSpans(set, model);
  model.correction = boost(withoutGuesses(set), kCorrectionTrees);
  fitRanges(observations, set, model);
  model.recorded = fitRecordedKernels(samples, model);
  return model;
}

} // namespace gpufeat
