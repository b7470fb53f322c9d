// Copies by the tensor memory accelerator (TMA). A tensor map describes an
// array of up to five dimensions in global memory, and the size of a tile. A
// copy names the tile's first corner. In shared memory, the tile's rows follow
// each other, and are then swizzled.
#include "models/emulator/instructions/Copies.h"
#include "models/emulator/instructions/SmallFloats.h"
#include "models/formats/launch/TensorMap.h"

#include <cstring>

namespace gpufeat::emulator::tiles {
namespace {

/// By CUtensorMapDataType.
constexpr std::array<std::string_view, TensorMap::kElementBytes.size()>
    kTensorTypes{"u8",  "u16", "u32",  "s32", "u64",  "s64", "f16",
                 "f32", "f64", "bf16", "f32", "tf32", "tf32"};
/// What a load gives outside the tensor, in each 16 bits, if not zero. It is a
/// NaN in every format.
constexpr std::uint16_t kNanFill = 0x7ff7;
constexpr unsigned kTileAlignment = 128, kWidestSwizzle = 3;

TensorMap readMap(BlockMemory &memory, Word address, unsigned thread) {
  std::array<std::uint8_t, sizeof(TensorMap)> bytes;
  memory.read(address, bytes, thread);
  const auto map = std::bit_cast<TensorMap>(bytes);
  if (map.magic != TensorMap::kMagic)
    throw Fault{Fault::Kind::Unsupported,
                "its tensor map does not come from cuTensorMapEncodeTiled"};
  return map;
}

/// One copy's tile.
class Tile {
public:
  /// `operand` is the index of the map, which the coordinates follow.
  Tile(const WarpStep &step, unsigned lane, unsigned operand, unsigned rank)
      : memory(step.block.memory), thread(step.thread(lane)),
        map(readMap(memory, step.in[operand][lane], thread)) {
    if (map.rank != rank)
      throw Fault{Fault::Kind::Trap,
                  "a tensor copy and its map differ in their dimensions"};
    if (map.type >= kTensorTypes.size() || map.interleave != 0 ||
        map.swizzle > kWidestSwizzle)
      throw Fault{Fault::Kind::Unsupported,
                  "its tensor map is interleaved, or has packed elements or "
                  "a swizzle of sm_100"};
    elementBytes = TensorMap::kElementBytes[map.type];
    rowBytes = aligned(map.tile[0] * elementBytes, kChunkBytes);
    width = kChunkBytes << map.swizzle;
    for (unsigned axis = 0; axis < rank; ++axis) {
      corner[axis] = signExtend(step.in[operand + 1 + axis][lane], 32);
      rows *= axis > 0 ? map.taken(axis) : 1;
    }
    if (map.swizzle != 0 && rowBytes != width && rows > 1)
      throw Fault{
          Fault::Kind::Unsupported,
          "its tensor map has rows that are shorter than their swizzle"};
    if (rowBytes > kLongestRow)
      throw Fault{Fault::Kind::Trap, "its tensor map has too long a tile"};
    aligned(corner[0] * elementBytes, kChunkBytes);
  }

  Word bytes() const { return Word{rows} * rowBytes; }
  unsigned type() const { return map.type; }

  void load(Word shared) const {
    const bool rounds = kTensorTypes[map.type] == "tf32";
    const std::uint16_t fill = map.fill != 0 ? kNanFill : 0;
    forEachRow([&](unsigned index, Row &row, Inside inside) {
      if (inside.bytes < rowBytes)
        for (unsigned at = 0; at < rowBytes; at += sizeof fill)
          std::memcpy(&row[at], &fill, sizeof fill);
      const auto taken = std::span(row).subspan(inside.first, inside.bytes);
      if (!taken.empty())
        memory.read(inside.address, taken, thread);
      if (rounds)
        roundToTf32(taken);
      exchange(shared, index, row, Use::Write);
    });
  }

