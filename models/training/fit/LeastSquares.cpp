// Levenberg-Marquardt on the parameters' logarithms, reweighted at each step.
#include "models/training/fit/LeastSquares.h"

#include <Eigen/Cholesky>

#include <cmath>

namespace gpufeat {
namespace {

using Eigen::MatrixXd;
using Eigen::VectorXd;

/// How many observations' worth of evidence a prior is.
constexpr double kPriorWeight = 0.15;
constexpr int kMaxSteps = 20, kMaxRetries = 6;
constexpr double kDerivativeStep = 0.01, kConverged = 1e-3;

VectorXd toVector(std::span<const double> values) {
  return VectorXd::Map(values.data(), std::ssize(values));
}

std::vector<double> exponentials(const VectorXd &logarithms) {
  std::vector<double> values;
  for (const double logarithm : logarithms)
    values.push_back(std::exp(logarithm));
  return values;
}

} // namespace

std::vector<double> fitLeastSquares(std::span<const FittedParameter> parameters,
                                    std::span<const double> weights,
                                    const ErrorsAt &errorsOf,
                                    double usualError) {
  const Eigen::Index rows = std::ssize(weights), count = std::ssize(parameters);
  const auto logarithms = [&](double FittedParameter::*field) -> VectorXd {
    return VectorXd::NullaryExpr(count, [&](Eigen::Index index) {
      return std::log(parameters[index].*field);
    });
  };
  const VectorXd prior = logarithms(&FittedParameter::prior);
  const VectorXd stiffness =
      VectorXd::NullaryExpr(count, [&](Eigen::Index index) {
        return kPriorWeight / std::pow(parameters[index].spread, 2);
      });
  const VectorXd worth = toVector(weights);
  const auto errorsAt = [&](const VectorXd &point) {
    return toVector(errorsOf(exponentials(point)));
  };
  const auto trust = [&](const VectorXd &errors) -> VectorXd {
    return (1 + (errors / usualError).array().square()).inverse() / usualError;
  };
  const auto costAt = [&](const VectorXd &point, const VectorXd &errors) {
    return (usualError *
                worth.dot(
                    (errors / usualError).array().square().log1p().matrix()) +
            stiffness.dot((point - prior).cwiseAbs2())) /
           2;
  };

  VectorXd point = logarithms(&FittedParameter::start),
           errors = errorsAt(point);
  double cost = costAt(point, errors), damping = 0.01;
  MatrixXd jacobian(rows, count);
  for (int step = 0; step < kMaxSteps; ++step) {
    for (Eigen::Index index = 0; index < count; ++index)
      jacobian.col(index) =
          (errorsAt(point + kDerivativeStep * VectorXd::Unit(count, index)) -
           errors) /
          kDerivativeStep;
    const MatrixXd weighted =
        worth.cwiseProduct(trust(errors)).asDiagonal() * jacobian;
    MatrixXd curvature = weighted.transpose() * jacobian;
    curvature.diagonal() += stiffness;
    const VectorXd gradient =
        weighted.transpose() * errors + stiffness.cwiseProduct(point - prior);
    const double before = cost;
    for (int retry = 0; retry < kMaxRetries && cost == before; ++retry) {
      MatrixXd damped = curvature;
      damped.diagonal() *= 1 + damping;
      const VectorXd next =
          point - damped.ldlt().solve(gradient).cwiseMax(-1).cwiseMin(1);
      const VectorXd nextErrors = errorsAt(next);
      const double nextCost = costAt(next, nextErrors);
      damping *= nextCost < cost ? 0.3 : 8;
      if (nextCost < cost)
        std::tie(point, errors, cost) = std::tie(next, nextErrors, nextCost);
    }
    if (before - cost < kConverged * cost)
      break;
  }
  return exponentials(point);
}

} // namespace gpufeat
