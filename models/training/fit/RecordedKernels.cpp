#include "models/training/fit/RecordedKernels.h"

#include <Eigen/Cholesky>

#include <map>

namespace gpufeat {
namespace {

RecordedKernel fit(const std::vector<const Sample *> &launches,
                   const Model &model) {
  RecordedKernel kernel{launches.front()->provenance.identity};
  const auto count = static_cast<Eigen::Index>(launches.size());
  Eigen::VectorXd errors(count);
  Eigen::MatrixXd covariances(count, count);
  for (Eigen::Index row = 0; row < count; ++row) {
    const Sample &sample = *launches[row];
    const Estimate guess = estimate(model, sample.features, *sample.ownDevice,
                                    sample.circumstances(Cache::Warm));
    errors[row] = std::log(sample.measuredUs / guess.timeUs);
    const Position &position = kernel.positions.emplace_back(
        positionOf(sample.features, guess.limits, guess.timeUs));
    for (Eigen::Index column = 0; column <= row; ++column)
      covariances(row, column) = covariance(position, kernel.positions[column]);
    covariances(row, row) += noiseAt(position);
  }
  const Eigen::MatrixXd inverse =
      covariances.llt().solve(Eigen::MatrixXd::Identity(count, count));
  const Eigen::VectorXd weights = inverse * errors;
  kernel.weights.assign(weights.begin(), weights.end());
  // A weight over its diagonal entry is the error with that launch left out.
  kernel.spread = weights.cwiseQuotient(inverse.diagonal()).cwiseAbs().mean();
  return kernel;
}

} // namespace

std::vector<RecordedKernel>
fitRecordedKernels(const std::vector<const Sample *> &samples,
                   const Model &model) {
  std::map<Identity, std::vector<const Sample *>> byIdentity;
  for (const Sample *sample : samples)
    if (sample->ownDevice)
      byIdentity[sample->provenance.identity].push_back(sample);
  std::vector<RecordedKernel> kernels;
  for (const auto &[identity, launches] : byIdentity)
    kernels.push_back(fit(launches, model));
  return kernels;
}

} // namespace gpufeat
