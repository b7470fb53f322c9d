// Robust least squares for positive parameters, each held near a prior.
#pragma once

#include <functional>
#include <span>
#include <vector>

namespace gpufeat {

/// The scale of Cauchy's loss. Errors far beyond it hardly count: they come
/// from features that are wrong, which no parameter can fix.
constexpr double kUsualLogError = 0.08;

struct FittedParameter {
  double start, prior;
  double spread; ///< The prior's standard deviation, of the logarithm.
};

/// The error of each observation, at these values of the parameters.
using ErrorsAt = std::function<std::vector<double>(std::span<const double>)>;

/// `weights` has one entry for each observation.
std::vector<double> fitLeastSquares(std::span<const FittedParameter> parameters,
                                    std::span<const double> weights,
                                    const ErrorsAt &errorsOf,
                                    double usualError = kUsualLogError);

} // namespace gpufeat