  /// `write` takes an address in global memory, and the bytes for it.
  template <class Write> void store(Word shared, Write write) const {
    forEachRow([&](unsigned index, Row &row, Inside inside) {
      if (inside.bytes == 0)
        return;
      exchange(shared, index, row, Use::Read);
      write(inside.address, std::span(row).subspan(inside.first, inside.bytes));
    });
  }

private:
  static constexpr unsigned kLongestRow = 256 * sizeof(Word);
  using Row = std::array<std::uint8_t, kLongestRow>;
  /// The bytes of a row that lie in the tensor.
  struct Inside {
    Word address = 0, first = 0, bytes = 0;
  };

  static void roundToTf32(std::span<std::uint8_t> floats) {
    for (std::size_t at = 0; at < floats.size(); at += sizeof(float)) {
      float value = 0;
      std::memcpy(&value, &floats[at], sizeof value);
      const Word bits = toSmall(SmallFloat::Tf32, value);
      std::memcpy(&floats[at], &bits, sizeof value);
    }
  }

  template <class Visit> void forEachRow(Visit visit) const {
    const std::int64_t first = std::max<std::int64_t>(corner[0], 0);
    const std::int64_t end =
        std::min(corner[0] + map.tile[0], std::int64_t{map.last[0]} + 1);
    Row row;
    for (unsigned index = 0; index < rows; ++index) {
      Word address = map.address + first * elementBytes;
      bool isInside = first < end;
      for (unsigned axis = 1, rest = index; axis < map.rank; ++axis) {
        const std::int64_t at =
            corner[axis] +
            std::int64_t{rest % map.taken(axis)} * map.steps[axis];
        rest /= map.taken(axis);
        isInside = isInside && at >= 0 && at <= map.last[axis];
        address += at * map.strides[axis - 1];
      }
      visit(index, row,
            isInside ? Inside{address, Word(first - corner[0]) * elementBytes,
                              Word(end - first) * elementBytes}
                     : Inside{});
    }
  }

  /// Moves a row to or from shared memory.
  void exchange(Word shared, unsigned index, Row &row, Use use) const {
    const Word start = aligned(shared, kTileAlignment) + Word{index} * rowBytes;
    // A swizzle keeps the chunks within their row.
    std::uint8_t *place =
        memory.reach(start, std::max(rowBytes, width), use, thread);
    for (unsigned at = 0; at < rowBytes; at += kChunkBytes) {
      std::uint8_t *chunk = place + (swizzled(start + at, width) - start);
      if (use == Use::Write)
        std::memcpy(chunk, &row[at], kChunkBytes);
      else
        std::memcpy(&row[at], chunk, kChunkBytes);
    }
  }

