#include "models/emulator/instructions/MemoryBarriers.h"

#include "models/emulator/instructions/Copies.h"
#include "models/emulator/instructions/Families.h"

#include <cstring>

namespace gpufeat::emulator {
namespace tiles {
namespace {

/// PTX calls it opaque. An arrival also returns it, as its token.
struct BarrierState {
  Word expected : 20, pending : 20;
  /// Negative where a copy ends before its bytes are announced.
  std::int64_t bytes : 23;
  Word parity : 1; ///< Of the current phase.
};
static_assert(sizeof(BarrierState) == sizeof(Word));

std::uint8_t *reachBarrier(BlockMemory &memory, Word address, Use use) {
  if ((address & kSharedAddressBit) == 0)
    throw Fault{Fault::Kind::IllegalAddress,
                "its mbarrier is not in shared memory"};
  return memory.reach(aligned(address, sizeof(Word)), sizeof(Word), use, 0);
}

BarrierState readBarrier(BlockMemory &memory, Word address) {
  BarrierState state;
  std::memcpy(&state, reachBarrier(memory, address, Use::Read), sizeof state);
  return state;
}

void writeBarrier(BlockMemory &memory, Word address, BarrierState state) {
  std::memcpy(reachBarrier(memory, address, Use::Write), &state, sizeof state);
}

/// `act` takes the memory, the barrier's address and the second operand, which
/// is 1 where there is none. It gives the result.
template <class Act> Decoded onBarrier(const Mnemonic &name, Act act) {
  return {[=, isShared = name.hasPrefix("shared")](const WarpStep &step) {
    for (const unsigned lane : SetBits{step.lanes}) {
      const Word result =
          act(step.block.memory, generic(step.in[0][lane], isShared),
              step.in.size() > 1 ? step.in[1][lane] : 1);
      if (!step.out.empty())
        step.out[0][lane] = result;
    }
  }};
}

Decoded barrierTest(const Mnemonic &name) {
  Decoded test = onBarrier(name, [byParity = name.has("parity")](
                                     BlockMemory &memory, Word at, Word phase) {
    const Word parity =
        byParity ? phase & 1 : std::bit_cast<BarrierState>(phase).parity;
    return Word{readBarrier(memory, at).parity != parity};
  });
  test.polls = true;
  return test;
}

Decoded barrierUpdate(const Mnemonic &name) {
  const bool drops = name.has("arrive_drop");
  const bool arrives = drops || name.has("arrive");
  // What the operand is worth in bytes; otherwise it counts arrivals.
  const int sign = name.has("expect_tx") ? 1 : name.has("complete_tx") ? -1 : 0;
  if (!arrives && sign == 0)
    return {};
  return onBarrier(name, [=](BlockMemory &memory, Word at, Word operand) {
    const auto count = static_cast<std::uint32_t>(operand);
    return changeBarrier(
        memory, at,
        {sign == 0 ? count : arrives, sign * std::int64_t{count}, drops});
  });
}

void pendingCount(const WarpStep &step) {
  for (unsigned lane = 0; lane < kWarpSize; ++lane)
    step.out[0][lane] = std::bit_cast<BarrierState>(step.in[0][lane]).pending;
}

} // namespace

Word changeBarrier(BlockMemory &memory, Word address, BarrierChange change) {
  const BarrierState before = readBarrier(memory, address);
  if (change.arrivals > before.pending)
    throw Fault{Fault::Kind::Trap,
                "more threads arrive at an mbarrier than it expects"};
  BarrierState state = before;
  state.bytes += change.bytes;
  state.pending -= change.arrivals;
  state.expected -= change.drops ? change.arrivals : 0;
  if (state.pending == 0 && state.bytes == 0) {
    state.parity ^= 1;
    state.pending = state.expected;
  }
  writeBarrier(memory, address, state);
  return std::bit_cast<Word>(before);
}

} // namespace tiles

Decoded decodeMemoryBarrier(const Program::ExactForm &form,
                            std::span<const Type> operands) {
  const Mnemonic name(form.name);
  // Later versions of PTX have other layouts, and report more than one result.
  if (operands.empty() || form.results > 1 || name.hasPrefix("layout") ||
      name.hasPrefix("phase_type") || name.hasPrefix("multicast"))
    return {};
  if (name.has("pending_count"))
    return form.results == 1 ? Decoded{tiles::pendingCount} : Decoded{};
  if (name.hasAny({"test_wait", "try_wait"}))
    return tiles::barrierTest(name);
  if (!name.hasAny({"init", "inval"}))
    return tiles::barrierUpdate(name);
  return tiles::onBarrier(name, [begins = name.has("init")](
                                    BlockMemory &memory, Word at, Word count) {
    const Word expected = begins ? count : 0;
    tiles::writeBarrier(memory, at, {expected, expected, 0, 0});
    return Word{0};
  });
}

} // namespace gpufeat::emulator
