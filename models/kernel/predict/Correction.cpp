#include "models/kernel/predict/Correction.h"

#include <Eigen/Cholesky>

namespace gpufeat {

CorrectionWeights CorrectionWeights::solve(
    std::span<const double> logErrors,
    const std::function<double(std::size_t, std::size_t)> &entry) {
  const auto count = std::ssize(logErrors);
  if (count == 0)
    return {};
  Eigen::MatrixXd covariances(count, count);
  for (Eigen::Index row = 0; row < count; ++row)
    for (Eigen::Index column = 0; column <= row; ++column)
      covariances(row, column) = entry(row, column);
  const Eigen::MatrixXd inverse =
      covariances.llt().solve(Eigen::MatrixXd::Identity(count, count));
  const Eigen::VectorXd weights =
      inverse * Eigen::VectorXd::Map(logErrors.data(), count);
  return {{weights.begin(), weights.end()},
          weights.cwiseQuotient(inverse.diagonal()).cwiseAbs().mean()};
}

} // namespace gpufeat
