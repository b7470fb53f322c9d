// States the fit of the constants as a problem of least squares.
#include "models/training/fit/Fitting.h"

#include "models/training/fit/LeastSquares.h"

#include <cmath>

namespace gpufeat {
namespace {

Constants toConstants(std::span<const double> values) {
  Constants constants;
  for (std::size_t index = 0; index < values.size(); ++index)
    constants.*kConstantTable[index].field = values[index];
  return constants;
}

} // namespace

Constants fitConstants(const std::vector<Observation> &observations,
                       const Device &device, const Constants &start) {
  std::vector<FittedParameter> parameters;
  for (const ConstantInfo &each : kConstantTable)
    parameters.push_back(
        {start.*each.field, Constants().*each.field, each.spread});
  std::vector<double> weights;
  for (const Observation &each : observations)
    weights.push_back(each.weight);
  return toConstants(
      fitLeastSquares(parameters, weights, [&](std::span<const double> values) {
        const Constants constants = toConstants(values);
        std::vector<double> errors;
        for (const Observation &each : observations)
          errors.push_back(std::log(
              findLimits(each.sample->features, device, constants, each.cache)
                  .timeUs /
              each.timeUs()));
        return errors;
      }));
}

} // namespace gpufeat
