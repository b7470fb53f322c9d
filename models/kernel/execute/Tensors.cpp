#include "models/kernel/execute/Tensors.h"

#include "models/formats/launch/TensorMap.h"

#include <cstring>
#include <numeric>

namespace gpufeat {
namespace {

/// A region of addresses has room for this much.
constexpr Word kMaxTensorBytes = Word{1} << 38, kTileAlignment = 128;

/// 0 where the map's bytes are not at hand.
Word mappedBytes(const Memory &memory, Word address) {
  const MemoryRegion &region = memory.region(memory.regionOf(address));
  TensorMap map{};
  if (const Word offset = address - region.base;
      offset < region.bytes.size() &&
      region.bytes.size() - offset >= sizeof map)
    std::memcpy(&map, &region.bytes[offset], sizeof map);
  return map.magic == TensorMap::kMagic ? map.tileBytes : 0;
}

} // namespace

Tensors::Tile Tensors::locate(const Memory &memory, ValueId copy, Word map,
                              Word bytes, const Coordinates &at) {
  if (const Word known = mappedBytes(memory, map))
    bytes = known;
  else
    unmapped.insert(copy);
  const std::uint32_t region = memory.imageOf(copy);
  Layout &learning = seen.try_emplace(region, Layout{at, at, at}).first->second;
  learning.tileBytes = std::max(learning.tileBytes, bytes);
  for (unsigned axis = 0; axis < kMaxTensorRank; ++axis) {
    learning.low[axis] = std::min(learning.low[axis], at[axis]);
    learning.high[axis] = std::max(learning.high[axis], at[axis]);
    learning.step[axis] =
        std::gcd(learning.step[axis], at[axis] - learning.first[axis]);
  }
  const auto adopted = layouts.find(region);
  const Layout &layout = adopted == layouts.end() ? learning : adopted->second;
  Word index = 0;
  for (unsigned axis = kMaxTensorRank; axis-- > 0;)
    if (const std::int64_t step = layout.step[axis])
      index = index * ((layout.high[axis] - layout.low[axis]) / step + 1) +
              std::abs(at[axis] - layout.low[axis]) / step;
  const Word pitch = (layout.tileBytes + kTileAlignment - 1) & -kTileAlignment;
  return {memory.region(region).base + index * pitch % kMaxTensorBytes, bytes};
}

} // namespace gpufeat
