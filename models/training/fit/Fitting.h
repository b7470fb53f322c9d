// Fits the analytical model's constants to measured times.
#pragma once

#include "models/training/fit/Samples.h"

namespace gpufeat {

/// One measured time of a sample, and how much it counts in training.
struct Observation {
  const Sample *sample;
  Cache cache;
  double weight;

  double timeUs() const { return sample->timeUs(cache); }
};

/// Robust least squares on the logarithm of the error, held near the physical
/// values by their priors.
Constants fitConstants(const std::vector<Observation> &observations,
                       const Device &device, const Constants &start);

} // namespace gpufeat
