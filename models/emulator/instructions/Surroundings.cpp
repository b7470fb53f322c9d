// What a thread can ask about where it runs, and where an address lies.
#include "models/base/Lookup.h"
#include "models/emulator/instructions/Scalars.h"

namespace gpufeat::emulator {
namespace {

/// It moves on with each reading, so that a loop that waits for it ends.
Word readCycles(BlockState &block) {
  constexpr Word kCyclesPerReading = 1000;
  block.hasSideEffects = true;
  return block.clock += kCyclesPerReading;
}

Word readNanoseconds(BlockState &block) {
  return static_cast<Word>(static_cast<double>(readCycles(block)) * 1000 /
                           block.clockMhz);
}

Word rankOf(Word address) { return address >> kRankShift & 0xff; }

/// For `isspacep`. Constant memory is some of the process's, as global is.
Decoded spaceTest(const Mnemonic &name) {
  if (name.hasPrefix("shared"))
    return {[](const WarpStep &step) {
      for (const unsigned lane : SetBits{step.lanes})
        step.out[0][lane] = (step.in[0][lane] & kSharedAddressBit) != 0 &&
                            rankOf(step.in[0][lane]) == step.block.memory.rank;
    }};
  if (!name.hasAny({"global", "const"}))
    return {};
  return {[wantsConstant = name.has("const")](const WarpStep &step) {
    const Allocation *found = nullptr;
    for (const unsigned lane : SetBits{step.lanes}) {
      const Word address = step.in[0][lane];
      const bool isOwn =
          (address & (kSharedAddressBit | kLocalAddressBit)) != 0;
      if (!isOwn && (!found || !found->holds(address, 1)))
        found = step.block.memory.device->find(address);
      step.out[0][lane] =
          !isOwn && (found && found->isConstant) == wantsConstant;
    }
  }};
}

} // namespace

Decoded decodeRegister(const Program::ExactForm &form, std::span<const Type>) {
  using Reader = Word (*)(BlockState &);
  // The intrinsics have dots where the registers have underscores.
  std::string name = form.name;
  std::ranges::replace(name, '.', '_');
  const auto read = lookUp<Reader>(
      name,
      {{"%clock", readCycles},
       {"%clock64", readCycles},
       {"%clock_hi", [](BlockState &block) { return readCycles(block) >> 32; }},
       {"%globaltimer", readNanoseconds},
       {"%globaltimer_lo", readNanoseconds},
       {"%globaltimer_hi",
        [](BlockState &block) { return readNanoseconds(block) >> 32; }},
       {"%smid",
        [](BlockState &block) { return block.index % block.multiprocessors; }},
       {"%nsmid",
        [](BlockState &block) -> Word { return block.multiprocessors; }},
       {"%envreg1", [](BlockState &block) { return block.gridBarrier >> 32; }},
       {"%envreg2", [](BlockState &block) { return block.gridBarrier; }},
       // Where cooperative groups keep what the warps of a tile exchange.
       {"%reserved_smem_offset_1", [](BlockState &) -> Word { return 0; }}});
  if (!read || form.results != 1)
    return {};
  return {[read = *read](const WarpStep &step) {
    std::fill_n(step.out[0], kWarpSize, read(step.block));
  }};
}

Decoded decodeAddress(const Program::ExactForm &form,
                      std::span<const Type> operands) {
  const Mnemonic name(form.name);
  if (operands.size() != (name.is({"mapa"}) ? 2 : 1) || form.results != 1)
    return {};
  if (name.is({"mapa"}))
    return lanewise(
        [](Word a, Word rank, Word) { return inBlock(a, rank & 0xff); });
  if (name.is({"getctarank"}))
    return lanewise([](Word a, Word, Word) { return rankOf(a); });
  return spaceTest(name);
}

} // namespace gpufeat::emulator
