// What a CUtensorMap holds, in a launch whose host code gpufeat could follow.
// The driver's own encoding is not documented, so a recorded map is not
// understood.
#pragma once

#include <cstdint>

namespace gpufeat {

/// The map's first two words of 32 bits.
struct TensorMap {
  static constexpr std::uint32_t kMagic = 0x50414D54; // "TMAP"

  std::uint32_t magic = kMagic;
  std::uint32_t tileBytes = 0;
};

} // namespace gpufeat
