// A kernel that the user has timed. The model's errors at those launches carry
// over to its other launches, by a Gaussian process over what limits them.
#pragma once

#include "models/formats/launch/Launch.h"
#include "models/kernel/bounds/Limits.h"
#include "models/formats/program/Kernel.h"

namespace gpufeat {

/// Where a launch lies among those of its kernel: each limit's share of the
/// time, then measures of its size and shape.
using Position = std::array<float, kLimits + 9>;

/// `timeUs` is the time that the trees give.
Position positionOf(const Features &features, const Limits &limits,
                    double timeUs);

/// How alike the model's errors at two launches of one kernel are.
double covariance(const Position &a, const Position &b);
/// The variance of a measurement, on the same scale.
double noiseAt(const Position &position);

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
  std::vector<Position> positions;
  std::vector<float> weights; ///< One for each position.
  /// The typical log error at a timed launch, predicted from the others.
  double spread = 0;

  struct Correction {
    double logFactor = 0;
    double doubtLeft = 1; ///< The share of the range that still applies.
  };
  Correction at(const Position &position) const;
};

} // namespace gpufeat