  BlockMemory &memory;
  unsigned thread;
  TensorMap map;
  std::array<std::int64_t, TensorMap::kMaxRank> corner{};
  unsigned elementBytes = 0, rowBytes = 0, width = 0, rows = 1;
};

/// Target, map with coordinates, and what `Delivery` needs.
Decoded tensorLoad(unsigned rank, bool isMulticast) {
  return laneByLane([=](const WarpStep &step, unsigned lane) {
    const Tile tile(step, lane, 1, rank);
    Delivery(step, lane, 2 + rank, isMulticast)
        .deliver(tile.bytes(), [&](Word address) { tile.load(address); });
  });
}

/// Map with coordinates, and source.
Decoded tensorStore(const Mnemonic &name, unsigned rank) {
  // The type of a reduction is in the map.
  std::vector<std::optional<Reducer>> reducers;
  if (name.has("reduce"))
    for (const std::string_view type : kTensorTypes)
      reducers.push_back(ptxType(type)->bits == 8 || type == "u16" ||
                                 type == "tf32"
                             ? std::nullopt
                             : Reducer::of(name, type, false));
  return laneByLane([=](const WarpStep &step, unsigned lane) {
    const Tile tile(step, lane, 0, rank);
    const auto write = [&](Word address, std::span<const std::uint8_t> bytes) {
      if (reducers.empty())
        step.block.memory.write(address, bytes, step.thread(lane));
      else if (const auto &reducer = reducers[tile.type()])
        reducer->apply(step, address, bytes);
      else
        throw Fault{Fault::Kind::Unsupported,
                    "it reduces a tensor of " +
                        std::string(kTensorTypes[tile.type()])};
    };
    tile.store(inShared(step.in[1 + rank][lane]), write);
  });
}

using MapEdit = void (*)(TensorMap &, unsigned axis, Word value);

/// PTX numbers the types in another order than the driver.
void setTensorType(TensorMap &map, unsigned, Word value) {
  constexpr std::array<std::uint8_t, 3> kFromEight{10, 8, 9};
  map.type = value >= 8 && value <= 10 ? kFromEight[value - 8] : value;
}

const std::initializer_list<std::pair<std::string_view, MapEdit>> kMapEdits{
    {"global_address", [](TensorMap &m, unsigned, Word x) { m.address = x; }},
    {"rank", [](TensorMap &m, unsigned, Word x) { m.rank = x + 1; }},
    {"box_dim", [](TensorMap &m, unsigned at, Word x) { m.tile[at] = x; }},
    {"global_dim",
     [](TensorMap &m, unsigned at, Word x) { m.last[at] = x - 1; }},
    {"global_stride",
     [](TensorMap &m, unsigned at, Word x) {
       if (at < m.strides.size())
         m.strides[at] = x;
     }},
    {"element_stride",
     [](TensorMap &m, unsigned at, Word x) { m.steps[at] = at > 0 ? x : 1; }},
    {"elemtype", setTensorType},
    {"interleave_layout",
     [](TensorMap &m, unsigned, Word x) { m.interleave = x; }},
    {"swizzle_mode", [](TensorMap &m, unsigned, Word x) { m.swizzle = x; }},
    {"fill_mode", [](TensorMap &m, unsigned, Word x) { m.fill = x; }}};

/// tensormap.replace: map, the axis if the field has one for each, and value.
/// A kernel may build a whole map so, in memory that holds only zeros.
Decoded mapReplacement(const Mnemonic &name) {
  const auto *field = std::ranges::find_if(
      kMapEdits, [&](const auto &edit) { return name.has(edit.first); });
  if (field == kMapEdits.end())
    return {};
  return laneByLane([edit = field->second, isShared = name.hasPrefix("shared")](
                        const WarpStep &step, unsigned lane) {
    std::uint8_t *place = step.block.memory.reach(
        generic(step.in[0][lane], isShared), TensorMap::kBytes, Use::Update,
        step.thread(lane));
    TensorMap map;
    std::memcpy(&map, place, sizeof map);
    const Word axis = step.in.size() > 2 ? step.in[1][lane] : 0;
    if (axis >= TensorMap::kMaxRank)
      throw Fault{Fault::Kind::Trap, "a tensor map has only five dimensions"};
    edit(map, axis, step.in.back()[lane]);
    map.magic = TensorMap::kMagic;
    map.tileBytes =
        map.type < kTensorTypes.size() ? TensorMap::kElementBytes[map.type] : 0;
    for (unsigned at = 0; at < std::min<unsigned>(map.rank, map.tile.size());
         ++at)
      map.tileBytes *= map.taken(at);
    std::memcpy(place, &map, sizeof map);
  });
}

/// tensormap.cp_fenceproxy: the warp copies one map from shared memory.
void publishMap(const WarpStep &step) {
  const unsigned lane = std::countr_zero(step.lanes);
  std::array<std::uint8_t, TensorMap::kBytes> bytes;
  step.block.memory.read(inShared(step.in[1][lane]), bytes, step.thread(lane));
  step.block.memory.write(step.in[0][lane], bytes, step.thread(lane));
}

} // namespace

Decoded decodeTensorCopy(const Mnemonic &name, const Program::ExactForm &form,
                         std::span<const Type> operands) {
  if (form.widths.size() < 2 || name.hasPrefix("im2col") ||
      name.hasPrefix("tile::") || name.has("cta_group::2"))
    return {};
  if (name.is({"tensormap"}))
    return name.has("replace") ? mapReplacement(name) : Decoded{publishMap};
  const bool loads = name.hasPrefix("mbarrier");
  const bool isMulticast = name.hasPrefix("multicast");
  const unsigned rank = form.widths[loads ? 1 : 0] - 1;
  if (rank == 0 || rank > TensorMap::kMaxRank ||
      operands.size() < 2 + rank + loads + isMulticast)
    return {};
  return loads ? tensorLoad(rank, isMulticast) : tensorStore(name, rank);
}

} // namespace gpufeat::emulator::tiles
