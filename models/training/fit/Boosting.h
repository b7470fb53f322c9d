// Grows trees with XGBoost, and takes them out of it.
#pragma once

#include "models/kernel/predict/Forest.h"
#include "models/kernel/predict/Tree.h"

#include <string>

namespace gpufeat {

struct TrainingSet {
  std::size_t columns = 0;
  std::vector<float> rows; ///< One row after another.
  std::vector<float> labels, weights;

  std::span<const float> row(std::size_t index) const {
    return std::span(rows).subspan(index * columns, columns);
  }
};

struct Growth {
  unsigned rounds = 0;
  /// The scale of Cauchy's loss; 0 for plain least squares.
  double usualError = 0;
  std::vector<std::pair<const char *, std::string>> xgboostParameters;
};

/// The trees' answers add up to the labels. Where `reference` is given, it
/// receives XGBoost's own answers for the set.
std::vector<Tree> growTrees(const TrainingSet &set, const Growth &growth,
                            std::vector<float> *reference = nullptr);

struct BoostingOptions {
  unsigned trees = 0, depth = 0;
  double learningRate = 0, leastLeafWeight = 0;
  double usualError = 0; ///< As in `Growth`.
};

/// `growTrees` for the shipped model: shallow trees, flattened.
Forest boost(const TrainingSet &set, const BoostingOptions &options,
             std::vector<float> *reference = nullptr);

} // namespace gpufeat
