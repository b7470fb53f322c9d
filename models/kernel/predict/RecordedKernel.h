// A kernel that the user has timed. The model's errors at those launches carry
// over to its other launches, by a Gaussian process over what limits them.
#pragma once

#include "models/formats/launch/Launch.h"
#include "models/formats/program/Kernel.h"
#include "models/kernel/bounds/Limits.h"
#include "models/kernel/predict/Correction.h"

namespace gpufeat {

/// Where a launch lies among those of its kernel: each limit's share of the
/// time, then measures of its size and shape.
struct Position {
  std::array<float, kLimits + 9> axes{};

  /// How alike the model's errors at two launches of one kernel are.
  double covariance(const Position &other) const;
  /// The variance of a measurement, on the same scale.
  double noise() const;
};

/// `timeUs` is the time that the trees give.
Position positionOf(const Features &features, const Limits &limits,
                    double timeUs);

struct Identity {
  std::uint32_t name = 0; ///< Of the kernel and the GPU.
  /// Where data decides the time, hinted launches differ from guessed ones.
  std::uint32_t code = 0;

  auto operator<=>(const Identity &) const = default;
};

Identity identityOf(const Kernel &kernel, const Launch &launch,
                    const Device &device, bool dataDependent);

struct RecordedKernel {
  Identity identity;
  Correction<Position> correction;
};

} // namespace gpufeat
