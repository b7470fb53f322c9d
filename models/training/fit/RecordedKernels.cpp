#include "models/training/fit/RecordedKernels.h"

#include <map>

namespace gpufeat {
namespace {

RecordedKernel fit(const std::vector<const Sample *> &launches,
                   const Model &model) {
  std::vector<Position> positions;
  std::vector<double> errors;
  for (const Sample *sample : launches) {
    const auto [limits, timeUs] =
        estimate(model, sample->features, *sample->ownDevice,
                 sample->circumstances(Cache::Warm));
    errors.push_back(std::log(sample->measuredUs / timeUs.value));
    positions.push_back(positionOf(sample->features, limits, timeUs.value));
  }
  return {launches.front()->provenance.identity,
          Correction<Position>::fit(std::move(positions), errors)};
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
