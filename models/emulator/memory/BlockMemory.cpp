// A warp's addresses are checked at once, by their lowest and highest. Only
// where those lie in different allocations is each lane checked by itself.
#include "models/emulator/memory/BlockMemory.h"

#include "models/base/Demangle.h"

#include <cstring>

namespace gpufeat::emulator {
namespace {

constexpr Word kOffsetMask = (Word{1} << kRankShift) - 1;
/// Further from any buffer than this, an address is not described by one.
constexpr Word kNearbyBytes = 1 << 20;

[[noreturn]] void refuse(Use use, Word bytes, const std::string &where) {
  throw Fault{Fault::Kind::IllegalAddress,
              fmt::format("it {} {} byte{} {}",
                          use == Use::Read    ? "reads"
                          : use == Use::Write ? "writes"
                                              : "updates",
                          bytes, bytes == 1 ? "" : "s", where)};
}

std::string describe(const DeviceMemory &device, Word address) {
  const Allocation *below = device.findBelow(address),
                   *above = device.findBelow(address + kNearbyBytes);
  while (above && above != below &&
         device.findBelow(above->address - 1) != below)
    above = device.findBelow(above->address - 1);
  const auto distanceTo = [&](const Allocation *each) {
    return !each ? ~Word{0}
           : each->address > address
               ? each->address - address
               : address - std::min(address, each->address + each->bytes);
  };
  const Allocation *nearest =
      distanceTo(above) < distanceTo(below) ? above : below;
  if (distanceTo(nearest) >= kNearbyBytes)
    return address < kNearbyBytes
               ? "through a null pointer"
               : fmt::format(
                     "at {:#x}, which is in no memory that the GPU can reach",
                     address);
  return fmt::format(
      "at offset {} of {} of {} bytes",
      static_cast<std::int64_t>(address - nearest->address),
      nearest->name.empty() ? "a buffer" : "'" + demangle(nearest->name) + "',",
      nearest->bytes);
}

/// Of the running lanes' addresses.
struct Spread {
  Word low = ~Word{0}, high = 0, anyBits = 0;
  bool isContiguous = false;
};

GPUFEAT_VECTORISED Spread spreadOf(const Word *addresses,
                                   const ScalarAccess &access,
                                   std::uint32_t lanes,
                                   Word *__restrict places) {
  const Word offset = access.offset, bytes = access.bytes,
             keep = access.isShared ? 0xffffffff : ~Word{0},
             tag = access.isShared ? kSharedAddressBit : 0;
  const Word first = ((addresses[0] + offset) & keep) | tag;
  Word gaps = 0;
#pragma GCC unroll 1
  for (Word lane = 0; lane < kWarpSize; ++lane) {
    places[lane] = ((addresses[lane] + offset) & keep) | tag;
    gaps |= places[lane] - first - lane * bytes;
  }
  if (gaps == 0 && lanes == kAllLanes)
    return {first, first + (kWarpSize - 1) * bytes,
            access.alignment > bytes ? first | bytes : first, true};
  Word low = ~Word{0}, high = 0, anyBits = 0;
#pragma GCC unroll 1
  for (Word lane = 0; lane < kWarpSize; ++lane) {
    const Word running = -(Word{lanes} >> lane & 1);
    low = std::min(low, places[lane] | ~running);
    high = std::max(high, places[lane] & running);
    anyBits |= places[lane] & running;
  }
  return {low, high, anyBits};
}

/// Programs may reach one place through any types, and from several threads.
template <class Cell> struct [[gnu::may_alias]] Aliased {
  Cell bits;
};

template <class Cell> GPUFEAT_INLINE inline Cell &cellAt(Word address) {
  // NOLINTNEXTLINE(performance-no-int-to-ptr)
  return reinterpret_cast<Aliased<Cell> *>(address)->bits;
}

/// Lane i's cell is at `shift + places[i]`. A store gives whether it changed
/// any.
template <class Cell>
GPUFEAT_INLINE inline bool moveCells(Word shift, const Word *places,
                                     const Spread &spread, std::uint32_t lanes,
                                     Word *__restrict to) {
  const Word first = shift + spread.low;
  if (spread.isContiguous)
    for (Word lane = 0; lane < kWarpSize; ++lane)
      to[lane] = cellAt<Cell>(first + lane * sizeof(Cell));
  else if (spread.low == spread.high)
    std::fill_n(to, kWarpSize, cellAt<Cell>(first));
  else if (lanes == kAllLanes)
    for (Word lane = 0; lane < kWarpSize; ++lane)
      to[lane] = cellAt<Cell>(shift + places[lane]);
  else
    for (const unsigned lane : SetBits{lanes})
      to[lane] = cellAt<Cell>(shift + places[lane]);
  return false;
}

template <class Cell>
GPUFEAT_INLINE inline bool moveCells(Word shift, const Word *places,
                                     const Spread &spread, std::uint32_t lanes,
                                     const Word *__restrict from) {
  Cell changes = 0;
  const auto put = [&](Word address, Word lane) GPUFEAT_INLINE {
    changes |= cellAt<Cell>(address) ^ static_cast<Cell>(from[lane]);
    cellAt<Cell>(address) = static_cast<Cell>(from[lane]);
  };
  const Word first = shift + spread.low;
  if (spread.isContiguous)
    for (Word lane = 0; lane < kWarpSize; ++lane)
      put(first + lane * sizeof(Cell), lane);
  else
    for (const unsigned lane : SetBits{lanes})
      put(shift + places[lane], lane);
  return changes != 0;
}

template <class Values>
GPUFEAT_INLINE inline bool moveAny(unsigned bytes, Word shift,
                                   const Word *places, const Spread &spread,
                                   std::uint32_t lanes, Values values) {
  return bytes == 4
             ? moveCells<std::uint32_t>(shift, places, spread, lanes, values)
         : bytes == 8
             ? moveCells<std::uint64_t>(shift, places, spread, lanes, values)
         : bytes == 2
             ? moveCells<std::uint16_t>(shift, places, spread, lanes, values)
             : moveCells<std::uint8_t>(shift, places, spread, lanes, values);
}

GPUFEAT_VECTORISED bool loadCells(unsigned bytes, Word shift,
                                  const Word *places, const Spread &spread,
                                  std::uint32_t lanes, Word *to) {
  return moveAny(bytes, shift, places, spread, lanes, to);
}

GPUFEAT_VECTORISED bool storeCells(unsigned bytes, Word shift,
                                   const Word *places, const Spread &spread,
                                   std::uint32_t lanes, const Word *from) {
  return moveAny(bytes, shift, places, spread, lanes, from);
}

void note(Touched &touched, const Extent &extent, Use use) {
  if (use != Use::Write && touched.allocation->isStale)
    throw StaleRead();
  if (use != Use::Write)
    touched.read.add(extent);
  if (use != Use::Read)
    touched.written.add(extent);
}

} // namespace

Touched *BlockMemory::find(Word address, Word bytes) {
  if (last && last->allocation->holds(address, bytes))
    return last;
  Allocation *found =
      parameters->holds(address, 1) ? parameters : device->find(address);
  if (!found || !found->holds(address, bytes))
    return nullptr;
  return last = &touched->try_emplace(found, Touched{found}).first->second;
}

std::uint8_t *BlockMemory::findShared(Word address, Word bytes) const {
  const Word offset = address & kOffsetMask,
             start = (address ^ kSharedAddressBit) >> kRankShift;
  return offset <= sharedBytes && bytes <= sharedBytes - offset &&
                 start < kMaxRanks && start * sharedBytes < shared.size()
             ? &shared[start * sharedBytes + offset]
             : nullptr;
}

std::uint8_t *BlockMemory::reach(Word address, Word bytes, Use use,
                                 unsigned thread) {
  if (address >> 32 == kSharedAddressBit >> 32) {
    if (std::uint8_t *found = findShared(address, bytes))
      return found;
    refuse(
        use, bytes,
        fmt::format(
            "at offset {} of shared memory, of which the block has {} bytes",
            static_cast<std::int32_t>(address - inBlock(reservedBytes, rank)),
            sharedBytes - reservedBytes));
  }
  if (address >> 32 == kLocalAddressBit >> 32) {
    const Word offset = address ^ kLocalAddressBit,
               word = offset / sizeof(Word) * threads + thread;
    if (word >= local.size() || offset % sizeof(Word) + bytes > sizeof(Word))
      refuse(use, bytes, "outside its thread's local arrays");
    return reinterpret_cast<std::uint8_t *>(&local[word]) +
           offset % sizeof(Word);
  }
  Touched *found = find(address, bytes);
  if (!found)
    refuse(use, bytes, describe(*device, address));
  note(*found, {address, address + bytes - 1}, use);
  found->isChanged |= use != Use::Read;
  // NOLINTNEXTLINE(performance-no-int-to-ptr)
  return reinterpret_cast<std::uint8_t *>(address);
}

namespace {

/// Calls `use(done, length)` for each piece that is contiguous on the host.
template <class Use> void forEachPiece(Word address, Word bytes, Use use) {
  const bool isLocal = address >> 32 == kLocalAddressBit >> 32;
  for (Word done = 0; done < bytes;) {
    const Word length =
        isLocal ? std::min(bytes - done,
                           sizeof(Word) - (address + done) % sizeof(Word))
                : bytes;
    use(done, length);
    done += length;
  }
}

} // namespace

void BlockMemory::read(Word address, std::span<std::uint8_t> to,
                       unsigned thread) {
  forEachPiece(address, to.size(), [&](Word done, Word length) {
    std::memcpy(&to[done], reach(address + done, length, Use::Read, thread),
                length);
  });
}

void BlockMemory::write(Word address, std::span<const std::uint8_t> from,
                        unsigned thread) {
  forEachPiece(address, from.size(), [&](Word done, Word length) {
    std::memcpy(reach(address + done, length, Use::Write, thread), &from[done],
                length);
  });
}

template <class Values>
void BlockMemory::move(ScalarAccess &access, const Word *addresses,
                       unsigned warp, std::uint32_t lanes, Values values) {
  constexpr Use kUse = std::is_same_v<Values, Word *> ? Use::Read : Use::Write;
  WarpWords places;
  Spread spread = spreadOf(addresses, access, lanes, places.data());
  const auto moveBy = [&](Word shift) {
    if constexpr (kUse == Use::Read)
      return loadCells(access.bytes, shift, places.data(), spread, lanes,
                       values);
    else
      return storeCells(access.bytes, shift, places.data(), spread, lanes,
                        values);
  };
  if ((spread.anyBits & (access.alignment - 1)) != 0)
    throw Fault{
        Fault::Kind::MisalignedAddress,
        fmt::format("it {} {} bytes at an address that is no multiple of {}",
                    kUse == Use::Read ? "reads" : "writes", access.alignment,
                    access.alignment)};
  const Word low = spread.low, width = spread.high - low,
             span = width + access.bytes;
  const Word tag = width < Pointer::kMaxOffset ? low >> 32 : ~Word{0};
  if (tag == kSharedAddressBit >> 32) {
    if (const std::uint8_t *first = findShared(low, span)) {
      moveBy(reinterpret_cast<Word>(first) - low);
      return;
    }
  } else if (tag == kLocalAddressBit >> 32 && width == 0) {
    const auto first = reinterpret_cast<Word>(
        reach(low, access.bytes, kUse, warp * kWarpSize));
    for (Word lane = 0; lane < kWarpSize; ++lane)
      places[lane] = lane * sizeof(Word);
    spread = {0, places.back()};
    moveBy(first);
    return;
  } else if (tag < kLocalAddressBit >> 32) {
    if (!access.recent || !access.recent->allocation->holds(low, span))
      access.recent = find(low, span);
    if (access.recent) {
      note(*access.recent, {low, low + span - 1}, kUse);
      access.recent->isChanged |= moveBy(0);
      return;
    }
  }
  for (const unsigned lane : SetBits{lanes})
    places[lane] = reinterpret_cast<Word>(
        reach(places[lane], access.bytes, kUse, warp * kWarpSize + lane));
  spread = {0, 1};
  moveBy(0);
}

void BlockMemory::load(ScalarAccess &access, const Word *addresses,
                       unsigned warp, std::uint32_t lanes, Word *to) {
  move(access, addresses, warp, lanes, to);
}

void BlockMemory::store(ScalarAccess &access, const Word *addresses,
                        unsigned warp, std::uint32_t lanes, const Word *from) {
  move(access, addresses, warp, lanes, from);
}

void BlockMemory::growLocal(Word bytes) {
  local.resize(std::max(local.size(),
                        (bytes + sizeof(Word) - 1) / sizeof(Word) * threads));
}

} // namespace gpufeat::emulator
