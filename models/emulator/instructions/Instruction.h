// Carries out the instructions of PTX that a kernel program names with
// `Op::Exact`. Those that make threads wait or move on (bar, barrier, call
// through a pointer, alloca) belong to the thread block instead.
#pragma once

#include "models/emulator/memory/BlockMemory.h"

#include <functional>

namespace gpufeat::emulator {

/// What instructions see of their thread block, besides their operands.
struct BlockState {
  BlockMemory memory;
  Word index = 0; ///< In the grid.
  Word clock = 0; ///< In cycles since the program began.
  double clockMhz = 0;
  unsigned multiprocessors = 0;
  /// Of the driver's barrier over the grid; 0 unless the launch is cooperative.
  Word gridBarrier = 0;
  std::string *printed = nullptr; ///< What printf appends to.
  /// It printed, allocated or read the clock, so an equal launch may differ.
  bool hasSideEffects = false;
};

/// One warp's execution of an instruction. Each value has a word for each lane,
/// extended with zeros. Results are cut to their types afterwards, and those of
/// idle lanes may be anything.
struct WarpStep {
  std::span<const Word *const> in; ///< As in `PtxOperation::operands`.
  std::span<Word *const> out;
  std::uint32_t lanes = 0;
  unsigned warp = 0;
  BlockState &block;

  unsigned thread(unsigned lane) const { return warp * kWarpSize + lane; }
};

struct Decoded {
  /// Empty for what is not supported. It may throw `Fault`, and is called from
  /// several threads at once. Asynchronous work is done at once.
  std::function<void(const WarpStep &)> run;
  /// A loop may repeat it until another thread has changed its result: an
  /// atomic, or a test of an mbarrier.
  bool polls = false;
};

/// `operands` are the types of the values in `WarpStep::in`.
Decoded decode(const Program::ExactForm &form, std::span<const Type> operands);

} // namespace gpufeat::emulator
