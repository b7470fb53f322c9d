// What a CUtensorMap holds, as gpufeat writes it. The driver's own encoding is
// not documented, so the plugin, the recorder and the stand-in runtime each put
// this in its place, from the arguments of cuTensorMapEncodeTiled.
#pragma once

#include <array>
#include <cstdint>

namespace gpufeat {

struct TensorMap {
  static constexpr std::uint32_t kMagic = 0x50414D54; // "TMAP"
  static constexpr unsigned kBytes = 128, kAlignment = 64, kMaxRank = 5;
  /// By CUtensorMapDataType, without the packed types that follow these.
  static constexpr std::array<std::uint8_t, 13> kElementBytes{
      1, 2, 4, 4, 8, 8, 2, 4, 8, 2, 4, 4, 4};

  /// The plugin knows no more than these two.
  std::uint32_t magic = kMagic;
  std::uint32_t tileBytes = 0;

  /// But for the rank, these are values of the driver's enumerations. They come
  /// here since CUTLASS clears bit 21 of a map's second 8 bytes, to get round a
  /// fault of the driver's, and no `interleave` has that bit.
  std::uint8_t rank = 0, type = 0, interleave = 0, swizzle = 0, fill = 0;
  std::array<std::uint8_t, kMaxRank> steps{};
  std::array<std::uint16_t, kMaxRank> tile{};
  /// The last index along each axis.
  std::array<std::uint32_t, kMaxRank> last{};
  std::uint64_t address = 0;
  /// In bytes, from the second axis on.
  std::array<std::uint64_t, kMaxRank - 1> strides{};

  /// `Call` has the arguments of cuTensorMapEncodeTiled, by their names in
  /// cuda.h. `tileBytes` is 0 for what this cannot describe.
  template <class Call> static TensorMap of(const Call &call) {
    TensorMap map;
    const auto type = static_cast<unsigned>(call.tensorDataType);
    if (type >= kElementBytes.size() || call.tensorRank > kMaxRank)
      return map;
    map.tileBytes = kElementBytes[type];
    map.address = reinterpret_cast<std::uint64_t>(call.globalAddress);
    for (unsigned axis = 0; axis < call.tensorRank; ++axis) {
      if (axis > 0)
        map.strides[axis - 1] = call.globalStrides[axis - 1];
      map.last[axis] = call.globalDim[axis] - 1;
      map.tile[axis] = call.boxDim[axis];
      // The driver ignores the step along the innermost axis.
      map.steps[axis] = axis > 0 ? call.elementStrides[axis] : 1;
      map.tileBytes *= map.taken(axis);
    }
    map.rank = call.tensorRank;
    map.type = type;
    map.interleave = call.interleave;
    map.swizzle = call.swizzle;
    map.fill = call.oobFill;
    return map;
  }

  /// How many elements of a tile are copied along an axis.
  unsigned taken(unsigned axis) const {
    return steps[axis] == 0 ? 0 : (tile[axis] + steps[axis] - 1) / steps[axis];
  }
};

static_assert(sizeof(TensorMap) <= TensorMap::kBytes);

} // namespace gpufeat
