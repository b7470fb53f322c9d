#include "models/kernel/predict/RecordedKernel.h"

#include "models/base/Checksum.h"

#include <algorithm>
#include <cmath>

namespace gpufeat {
namespace {

// The scales below gave the least error at other sizes, over corpus kernels.

/// An error is common to all launches, or belongs to a limit, or is local.
constexpr double kCommonVariance = 0.1, kLimitVariance = 1;
/// Launches are unlike once this times the change in their limits reaches 1.
constexpr double kLimitScale = 6;
/// Launch overhead varies by tenths of a microsecond.
constexpr double kNoise = 0.01, kLaunchNoise = 0.08;

} // namespace

Position positionOf(const Features &features, const Limits &limits,
                    double timeUs) {
  Position position{};
  double squares = 0;
  for (const double bound : limits.boundsUs)
    squares += bound * bound;
  auto *next = position.axes.begin();
  for (const double bound : limits.boundsUs)
    *next++ = static_cast<float>(bound * bound / squares);
  for (const double measure :
       {0.055 * std::log(timeUs), 2 * std::log(timeUs / limits.timeUs),
        0.85 * std::log(features.warpsPerBlock),
        0.3 * std::log(features.residentWarps),
        0.3 * std::log(std::clamp(features.waves, 1.0, 16.0)),
        0.15 * std::log(1 + features.instructionsPerWarp),
        0.17 * std::log(std::clamp(features.l2Pressure, 0.25, 4.0)),
        std::log(std::clamp(features.linesPerRequest, 1.0, 32.0)),
        features.l1HitShare})
    *next++ = static_cast<float>(measure);
  return position;
}

double Position::covariance(const Position &other) const {
  const auto &a = axes, &b = other.axes;
  double sharedLimits = 0, squares = 0;
  for (std::size_t axis = 0; axis < a.size(); ++axis) {
    const double step =
        (a[axis] - b[axis]) * (axis < kLimits ? kLimitScale : 1);
    squares += step * step;
    sharedLimits += axis < kLimits ? a[axis] * b[axis] : 0;
  }
  const double distance = std::sqrt(squares);
  return kCommonVariance + kLimitVariance * sharedLimits +
         (1 + distance) * std::exp(-distance); // Matérn 3/2
}

double Position::noise() const {
  return kNoise + kLaunchNoise * axes[static_cast<unsigned>(Limit::Launch)];
}

Identity identityOf(const Kernel &kernel, const Launch &launch,
                    const Device &device, bool dataDependent) {
  const Hints &hints = launch.hints;
  const bool hinted = !hints.buffers.empty() || !hints.trips.empty() ||
                      !hints.probabilities.empty();
  // Operands and source lines are left out, so that comments do not matter.
  std::vector<std::int64_t> code{kernel.architecture, dataDependent && hinted};
  for (const Function &function : kernel.program->functions)
    for (const Instruction &each : function)
      code.insert(code.end(),
                  {static_cast<std::int64_t>(each.op) << 48 |
                       std::int64_t{each.type.bits} << 32 | each.size,
                   each.immediate});
  return {checksum(device.id + " " + kernel.name),
          checksum({reinterpret_cast<const char *>(code.data()),
                    code.size() * sizeof code[0]})};
}

} // namespace gpufeat
