#include "models/kernel/execute/Requests.h"

#include <cstring>

namespace gpufeat {
namespace {

constexpr unsigned kBanks = 32, kBankBytes = 4;

/// Texels lie in tiles of 8 by 4, a line each, and a sector is 4 by 2 of them.
Word texelOffset(Word x, Word y) {
  constexpr Word kTilesInRow = 1 << 12;
  return (y / 4 * kTilesInRow + x / 8) * kLineBytes +
         (y / 2 % 2 * 2 + x / 4 % 2) * kSectorBytes + (y % 2 * 4 + x % 4) * 4;
}

/// What one warp's request costs, and the lines it touches.
struct RequestPattern {
  unsigned sectors = 0, lines = 0, wavefronts = 0, collisions = 0,
           sameAddress = 0;
  std::array<Touch, kWarpSize> touches;
  Extent extent;
};

/// One number for each lane. Comparing every lane with every other in vector
/// registers is several times faster than a hash table.
using LaneKeys = std::uint32_t __attribute__((vector_size(4 * kWarpSize)));
using LaneBytes = std::uint8_t __attribute__((vector_size(kWarpSize)));

/// Sorts a warp's lanes into those that address the same piece of memory.
struct Groups {
  LaneBytes leaderOf; ///< The lowest active lane of each lane's group.
  std::uint32_t leaders;
};

/// Pieces have 2^`shift` bytes. Only `span` neighbouring lanes can share one.
GPUFEAT_INLINE inline Groups groupsOf(const Word *addresses, Word offset,
                                      unsigned shift, std::uint32_t lanes,
                                      unsigned span = kWarpSize) {
  std::array<std::uint32_t, kWarpSize> folded;
#pragma GCC unroll 1
  for (unsigned lane = 0; lane < kWarpSize; ++lane) {
    const Word piece = (addresses[lane] + offset) >> shift;
    const std::uint32_t high = (piece >> 32) * kWarpSize + (lane & -span);
    folded[lane] = piece + high * 0x9e3779b1U;
  }
  LaneKeys keys, first{};
  std::memcpy(&keys, folded.data(), sizeof keys);
  for (std::uint32_t rest = lanes; rest != 0;) {
    const unsigned lane = std::bit_width(rest) - 1;
    first = keys == folded[lane] ? LaneKeys{} + lane : first;
    rest ^= 1U << lane;
  }
  std::uint32_t leaders = 0;
  std::memcpy(folded.data(), &first, sizeof first);
#pragma GCC unroll 1
  for (unsigned lane = 0; lane < kWarpSize; ++lane)
    leaders |= static_cast<std::uint32_t>(folded[lane] == lane) << lane;
  return {__builtin_convertvector(first, LaneBytes), leaders & lanes};
}

/// Whether each address is the same lane's of `other`, moved by one amount.
GPUFEAT_VECTORISED bool isShifted(const Word *addresses, const Word *other) {
  const Word shift = addresses[0] - other[0];
  Word difference = 0;
#pragma GCC unroll 1
  for (unsigned lane = 0; lane < kWarpSize; ++lane)
    difference |= addresses[lane] - other[lane] - shift;
  return difference == 0;
}

GPUFEAT_INLINE inline bool hasStride(const Word *addresses, Word stride) {
  Word difference = 0;
#pragma GCC unroll 1
  for (Word lane = 0; lane < kWarpSize; ++lane)
    difference |= addresses[lane] - addresses[0] - lane * stride;
  return difference == 0;
}

/// Lanes that share a word share a pass, unless they update it.
GPUFEAT_VECTORISED unsigned bankPasses(const Word *addresses, Word offset,
                                       std::uint32_t lanes, unsigned bytes,
                                       Op op) {
  const bool updates = op == Op::Atomic, loads = op != Op::Store && !updates;
  const unsigned width = std::bit_floor(std::clamp(bytes, kBankBytes, 16U));
  const unsigned columns = kBanks * kBankBytes / width;
  if (lanes == kAllLanes && !updates &&
      ((loads && hasStride(addresses, 0)) ||
       (bytes <= 4 && hasStride(addresses, bytes))))
    return width == 16 ? 2 : 1;
  // Wide accesses are served a half or a quarter of the warp at a time, or
  // twice that where neighbouring lanes pair up on the same addresses.
  unsigned group = columns;
  for (unsigned partner = 1;
       partner <= 2 && group == columns && group < kWarpSize && loads;
       ++partner) {
    bool paired = true;
    for (const unsigned lane : SetBits{lanes})
      paired &= (lanes >> (lane ^ partner) & 1) == 0 ||
                addresses[lane] == addresses[lane ^ partner];
    group *= paired ? 2 : 1;
  }
  const unsigned shift = std::countr_zero(width);
  std::array<std::uint8_t, kWarpSize> columnOf, depths;
#pragma GCC unroll 1
  for (unsigned lane = 0; lane < kWarpSize; ++lane)
    columnOf[lane] =
        ((addresses[lane] + offset) >> shift & (columns - 1)) | (lane & -group);
  LaneBytes all, depth{};
  std::memcpy(&all, columnOf.data(), sizeof all);
  for (const unsigned lane : SetBits{
           updates ? lanes
                   : groupsOf(addresses, offset, shift, lanes, group).leaders})
    depth = all == columnOf[lane] ? depth + 1 : depth;
  std::memcpy(depths.data(), &depth, sizeof depth);
  unsigned passes = 0;
  for (unsigned first = 0; first < kWarpSize; first += group) {
    std::uint8_t deepest = 0;
#pragma GCC unroll 1
    for (std::uint8_t lane = 0; lane < kWarpSize; ++lane)
      deepest = std::max<std::uint8_t>(
          deepest,
          static_cast<std::uint8_t>(lane - first) < group ? depths[lane] : 0);
    passes += deepest;
  }
  return passes;
}

GPUFEAT_VECTORISED void findTouches(const Word *addresses, Word offset,
                                    std::uint32_t lanes, unsigned bytes,
                                    RequestPattern &pattern) {
  const bool same = lanes == kAllLanes && hasStride(addresses, 0);
  const Word first = addresses[0] + offset,
             last = first + (same ? 1 : kWarpSize) * Word{bytes} - 1;
  if (first < last + 1 && (same || (lanes == kAllLanes && bytes <= 16 &&
                                    hasStride(addresses, bytes)))) {
    pattern.extent = {first, last};
    for (Word line = first / kLineBytes; line <= last / kLineBytes; ++line) {
      const unsigned from =
          line == first / kLineBytes ? first / kSectorBytes % 4 : 0;
      const unsigned to =
          line == last / kLineBytes ? last / kSectorBytes % 4 : 3;
      pattern.touches[pattern.lines++] =
          line << kSectorBits | ((2U << to) - (1U << from));
      pattern.sectors += to - from + 1;
    }
    pattern.wavefronts = same ? 1 : (bytes + kBankBytes - 1) / kBankBytes;
    return;
  }
  const Groups lines =
      groupsOf(addresses, offset, std::countr_zero(kLineBytes), lanes);
  std::array<std::uint8_t, kWarpSize> leaderOf, sectors;
  std::memcpy(leaderOf.data(), &lines.leaderOf, sizeof leaderOf);
  Word low = ~Word{0}, high = 0;
#pragma GCC unroll 1
  for (Word lane = 0; lane < kWarpSize; ++lane) {
    const Word address = addresses[lane] + offset,
               active = -(Word{lanes} >> lane & 1);
    sectors[lane] = Word{1} << (address / kSectorBytes % 4);
    low = std::min(low, address | ~active);
    high = std::max(high, (address + bytes - 1) & active);
  }
  pattern.extent = {low, high};
  LaneBytes ofLine;
  std::memcpy(&ofLine, sectors.data(), sizeof ofLine);
  for (const unsigned lane : SetBits{lanes & ~lines.leaders})
    ofLine |= lines.leaderOf == leaderOf[lane] ? LaneBytes{} + sectors[lane]
                                               : LaneBytes{};
  std::memcpy(sectors.data(), &ofLine, sizeof ofLine);
  unsigned lineCount = 0, sectorCount = 0;
  for (const unsigned lane : SetBits{lines.leaders}) {
    pattern.touches[lineCount++] =
        (addresses[lane] + offset) / kLineBytes << kSectorBits | sectors[lane];
    sectorCount += std::popcount(sectors[lane]);
  }
  pattern.lines = lineCount;
  pattern.sectors = sectorCount;
  pattern.wavefronts = bankPasses(addresses, offset, lanes, bytes, Op::Load);
}

GPUFEAT_VECTORISED void countCollisions(const Word *addresses,
                                        std::uint32_t lanes,
                                        RequestPattern &pattern) {
  const Groups sameAddress = groupsOf(addresses, 0, 0, lanes),
               sameLine =
                   groupsOf(addresses, 0, std::countr_zero(kLineBytes), lanes);
  std::array<std::uint8_t, kWarpSize> sharers{}, deepest{};
  for (const unsigned lane : SetBits{lanes}) {
    std::uint8_t &depth = deepest[sameLine.leaderOf[lane]];
    depth = std::max(depth, ++sharers[sameAddress.leaderOf[lane]]);
  }
  pattern.collisions = std::accumulate(deepest.begin(), deepest.end(), 0U);
  pattern.sameAddress = std::ranges::max(deepest);
}

/// Local memory interleaves the threads word by word, so each distinct offset
/// is a line of its own. Constant memory serves one address at a time.
GPUFEAT_VECTORISED void countDistinct(const Word *addresses,
                                      std::uint32_t lanes, unsigned words,
                                      RequestPattern &pattern) {
  const Groups same =
      groupsOf(addresses, 0, std::countr_zero(kBankBytes), lanes);
  pattern.lines = std::popcount(same.leaders) * words;
  for (unsigned first = 0; first < kWarpSize; first += 8) {
    std::uint32_t seen = 0;
    for (const unsigned lane : SetBits{lanes & 0xffU << first})
      seen |= 1U << same.leaderOf[lane];
    pattern.sectors += std::popcount(seen) * words;
  }
  pattern.wavefronts = pattern.lines;
}

void analyse(const Request &request, const Word *addresses, std::uint32_t lanes,
             RequestPattern &pattern) {
  const Instruction &access = request.access;
  const bool atomic = access.op == Op::Atomic;
  pattern.sectors = pattern.lines = pattern.collisions = pattern.sameAddress =
      0;
  pattern.extent = {};
  if (request.space == Space::Shared)
    pattern.wavefronts =
        bankPasses(addresses, access.immediate, lanes, access.size,
                   request.counts ? Op::Store : access.op);
  else if (request.space == Space::Global)
    findTouches(addresses, access.immediate, lanes, access.size, pattern);
  else
    countDistinct(addresses, lanes,
                  request.space == Space::Local
                      ? (access.size + kBankBytes - 1) / kBankBytes
                      : 1,
                  pattern);
  if (atomic)
    countCollisions(addresses, lanes, pattern);
}

} // namespace

struct PatternCache::Entry {
  Word key = 0;
  Word offset = 0;
  WarpWords addresses;
  RequestPattern pattern;

