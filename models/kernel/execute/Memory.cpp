#include "models/kernel/execute/Memory.h"

#include "models/kernel/execute/Arithmetic.h"
#include "models/kernel/execute/Patterns.h"

#include <cmath>
#include <cstring>

namespace gpufeat {
namespace {

/// Rows of sparse matrices, neighbour lists and the like are this long on
/// average, for want of better knowledge.
constexpr double kUsualRowLength = 16;
/// Cells that remember shared and local memory; a clash forgets the older.
constexpr std::size_t kCells = 1 << 15;
constexpr std::int64_t kLargestTicket = 1 << 16;
constexpr unsigned kCellBits = 32;
constexpr Word kCellMask = (Word{1} << kCellBits) - 1;
/// Pointers read from memory lead this far apart, to so many places.
constexpr Word kPointeeBytes = 1 << 16, kPointees = 1 << 14;

Word readBytes(std::span<const std::uint8_t> bytes, Word offset) {
  Word value = 0;
  if (offset >= bytes.size())
    offset %= bytes.size();
  // A copy of a fixed size is one load.
  if (bytes.size() - offset >= sizeof value)
    std::memcpy(&value, &bytes[offset], sizeof value);
  else
    std::memcpy(&value, &bytes[offset], bytes.size() - offset);
  return value;
}

/// What lies before a buffer's start is taken for its first element.
GPUFEAT_VECTORISED void fillFromHint(const MemoryRegion &region, Type type,
                                     const Word *addresses, Word offset,
                                     Word *__restrict out) {
  const Contents &contents = region.hint->contents;
  const bool isFloat = type.kind == Type::Float;
  const double bytes = (type.bits + 7) >> 3;
  WarpReals indices, randoms;
  for (unsigned lane = 0; lane < kWarpSize; ++lane) {
    const Word address = addresses[lane] + offset,
               place = address - region.base;
    indices[lane] =
        std::floor(static_cast<double>(place >> 52 == 0 ? place : 0) / bytes);
    out[lane] = scramble(address);
    // Keys are masked and taken modulo, so their lowest bits must be random
    // too.
    randoms[lane] = isFloat ? unitInterval(out[lane])
                            : static_cast<double>(out[lane] >> 11) * 0x1p-53;
  }
  const WarpReals elements = elementsOf(contents, indices, randoms);
  const Word beyondDouble = contents.pattern == Contents::Pattern::Uniform &&
                                    contents.high - contents.low > 0x1p53
                                ? 0x7ff
                                : 0;
  for (unsigned lane = 0; isFloat && lane < kWarpSize; ++lane)
    out[lane] = fromReal(elements[lane], type.bits);
  for (unsigned lane = 0; !isFloat && lane < kWarpSize; ++lane) {
    const double whole = std::floor(elements[lane]);
    const auto size =
        static_cast<Word>(std::abs(whole) < 0x1p64 ? std::abs(whole) : 0);
    out[lane] = (out[lane] & beyondDouble) ^ (whole < 0 ? -size : size);
  }
}

GPUFEAT_VECTORISED void fillReals(const Word *addresses, Word offset,
                                  unsigned bits, double low,
                                  Word *__restrict out) {
  for (unsigned lane = 0; lane < kWarpSize; ++lane)
    out[lane] = fromReal(
        low + (1 - low) * unitInterval(scramble(addresses[lane] + offset)),
        bits);
}

GPUFEAT_VECTORISED void fillIntegers(const Word *addresses, Word offset,
                                     Word range, Word *__restrict out) {
  for (unsigned lane = 0; lane < kWarpSize; ++lane) {
    const Word random = scramble(addresses[lane] + offset);
    out[lane] = range == 0 ? random : (random >> 32) * range >> 32;
  }
}

} // namespace

Memory::Memory(const Kernel &kernel, const Plan &plan, const Launch &launch)
    : hintedTrips(plan.loops.size()), guessed(plan.data.code.size()),
      plan(plan) {
  addRegion(Space::Global);
  placeArguments(kernel, launch);
  placeVariables(*kernel.program, launch);
  placeContents();
  // Accesses through one handle or map reach one texture or tensor.
  std::map<std::pair<ValueId, std::int64_t>, std::uint32_t> images;
  for (const ValueId access : plan.steps.accesses) {
    const Instruction &each = plan.data.code[access];
    std::uint32_t none = 0;
    std::uint32_t &image = each.op == Op::Texture || each.has(Tiled)
                               ? images[{each.operands[0], each.immediate}]
                               : none;
    if (&image != &none && image == 0)
      image = addRegion(Space::Global);
    ownRegions.push_back(image);
  }
  for (ValueId id = 0; id < plan.data.code.size(); ++id)
    if (const ValueId load = plan.data.loadOf(id);
        load != kNone && plan.data.code[id].type == Type::pointer())
      ownRegions[plan.steps.accessNumbers[load]] = addRegion(Space::Global);

  // An index usually reaches as far as the largest size that the kernel is
  // told.
  Word largest = 0;
  for (ValueId id = 0; id < plan.data.code.size(); ++id)
    if (const Instruction &each = plan.data.code[id];
        each.op == Op::Argument && each.type.kind == Type::Integer &&
        each.type.bits >= 32 && plan.dependence.inSlice[id] &&
        preset(each) < (1U << 31))
      largest = std::max(largest, preset(each));
  blocks = launch.grid.volume();
  counters.resize(plan.steps.accesses.size() + 1);
  threads =
      std::min<Word>(launch.grid.volume(), 1U << 20) * launch.block.volume();
  indexRange = std::clamp<Word>(largest > 1 ? largest : threads, 2, 1U << 30);
}

Word Memory::preset(const Instruction &instruction) const {
  const auto index = static_cast<Word>(instruction.immediate);
  if (instruction.op == Op::Constant)
    return index & instruction.type.mask();
  if (instruction.op == Op::Variable)
    return regions[variableRegions[index]].base;
  if (index >= arguments.size())
    return 0;
  if (instruction.op == Op::ArgumentAddress)
    return regions[parameterRegions[index]].base;
  return readBytes(arguments[index], instruction.size) &
         instruction.type.mask();
}

double Memory::rowLength(std::uint32_t loop) const {
  return loop != kNone && hintedTrips[loop] > 0 ? hintedTrips[loop]
                                                : kUsualRowLength;
}

void Memory::guess(ValueId value, const Word *addresses, Word offset,
                   Word *out) {
  const Type type = plan.data.code[value].type;
  const Role role = plan.dependence.roles[value];
  guessed[value] = hasGuessed = true;
  const auto elementAt = [&](Word address) {
    return ((address - regions[regionOf(address)].base) &
            ((Word{1} << 36) - 1)) /
           ((type.bits + 7) / 8);
  };
  if (role == Role::Sorted && type.bits >= 32) {
    for (unsigned lane = 0; lane < kWarpSize; ++lane) {
      const Word address = addresses[lane] + offset,
                 element = elementAt(address);
      const double place = static_cast<double>(element % indexRange) +
                           unitInterval(scramble(address));
      out[lane] =
          type.kind == Type::Float
              ? fromReal(place / static_cast<double>(indexRange), type.bits)
              : element + (scramble(address) & 1);
    }
    return;
  }
  if (type.kind == Type::Float && type.bits >= 32)
    return fillReals(addresses, offset, type.bits,
                     role == Role::EitherSign ? -1 : 0, out);
  if (type.kind == Type::Pointer) {
    fillIntegers(addresses, offset, kPointees, out);
    const ValueId load = plan.data.loadOf(value);
    const Word base =
        regions[load == kNone ? 0 : ownRegions[plan.steps.accessNumbers[load]]]
            .base;
    for (unsigned lane = 0; lane < kWarpSize; ++lane)
      out[lane] = base + out[lane] * kPointeeBytes;
    return;
  }
  if (role == Role::Size) {
    std::fill_n(out, kWarpSize, threads);
    return;
  }
  if (role < Role::RowStart) {
    const Word positive = (type.mask() >> 1) + 1;
    const bool anyBits =
        role == Role::Bits || (role == Role::Data && type.bits != 32);
    return fillIntegers(addresses, offset,
                        role == Role::Flag ? plan.dependence.choices[value]
                        : anyBits          ? 0
                                           : std::min(indexRange, positive),
                        out);
  }
  const double length = rowLength(plan.dependence.governs[value]);
  for (unsigned lane = 0; lane < kWarpSize; ++lane) {
    const Word row =
        elementAt(addresses[lane] + offset) + (role == Role::RowEnd ? 1 : 0);
    const double start = role == Role::Count ? 0.5 : static_cast<double>(row);
    out[lane] = static_cast<Word>(
        std::min(length * (start + unitInterval(scramble(row))) + 0.5, 0x1p62));
  }
}

Memory::Cell &Memory::cell(Word address, Type type, Space space,
                           unsigned thread, Word &key) {
  const Word offset = address & 0xfffff,
             owner = space == Space::Local ? thread + 1 : 0;
  const unsigned bits = std::min<unsigned>(type.bits, kCellBits);
  key = generation << 40 | Word{bits} << 32 | owner << 20 | offset;
  const Word element = offset >> std::countr_zero((bits + 7U) / 8);
  return cells[(owner == 0 ? element : element * 1031 + owner + kCells / 2) %
               kCells];
}

std::optional<Word> Memory::givenAt(Word address) const {
  const MemoryRegion &region = regions[regionOf(address)];
  const Word place = address - region.base;
  if (place >= region.bytes.size() ||
      (region.hint && !region.hint->contents.known.empty() &&
       !region.hint->contents.known[place]))
    return std::nullopt;
  return readBytes(region.bytes, place);
}

void Memory::readStruct(ValueId value, const MemoryRegion &region,
                        const Word *addresses, Word offset, std::uint32_t lanes,
                        Word *out) {
  const std::vector<bool> &known = region.hint->contents.known;
  const auto placeOf = [&](unsigned lane) {
    return addresses[lane] + offset - region.base;
  };
  const auto isKnown = [&](unsigned lane) {
    return placeOf(lane) < known.size() && known[placeOf(lane)];
  };
  for (const unsigned lane : SetBits{lanes})
    if (!isKnown(lane)) {
      guess(value, addresses, offset, out);
      break;
    }
  for (unsigned lane = 0; lane < kWarpSize; ++lane)
    if (isKnown(lane))
      out[lane] = readBytes(region.bytes, placeOf(lane));
}

void Memory::read(ValueId value, Lanes &result, const Lanes &address,
                  Word offset, Space space, const Mask &mask) {
  const Type type = plan.data.code[value].type;
  const bool remembered =
      !cells.empty() && (space == Space::Shared || space == Space::Local);
  result.shape = space == Space::Local ? Lanes::Varying : address.shape;
  for (const unsigned warp : result.distinct(mask)) {
    Word *out = result.warp(warp);
    const Word *at = address.warp(warp);
    const std::uint32_t lanes =
        result.shape == Lanes::Varying ? mask.lanes[warp] : kAllLanes;
    const MemoryRegion &region =
        regions[regionOf(at[std::countr_zero(lanes)] + offset)];
    if (region.hint && !region.hint->contents.known.empty())
      readStruct(value, region, at, offset, lanes, out);
    else if (!region.bytes.empty())
      for (unsigned lane = 0; lane < kWarpSize; ++lane)
        out[lane] = readBytes(region.bytes, at[lane] + offset - region.base);
    else if (region.hint && type.kind != Type::Pointer)
      fillFromHint(region, type, at, offset, out);
    else if (space == Space::Global || space == Space::Constant)
      guess(value, at, offset, out);
    else {
      // Each thread and block has other values in its own memory.
      std::array<Word, kWarpSize> own;
      for (unsigned lane = 0; lane < kWarpSize; ++lane)
        own[lane] =
            at[lane] +
            (space == Space::Local ? Word{warp * kWarpSize + lane} << 20 : 0);
      guess(value, own.data(), offset, out);
    }
    for (unsigned bit = 0; remembered && bit < type.bits; bit += kCellBits)
      for (unsigned lane = 0; lane < kWarpSize; ++lane) {
        Word key = 0;
        const Cell &known = cell(at[lane] + offset + bit / 8, type, space,
                                 warp * kWarpSize + lane, key);
        const Word found = known.key == key ? kCellMask << bit : 0;
        out[lane] = (out[lane] & ~found) | (known.value << bit & found);
      }
    const Word keep = type.mask();
    for (unsigned lane = 0; lane < kWarpSize; ++lane)
      out[lane] &= keep;
  }
}

void Memory::exchange(ValueId atomic, Lanes &result, const Lanes &address,
                      const Lanes &operand, const Mask &mask) {
  const Instruction &each = plan.data.code[atomic];
  const bool swaps = each.operands.size() > 2;
  if (!swaps && (!each.has(Counting) || each.type.kind == Type::Float))
    return read(atomic, result, address, each.immediate, Space::Global, mask);
  // A compare-and-swap succeeds. In each round, a counter
  // serves every thread block that shares it as it serves this one.
  guessed[atomic] = true;
  if (swaps)
    return move(result, operand, mask, false, kMaxWarps);
  result.shape = Lanes::Varying;
  Word sum = 0;
  for (const unsigned warp : SetBits{mask.warps})
    for (const unsigned lane : SetBits{mask.lanes[warp]}) {
      result.warp(warp)[lane] = sum;
      sum += std::clamp(signExtend(operand.warp(warp)[lane], each.type.bits),
                        -kLargestTicket, kLargestTicket);
    }
  const bool inBlock = plan.data.spaceOf(atomic) == Space::Shared;
  Word &round = counters[counterNumbers
                             .try_emplace({each.operands[0], each.immediate},
                                          plan.steps.accessNumbers[atomic])
                             .first->second];
  Word first = sum * (inBlock ? round : round * blocks + block);
  // A queue starts where the host set it. One that counts down starts full.
  if (const unsigned warp = *SetBits{mask.warps};
      plan.dependence.bounds[atomic])
    first +=
        givenAt(address.warp(warp)[*SetBits{mask.lanes[warp]}] + each.immediate)
            .value_or(static_cast<std::int64_t>(sum) < 0 ? indexRange : 0);
  ++round;
  for (const unsigned warp : SetBits{mask.warps})
    for (const unsigned lane : SetBits{mask.lanes[warp]})
      result.warp(warp)[lane] =
          (result.warp(warp)[lane] + first) & each.type.mask();
}

void Memory::write(const Lanes &value, Type type, const Lanes &address,
                   Word offset, Space space, const Mask &mask) {
  if (space != Space::Shared && space != Space::Local)
    return;
  cells.resize(kCells);
  for (const unsigned warp : SetBits{mask.warps})
    for (const unsigned lane : SetBits{mask.lanes[warp]}) {
      for (unsigned bit = 0; bit < type.bits; bit += kCellBits) {
        Word key = 0;
        Cell &known = cell(address.warp(warp)[lane] + offset + bit / 8, type,
                           space, warp * kWarpSize + lane, key);
        known = {key, value.warp(warp)[lane] >> bit & kCellMask};
      }
    }
}

void Memory::startBlock(std::uint64_t index) {
  ++generation;
  block = index;
  std::ranges::fill(counters, 0);
}

} // namespace gpufeat
