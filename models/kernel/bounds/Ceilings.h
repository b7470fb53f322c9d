// A GPU's peak rates: of each level of memory, and of each kind of arithmetic.
#pragma once

#include "models/formats/hardware/Device.h"

#include <array>

namespace gpufeat {

constexpr std::array<std::string_view, 3> kRoofLevels{"l1", "l2", "dram"};
constexpr std::array<std::string_view, 5> kRoofPipes{"fp32", "fp64", "half",
                                                     "tensor", "integer"};
constexpr unsigned kIntegerPipe = 4;

/// The tensor ceiling is that of `mma.sync` on FP16. Newer instructions and
/// narrower types may each double it.
constexpr double kFasterTensorCores = 4;

struct Ceiling {
  std::string_view name;
  double perSecond = 0;    ///< Bytes for a level, operations for a pipe.
  std::string_view source; ///< Borrowed from the device.

  /// 0 for a pipe that the GPU lacks.
  double usFor(double amount) const {
    return perSecond > 0 ? 1e6 * amount / perSecond : 0;
  }
};

struct Ceilings {
  std::array<Ceiling, kRoofLevels.size()> levels;
  std::array<Ceiling, kRoofPipes.size()> pipes;
};

Ceilings ceilingsOf(const Device &device);

} // namespace gpufeat
