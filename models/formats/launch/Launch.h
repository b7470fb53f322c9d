// One launch of a kernel: all that a prediction depends on besides the kernel,
// the device and the model.
#pragma once

#include "models/formats/launch/Hints.h"
#include "models/formats/launch/Pointer.h"
#include "models/formats/program/Kernel.h"

#include <cstdint>
#include <vector>

namespace gpufeat {

struct Dim3 {
  std::uint64_t x = 1, y = 1, z = 1;

  std::uint64_t volume() const { return x * y * z; }
  auto operator<=>(const Dim3 &) const = default;
};

/// The value of one parameter, as the kernel receives it.
struct Argument {
  /// Little-endian, `Parameter::bytes` long. A pointer is zero for null, a
  /// `Pointer`, or a real address, of which only equality is looked at.
  std::vector<std::uint8_t> bytes;
  /// Marks the bytes whose value is unknown. Empty where all are known. An
  /// unknown pointer is taken for a buffer of its own.
  std::vector<bool> unknown;

  auto operator<=>(const Argument &) const = default;
};

struct Launch {
  Dim3 grid, block;
  std::uint64_t dynamicSharedBytes = 0;
  std::vector<Argument> arguments; ///< One for each parameter.
  Hints hints;
  Dim3 cluster; ///< From the launch's attributes.
  bool cooperative = false;
};

inline Dim3 clusterOf(const Kernel &kernel, const Launch &launch) {
  const auto [x, y, z] = kernel.cluster;
  return x != 0 ? Dim3{x, y, z} : launch.cluster;
}

} // namespace gpufeat
