// Asynchronous copies and stores. Their data moves at once, and their mbarrier
// hears of it at once, which is one of the orders that a GPU may take.
#include "models/emulator/instructions/Copies.h"

#include "models/emulator/instructions/Families.h"
#include "models/emulator/instructions/MemoryBarriers.h"

#include <cstring>
#include <fmt/format.h>

namespace gpufeat::emulator {
namespace tiles {
namespace {

Word sizeOperand(const WarpStep &step, unsigned operand, unsigned lane) {
  return static_cast<std::uint32_t>(step.in[operand][lane]);
}

/// cp.async: target, source, size, and how much of that to read, or a predicate
/// that says to read nothing. The rest is filled with zeros.
Decoded threadCopy(const Mnemonic &name, std::span<const Type> operands) {
  if (operands.size() < 3)
    return {};
  const bool isPartial = operands.size() > (name.has("L2::cache_hint") ? 4 : 3);
  const bool hasPredicate = isPartial && operands[3].bits == 1;
  return laneByLane([=](const WarpStep &step, unsigned lane) {
    BlockMemory &memory = step.block.memory;
    const Word bytes = sizeOperand(step, 2, lane);
    const Word given = isPartial ? sizeOperand(step, 3, lane) : bytes;
    const Word read = hasPredicate ? (given != 0 ? 0 : bytes) : given;
    if (read > bytes)
      throw Fault{
          Fault::Kind::Trap,
          fmt::format("it reads {} bytes for a cp.async of {}", read, bytes)};
    const unsigned thread = step.thread(lane);
    std::uint8_t *to = memory.reach(aligned(inShared(step.in[0][lane]), bytes),
                                    bytes, Use::Write, thread);
    if (read > 0)
      std::memcpy(to,
                  memory.reach(aligned(step.in[1][lane], bytes), read,
                               Use::Read, thread),
                  read);
    if (read < bytes)
      std::memset(to + read, 0, bytes - read);
  });
}

/// Without `noinc` it first adds the arrival that it then makes.
Decoded arrivalAfterCopies(const Mnemonic &name) {
  return laneByLane([arrivals = name.has("noinc") ? 1U : 0U,
                     isShared = name.hasPrefix("shared")](const WarpStep &step,
                                                          unsigned lane) {
    changeBarrier(step.block.memory, generic(step.in[0][lane], isShared),
                  {arrivals});
  });
}

/// The source of a bulk copy. libcu++ and CUB round its size up to whole
/// chunks, so the last may reach past the end of a buffer, and is cut there.
std::span<const std::uint8_t> bulkSource(BlockMemory &memory, Word address,
                                         Word bytes, unsigned thread) {
  const Allocation *buffer = (address & kSharedAddressBit) == 0
                                 ? memory.device->find(address)
                                 : nullptr;
  if (buffer && !buffer->holds(address, bytes) &&
      buffer->holds(address, bytes - kChunkBytes))
    bytes = buffer->address + buffer->bytes - address;
  return {memory.reach(address, bytes, Use::Read, thread), bytes};
}

/// cp.async.bulk and cp.reduce.async.bulk: target, source and size, then what
/// `Delivery` needs if the target is in shared memory.
Decoded bulkCopy(const Mnemonic &name, std::size_t operands) {
  const bool toShared = name.hasPrefix("mbarrier");
  const bool fromShared = !toShared || !name.has("global");
  const bool isMulticast = name.hasPrefix("multicast");
  const auto reducer = Reducer::of(name, name.words.back(), toShared);
  if (operands < 3U + toShared + isMulticast || name.has("cp_mask") ||
      name.has("reduce") != reducer.has_value())
    return {};
  return laneByLane([=](const WarpStep &step, unsigned lane) {
    BlockMemory &memory = step.block.memory;
    const Word bytes = aligned(sizeOperand(step, 2, lane), kChunkBytes);
    if (bytes == 0)
      return;
    const unsigned thread = step.thread(lane);
    const auto source = bulkSource(
        memory, aligned(generic(step.in[1][lane], fromShared), kChunkBytes),
        bytes, thread);
    const auto write = [&](Word address) {
      aligned(address, kChunkBytes);
      if (reducer)
        return reducer->apply(step, address, source);
      std::uint8_t *to = memory.reach(address, bytes, Use::Write, thread);
      std::memmove(to, source.data(), source.size());
      std::memset(to + source.size(), 0, bytes - source.size());
    };
    if (toShared)
      Delivery(step, lane, 3, isMulticast).deliver(bytes, write);
    else
      write(step.in[0][lane]);
  });
}

/// st.async and red.async: target, values and mbarrier.
Decoded remoteStore(const Mnemonic &name, std::size_t operands) {
  constexpr unsigned kMostValues = 4;
  const auto type = std::ranges::find_if(
      name.words, [](auto word) { return ptxType(word).has_value(); });
  if (!name.hasPrefix("mbarrier") || type == name.words.end() || operands < 3 ||
      operands > 2 + kMostValues)
    return {};
  const auto reducer = Reducer::of(name, *type, true);
  if (name.is({"red"}) != reducer.has_value())
    return {};
  const unsigned each = name.types[0].bits / 8, values = operands - 2;
  return laneByLane([=](const WarpStep &step, unsigned lane) {
    std::array<std::uint8_t, kMostValues * sizeof(Word)> room;
    for (unsigned at = 0; at < values; ++at)
      std::memcpy(&room[at * each], &step.in[1 + at][lane], each);
    const auto bytes = std::span(room).first(values * each);
    Delivery(step, lane, 1 + values, false)
        .deliver(bytes.size(), [&](Word address) {
          aligned(address, bytes.size());
          if (reducer)
            reducer->apply(step, address, bytes);
          else
            step.block.memory.write(address, bytes, step.thread(lane));
        });
  });
}

/// st.bulk: target, size, and a value that is always 0.
Decoded bulkClear(const Mnemonic &name) {
  return laneByLane([isShared = name.hasPrefix("shared")](const WarpStep &step,
                                                          unsigned lane) {
    const Word address = generic(step.in[0][lane], isShared);
    if (const Word bytes = step.in[1][lane]; bytes > 0)
      std::memset(step.block.memory.reach(aligned(address, sizeof(Word)), bytes,
                                          Use::Write, step.thread(lane)),
                  0, bytes);
  });
}

} // namespace

void throwMisaligned(Word bytes) {
  throw Fault{
      Fault::Kind::MisalignedAddress,
      fmt::format("an address or size is no multiple of {} bytes", bytes)};
}

std::optional<Reducer> Reducer::of(const Mnemonic &name, std::string_view type,
                                   bool isShared) {
  constexpr std::array<std::string_view, 8> kOperations{
      "add", "min", "max", "inc", "dec", "and", "or", "xor"};
  const auto operation = std::ranges::find_first_of(name.words, kOperations);
  const auto element = ptxType(type);
  if (operation == name.words.end() || !element)
    return std::nullopt;
  Reducer reducer;
  reducer.elementBytes = element->bits / 8;
  reducer.red = decode(
      {fmt::format("red.{}.{}{}.{}", isShared ? "shared" : "global", *operation,
                   element->bits == 16 ? ".noftz" : "", type),
       {1, 1}},
      std::array{Type::pointer(), *element});
  return reducer.red.run ? std::optional(reducer) : std::nullopt;
}

void Reducer::apply(const WarpStep &step, Word address,
                    std::span<const std::uint8_t> elements) const {
  WarpWords addresses{}, values{};
  const std::array<const Word *, 2> in{addresses.data(), values.data()};
  for (std::size_t at = 0; at < elements.size();) {
    std::uint32_t lanes = 0;
    for (unsigned lane = 0; lane < kWarpSize && at < elements.size();
         ++lane, at += elementBytes) {
      addresses[lane] = address + at;
      std::memcpy(&values[lane], &elements[at], elementBytes);
      lanes |= 1U << lane;
    }
    red.run({in, {}, lanes, step.warp, step.block});
  }
}

Delivery::Delivery(const WarpStep &step, unsigned lane, unsigned barrier,
                   bool isMulticast)
    : memory(step.block.memory), target(inShared(step.in[0][lane])),
      barrier(inShared(step.in[barrier][lane])) {
  if (isMulticast)
    blocks = step.in[barrier + 1][lane] & 0xffff;
}

void Delivery::deliver(Word bytes,
                       const std::function<void(Word)> &write) const {
  for (const unsigned rank : SetBits{blocks.value_or(1)}) {
    write(blocks ? inBlock(target, rank) : target);
    changeBarrier(memory, blocks ? inBlock(barrier, rank) : barrier,
                  {.bytes = -static_cast<std::int64_t>(bytes)});
  }
}

} // namespace tiles

Decoded decodeCopy(const Program::ExactForm &form,
                   std::span<const Type> operands) {
  const Mnemonic name(form.name);
  if (operands.empty())
    return {};
  if (name.is({"tensormap"}) || name.has("tensor"))
    return tiles::decodeTensorCopy(name, form, operands);
  if (name.is({"st"}) && name.has("bulk"))
    return operands.size() == 3 ? tiles::bulkClear(name) : Decoded{};
  if (name.is({"st", "red"}))
    return tiles::remoteStore(name, operands.size());
  if (name.has("bulk"))
    return tiles::bulkCopy(name, operands.size());
  return name.has("arrive") ? tiles::arrivalAfterCopies(name)
                            : tiles::threadCopy(name, operands);
}

} // namespace gpufeat::emulator
