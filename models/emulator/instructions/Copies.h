// What the instructions that move whole tiles share.
#pragma once

#include "models/code/semantics/PtxOperation.h"
#include "models/emulator/instructions/Instruction.h"

namespace gpufeat::emulator::tiles {

/// The unit of bulk copies and of swizzles.
constexpr unsigned kChunkBytes = 16;

constexpr Word generic(Word address, bool isShared) {
  return isShared ? inShared(address) : address;
}

[[noreturn]] void throwMisaligned(Word bytes);

/// Returns the address, or throws `Fault`. `bytes` is a power of two.
inline Word aligned(Word address, Word bytes) {
  if ((address & (bytes - 1)) != 0)
    throwMisaligned(bytes);
  return address;
}

/// A swizzle keeps a tile's columns out of each other's banks. In rows of
/// `width` bytes, it flips the index of each chunk by that of its 128 bytes of
/// shared memory, counted from `first`. A width of one chunk changes nothing.
constexpr Word swizzled(Word address, unsigned width, unsigned first = 0) {
  return address ^ (((address >> 7) - first) * kChunkBytes & (width - 1));
}

/// Combines elements with those in memory, by means of the `red` instruction.
class Reducer {
public:
  /// Takes the operation from `name`. Empty where `red` has no such form.
  static std::optional<Reducer> of(const Mnemonic &name, std::string_view type,
                                   bool isShared);

  /// `address` is generic.
  void apply(const WarpStep &step, Word address,
             std::span<const std::uint8_t> elements) const;

  unsigned elementBytes = 0;

private:
  Decoded red;
};

/// Where a bulk copy into shared memory lands, and the mbarrier that it tells.
/// A multicast has the same two places in several blocks of the cluster.
struct Delivery {
  /// `barrier` is the index of that operand. The mask of blocks follows it.
  Delivery(const WarpStep &step, unsigned lane, unsigned barrier,
           bool isMulticast);

  /// Has `write` put the bytes at each address that it is given.
  void deliver(Word bytes, const std::function<void(Word)> &write) const;

  BlockMemory &memory;
  Word target, barrier;
  std::optional<std::uint32_t> blocks;
};

/// cp.async.bulk.tensor, cp.reduce.async.bulk.tensor and tensormap.
Decoded decodeTensorCopy(const Mnemonic &name, const Program::ExactForm &form,
                         std::span<const Type> operands);

/// Runs `act` with the step, for each of its lanes in turn.
template <class Act> Decoded laneByLane(Act act) {
  return {[act = std::move(act)](const WarpStep &step) {
    for (const unsigned lane : SetBits{step.lanes})
      act(step, lane);
  }};
}

} // namespace gpufeat::emulator::tiles
