// Models that never saw the launches on which they are scored.
#pragma once

#include "models/training/fit/Scores.h"
#include "models/training/fit/Training.h"

#include <functional>

namespace gpufeat {

struct HeldOut {
  std::vector<Model> models;   ///< By fold: trained on all the others.
  std::vector<unsigned> folds; ///< By sample; `kFolds` where all have seen it.
};

/// The user's launches are dealt to the folds by their problem sizes. With
/// `recordedSizes`, each model also gets that many sizes of every kernel that
/// it lacks, as if the user had recorded them: the smallest, the largest, and
/// others evenly between.
HeldOut crossValidate(const std::vector<const Sample *> &samples,
                      const Device &device, unsigned recordedSizes = 0);

/// What a model makes of a sample that ran on `device`, or on its own GPU.
Estimate estimateOf(const Sample &sample, const Model &model,
                    const Device &device, Cache cache);

struct Scoring {
  Cache cache = Cache::Warm;
  double shortestUs = kShortestScoredUs;
  bool analytical = false; ///< Scores the time without the trees.
};

/// Over the samples that `belong`, probes aside. `estimates` has one for each;
/// an empty one, as of a sample without features, is 100% off.
Scores scoreSamples(const std::vector<Sample> &samples,
                    const std::vector<Estimate> &estimates,
                    const Scoring &scoring,
                    const std::function<bool(const Sample &)> &belongs);

} // namespace gpufeat
