// What any of the six learners has learned, in a form that needs no library:
// a linear part, a radial part and trees, of which each learner fills one.
#pragma once

#include "models/kernel/predict/Tree.h"

#include <string>

namespace gpufeat {

/// Turns an input into its logarithm, with mean 0 and deviation 1 in training.
struct Scale {
  std::string name;
  /// Below this size the logarithm gives way to a line through zero. With
  /// 0, the input is taken as it is.
  double unit = 1;
  double mean = 0, deviation = 1;

  /// A missing value, which is NaN, gives 0.
  float apply(float value) const;
};

struct Regressor {
  std::vector<Scale> inputs;
  double logMean = 0, logDeviation = 1; ///< Of the times in training.

  double base = 0;
  std::vector<double> weights; ///< By input, or empty.
  double gamma = 0;
  std::vector<double> supportWeights;
  std::vector<float> supports; ///< By input, then by support vector.
  std::vector<Tree> trees;

  /// The time, from inputs that have been scaled.
  double predict(std::span<const float> scaled) const;
};

} // namespace gpufeat
