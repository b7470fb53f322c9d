#include "models/kernel/methods/Regressor.h"

#include "models/base/Error.h"

#include <algorithm>
#include <cmath>

namespace gpufeat {
namespace {

/// A line that is followed far from its data would overflow. No logarithm of a
/// time lies further than this from those in training.
constexpr double kFurthestLog = 25;

double radialPart(const Regressor &regressor, std::span<const float> scaled) {
  std::vector<float> distances(regressor.supportWeights.size());
  const float *support = regressor.supports.data();
  for (const float value : scaled)
    for (float &distance : distances) {
      const float difference = *support++ - value;
      distance += difference * difference;
    }
  double sum = 0;
  for (std::size_t index = 0; index < distances.size(); ++index)
    sum += regressor.supportWeights[index] *
           std::exp(static_cast<float>(-regressor.gamma * distances[index]));
  return sum;
}

} // namespace

float Scale::apply(float value) const {
  if (std::isnan(value))
    return 0;
  const double logarithm =
      unit == 0 ? value
                : std::copysign(std::log1p(std::abs(value) / unit), value);
  return static_cast<float>((logarithm - mean) / deviation);
}

double Regressor::predict(std::span<const float> scaled) const {
  double sum = base + radialPart(*this, scaled);
  for (std::size_t input = 0; input < weights.size(); ++input)
    sum += weights[input] * scaled[input];
  for (const Tree &tree : trees)
    sum += tree.predict(scaled);
  const double offset = logDeviation * sum;
  if (std::isnan(offset))
    throw Error("the model's weights overflow");
  return std::exp(logMean + std::clamp(offset, -kFurthestLog, kFurthestLog));
}

} // namespace gpufeat