  /// How far this entry's touches lie before those of `request`.
  Word shiftTo(const Request &request, const Word *others) const {
    return others[0] + request.access.immediate - addresses[0] - offset;
  }
};

PatternCache::PatternCache() = default;
PatternCache::~PatternCache() = default;

const PatternCache::Entry &PatternCache::find(const Request &request,
                                              const Word *addresses,
                                              std::uint32_t lanes) {
  const Instruction &access = request.access;
  const Word period =
      request.space == Space::Global || access.op == Op::Atomic
          ? kLineBytes
          : std::bit_ceil(std::clamp(access.size, kBankBytes, kLineBytes));
  const Word key = Word{lanes} << 32 | (access.size & 0xfffU) << 20 |
                   static_cast<unsigned>(request.space) << 17 |
                   (access.op == Op::Atomic ? 1U << 16 : 0) |
                   (access.op == Op::Store || request.counts ? 1U << 15 : 0) |
                   (access.immediate & (period - 1)) << 7 |
                   (addresses[0] & (period - 1));
  Word hash = key;
  for (const unsigned lane : {1, 6, 16, 31})
    hash = hash * 31 + addresses[lane] - addresses[0];
  std::unique_ptr<Entry> &entry = entries[scramble(hash) % entries.size()];
  if (!entry)
    entry = std::make_unique_for_overwrite<Entry>();
  if (entry->key != key || !isShifted(addresses, entry->addresses.data())) {
    entry->key = key;
    entry->offset = access.immediate;
    std::copy_n(addresses, kWarpSize, entry->addresses.begin());
    analyse(request, addresses, lanes, entry->pattern);
  }
  return *entry;
}

void AccessCounts::add(const AccessCounts &other, double times) {
  requests += times * other.requests;
  lanes += times * other.lanes;
  sectors += times * other.sectors;
  lines += times * other.lines;
  wavefronts += times * other.wavefronts;
  collisions += times * other.collisions;
  sameAddress += times * other.sameAddress;
  if (other.requests > 0) {
    space = other.space;
    region = other.region;
    reach.add(other.reach);
  }
}

bool countsByOne(const Dataflow &data, const Instruction &access) {
  if (!access.has(Counting) || access.operands.size() != 2)
    return false;
  const Instruction &amount = data.code[access.operands[1]];
  return amount.op == Op::Constant && amount.type == Type::integer(32) &&
         amount.immediate == 1;
}

Lanes texelAddresses(const Dataflow &data, const Steps &steps,
                     const Frame &frame, const Instruction &fetch, Word base,
                     const Mask &mask, std::vector<Word> &room) {
  room.resize(std::size_t{kMaxWarps} * kWarpSize);
  const Lanes address{room.data(), Lanes::Varying};
  const auto coordinate = [&](std::size_t axis, unsigned warp,
                              unsigned lane) -> Word {
    if (axis >= fetch.operands.size())
      return 0;
    const ValueId given = fetch.operands[axis];
    const Type type = data.code[given].type;
    const Word bits = frame.slots[steps.slots[given]].warp(warp)[lane];
    const double real = toReal(bits, type.bits);
    return type.kind != Type::Float    ? bits & 0xfffffff
           : real > 0 && real < 0x1p28 ? static_cast<Word>(real)
                                       : 0;
  };
  for (const unsigned warp : SetBits{mask.warps})
    for (unsigned lane = 0; lane < kWarpSize; ++lane)
      address.warp(warp)[lane] =
          base + (fetch.operands.size() == 2
                      ? 4 * coordinate(1, warp, lane)
                      : texelOffset(coordinate(1, warp, lane),
                                    coordinate(2, warp, lane) % (1 << 16)));
  return address;
}

void recordRequests(const Request &request, PatternCache &cache, Trace &trace) {
  const bool global = request.space == Space::Global;
  const Word period =
      global ? kLineBytes
             : std::bit_ceil(std::max(kBankBytes, request.access.size));
  unsigned requests = 0, active = 0, sectors = 0, lines = 0, wavefronts = 0,
           collisions = 0, sameAddress = 0;
  std::uint32_t region = 0;
  const PatternCache::Entry *known = nullptr;
  const Word *analysed = nullptr;
  std::uint32_t analysedLanes = 0;
  for (const unsigned warp : SetBits{request.mask.warps}) {
    const Word *addresses = request.address.warp(warp);
    const std::uint32_t lanes = request.mask.lanes[warp];
    // Most warps repeat the one before, somewhere else.
    if (lanes != analysedLanes ||
        (addresses != analysed &&
         (((addresses[0] - analysed[0]) & (period - 1)) != 0 ||
          !isShifted(addresses, analysed)))) {
      known = &cache.find(request, addresses, lanes);
      analysed = addresses;
      analysedLanes = lanes;
    }
    const RequestPattern &pattern = known->pattern;
    const Word shift = known->shiftTo(request, addresses);
    ++requests;
    active += countLanes(lanes);
    sectors += pattern.sectors;
    lines += pattern.lines;
    wavefronts += pattern.wavefronts;
    collisions += pattern.collisions;
    sameAddress += pattern.sameAddress;
    if (request.space == Space::Constant || request.space == Space::Local) {
      const Word address =
          addresses[*SetBits{lanes}] + request.access.immediate;
      region = regionAmong(trace.read.size(), address);
      trace.onChip[region].add({address, address});
    }
    if (!global)
      continue;
    const Extent extent{pattern.extent.low + shift,
                        pattern.extent.high + shift};
    region = regionAmong(trace.read.size(), extent.low);
    (request.access.op == Op::Store ? trace.written : trace.read)[region].add(
        extent);
    if (request.access.op == Op::Atomic)
      trace.accesses[request.number].reach.add(extent);
    if (request.visit == 0)
      continue;
    const Word lineShift =
        static_cast<std::int64_t>(shift) / std::int64_t{kLineBytes};
    for (unsigned line = 0; line < pattern.lines; ++line)
      trace.touches.push_back(pattern.touches[line] +
                              (lineShift << kSectorBits));
    trace.events.push_back({Event::Request, static_cast<std::uint8_t>(warp),
                            request.number,
                            static_cast<std::uint32_t>(trace.touches.size()),
                            request.visit, extent.low});
  }
  const auto real = [](unsigned count) { return static_cast<double>(count); };
  trace.accesses[request.number].add({real(requests), real(active),
                                      real(sectors), real(lines),
                                      real(wavefronts), real(collisions),
                                      real(sameAddress), request.space, region},
                                     request.weight);
}

} // namespace gpufeat
