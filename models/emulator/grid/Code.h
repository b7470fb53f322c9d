// A kernel program made ready to compute: every value that has an effect has a
// slot, and every instruction knows how it is carried out.
#pragma once

#include "models/emulator/instructions/Instruction.h"
#include "models/kernel/plan/Plan.h"

namespace gpufeat::emulator {

struct Step {
  enum Kind : std::uint8_t {
    Compute,
    Load,
    Store,
    Observe, ///< An access that only the time is told of.
    Exact,
    Take,    ///< A result of the last `Exact`.
    Gather,  ///< Waits for the lanes of its warps that went other ways.
    Arrive,  ///< At a barrier of the block.
    Collect, ///< What the threads at that barrier voted.
    WarpBarrier,
    ClusterArrive,
    ClusterWait,
    Call,
    CallByPointer,
    Stack,
    Clock,
    Fence,
    Sleep,
    Unsupported
  };

  Kind kind = Compute;
  bool polls = false; ///< Its result may wait for another thread.
  ValueId id = 0;
  std::uint32_t result = kNone; ///< Slots.
  std::array<std::uint32_t, 3> operands{};
  std::array<Type, 2> types{};
  /// For a load or a store: its numbers in `Code::scalars`. For an `Exact` or
  /// what is unsupported, `first` is into `Code::decoded` or `Code::refusals`.
  std::uint32_t first = 0, count = 0;
};

struct Code {
  struct Scalar {
    ScalarAccess access;
    std::uint32_t slot = 0;
  };
  struct Function {
    Word stackBytes = 0;
    unsigned mostResults = 1; ///< Of an `Exact`.
  };

  /// `addresses` are those of its global and constant variables.
  Code(const Program &program, const Plan &plan, std::vector<Word> addresses,
       Word reservedSharedBytes);

  const Program &program;
  const Plan &plan;
  Dataflow data;
  std::vector<bool> isNeeded; ///< By value.
  Steps layout;
  std::vector<std::vector<Step>> blocks;
  std::vector<Scalar> scalars;
  std::vector<Decoded> decoded;
  std::vector<std::string> refusals;
  std::vector<Function> functions;
  std::map<Word, std::uint32_t> functionsByAddress;
  /// By variable. A shared one lacks its block's rank, a local one its frame.
  std::vector<Word> addresses;
  Word dynamicSharedOffset = 0;
  /// By loop: it does little but poll, so it is left as soon as it repeats.
  std::vector<bool> onlyWaits;

private:
  void placeVariables(Word reservedSharedBytes);
  void addSteps(ValueId id, std::vector<Step> &steps);
  void addAccess(ValueId id, std::vector<Step> &steps);
  void addExact(ValueId id, std::vector<Step> &steps);
  Step refusal(ValueId id, std::string what);
  void findPolling();
};

} // namespace gpufeat::emulator
