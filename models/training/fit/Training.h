// From samples to a model.
#pragma once

#include "models/training/fit/Samples.h"

namespace gpufeat {

constexpr unsigned kFolds = 5;

/// Deals the source files, in the order of their names, to the folds. A probe
/// or a launch of the user's is in none: its fold is `kFolds`.
std::vector<unsigned> assignFolds(const std::vector<const Sample *> &samples);

/// Fits the constants, the corrections, the range and the recorded kernels.
/// Throws where there are too few samples.
Model train(const std::vector<const Sample *> &samples, const Device &device);

} // namespace gpufeat
