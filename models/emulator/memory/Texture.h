// What a texture or surface object describes. Its handle is the address of this
// struct, in an allocation of its own.
#pragma once

#include <array>
#include <cstdint>

namespace gpufeat::emulator {

struct Texture {
  /// These two are in the order of the CUDA runtime's enumerations.
  enum class Channel : std::uint8_t { Signed, Unsigned, Float };
  enum class Edge : std::uint8_t { Wrap, Clamp, Mirror, Border };

  std::uint64_t address = 0;
  std::array<std::uint32_t, 3> size{1, 1,
                                    1}; ///< In texels. Layers are the third.
  std::uint64_t rowBytes = 0, planeBytes = 0;
  Channel channel = Channel::Float;
  std::uint8_t channels = 1, channelBytes = 4;
  std::array<Edge, 3> edges{Edge::Clamp, Edge::Clamp, Edge::Clamp};
  std::array<float, 4> border{};
  bool isLinearMemory = false; ///< For tex1Dfetch, which gives 0 outside it.
  bool filtersLinearly = false, hasNormalisedCoordinates = false;
  bool readsNormalised = false; ///< Integers come as floats up to 1.
};

} // namespace gpufeat::emulator
