// The six learners. Each learns the logarithm of the time, with fixed settings.
#pragma once

#include "models/kernel/methods/TrainedMethod.h"
#include "models/training/study/Selection.h"

namespace gpufeat {

/// Its cost grows with the square of the rows, so SVR samples no more than so.
constexpr std::size_t kMostSvrRows = 3000;

Regressor fitLearner(Method learner, const Dataset &data, const Indices &rows,
                     const Inputs &inputs);

} // namespace gpufeat
