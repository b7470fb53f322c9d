// atom and red. Thread blocks run on several of the host's threads, so global
// memory needs the host's own atomics; one host thread has all of a cluster.
#include "models/emulator/instructions/Combining.h"

#include <atomic>
#include <cstring>
#include <fmt/format.h>
#include <mutex>

namespace gpufeat::emulator {
namespace {

std::uint8_t *reachAtomically(const WarpStep &step, unsigned lane,
                              bool isShared, unsigned bytes) {
  const Word address = step.in[0][lane];
  if ((address & (bytes - 1)) != 0)
    throw Fault{Fault::Kind::MisalignedAddress,
                fmt::format("an atomic of {0} bytes has an address that is no "
                            "multiple of {0}",
                            bytes)};
  return step.block.memory.reach(isShared ? inShared(address) : address, bytes,
                                 Use::Update, step.thread(lane));
}

/// Neighbouring lanes with one address update it in a single step, since the
/// host's atomics are slow. A vector is atomic element by element.
template <class Cell> struct AtomicUpdate {
  Combining inSharedMemory, elsewhere;
  bool isShared;
  unsigned elements;

  void operator()(const WarpStep &step) const {
    const Word *addresses = step.in[0];
    for (std::uint32_t left = step.lanes; left != 0;) {
      const unsigned first = std::countr_zero(left);
      const Word address = addresses[first];
      std::uint32_t lanes = 1U << first;
      // A local address means another place to each thread.
      for (left ^= lanes; left != 0 && (address & kLocalAddressBit) == 0 &&
                          addresses[std::countr_zero(left)] == address;
           left &= left - 1)
        lanes |= left & -left;
      auto *cells = reinterpret_cast<Cell *>(
          reachAtomically(step, first, isShared, elements * sizeof(Cell)));
      const bool isOwn = isShared || (address & kSharedAddressBit) != 0;
      for (unsigned element = 0; element < elements; ++element)
        update(step, lanes, cells[element], element, isOwn);
    }
  }

  void update(const WarpStep &step, std::uint32_t lanes, Cell &cell,
              unsigned element, bool isOwn) const {
    const Combining &combine = isOwn ? inSharedMemory : elsewhere;
    const Word *operands = step.in[1 + element];
    const Word *thirds = step.in[combine.kind == Combining::Swap ? 2 : 1];
    Word *olds = element < step.out.size() ? step.out[element] : nullptr;
    const std::atomic_ref<Cell> place(cell);
    for (Cell before = place.load();;) {
      Cell value = before;
      for (const unsigned lane : SetBits{lanes}) {
        if (olds)
          olds[lane] = value;
        value = combine(value, static_cast<Cell>(operands[lane]), thirds[lane]);
      }
      if (isOwn)
        cell = value;
      if (isOwn || value == before ||
          place.compare_exchange_weak(before, value))
        return;
    }
  }
};

/// An exchange of 128 bits, for which not every host has an instruction.
void exchangeWide(const WarpStep &step, bool isShared, bool compares) {
  static std::mutex mutex;
  using Pair = std::array<Word, 2>;
  const std::scoped_lock lock(mutex);
  for (const unsigned lane : SetBits{step.lanes}) {
    std::uint8_t *place = reachAtomically(step, lane, isShared, sizeof(Pair));
    const auto operand = [&](std::size_t first) {
      return Pair{step.in[first][lane], step.in[first + 1][lane]};
    };
    Pair old;
    std::memcpy(old.data(), place, sizeof old);
    if (!compares || old == operand(1))
      std::memcpy(place, operand(compares ? 3 : 1).data(), sizeof old);
    for (std::size_t at = 0; at < std::min(step.out.size(), old.size()); ++at)
      step.out[at][lane] = old[at];
  }
}

} // namespace

Decoded decodeAtomic(const Program::ExactForm &form,
                     std::span<const Type> operands) {
  const Mnemonic name(form.name);
  const bool isShared = name.hasPrefix("shared"), compares = name.has("cas");
  const bool polls = form.results > 0;
  if (name.has("b128") && name.hasAny({"cas", "exch"}) &&
      operands.size() > (compares ? 4 : 2))
    return {
        [=](const WarpStep &step) { exchangeWide(step, isShared, compares); },
        polls};
  const auto types = numberTypes(
      name, "add sub min max and or xor inc dec exch cas noftz v2 v4 v8 global "
            "shared shared::cta shared::cluster relaxed acquire release "
            "acq_rel cta cluster gpu sys L2::cache_hint");
  const unsigned elements = name.has("v8")   ? 8
                            : name.has("v4") ? 4
                            : name.has("v2") ? 2
                                             : 1;
  const auto combining =
      types.size() == 1 ? Combining::of(name, types[0]) : std::nullopt;
  if (!combining || operands.size() <= (compares ? 2 : elements) ||
      (compares && elements > 1))
    return {};
  Combining inGlobal = *combining;
  inGlobal.flushes = name.has("f32") && name.has("add") && !name.has("noftz");
  const auto inCells = [&]<class Cell>(Cell) -> Decoded {
    return {AtomicUpdate<Cell>{*combining, inGlobal, isShared, elements},
            polls};
  };
  switch (types[0].bits * types[0].count) {
  case 8:
    return inCells(std::uint8_t{});
  case 16:
    return inCells(std::uint16_t{});
  case 32:
    return inCells(std::uint32_t{});
  case 64:
    return inCells(Word{});
  default:
    return {};
  }
}

} // namespace gpufeat::emulator
