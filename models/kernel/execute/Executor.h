// Runs one thread block at a time, all its warps in step.
#pragma once

#include "models/kernel/execute/Effort.h"
#include "models/kernel/execute/Frame.h"
#include "models/kernel/execute/Requests.h"
#include "models/kernel/execute/Strata.h"
#include "models/kernel/execute/Tensors.h"

#include <deque>
#include <functional>
#include <optional>

namespace gpufeat {

class Executor {
public:
  Executor(const Kernel &kernel, const Plan &plan, const Launch &launch,
           const Effort &effort);

  Trace run(const Dim3 &block);
  /// By what the grid's guards say in them.
  Strata stratifyBlocks(std::span<const Cuboid> blocks, std::size_t width);

  Memory memory;
  Tensors tensors;
  std::uint64_t steps = 0; ///< Over all runs.
  /// By loop: it has no end that the guessed data would reach.
  std::vector<bool> endless;
  /// By loop: it sets another's length, from only a sample of its iterations.
  std::vector<bool> estimatedLengths;
  /// By loop: what its guards may give in the iterations that were skipped, if
  /// any were; and whether the shares of those outcomes are only rough.
  std::vector<std::optional<std::uint64_t>> skippedOutcomes;
  std::vector<bool> coarseLoops;
  /// The limits of loops that may be far longer where no sample fell.
  std::set<ValueId> missedLengths;
  /// By select that sets a loop's length: on which side it has a far larger
  /// value, and whether any thread took that.
  struct Choice {
    bool longSide = false, taken = false;
  };
  std::map<ValueId, Choice> choices;
  /// By basic block: the user's probability for its branch, or a negative.
  std::vector<double> probabilities;
  /// Is told of each step before it runs, and may read its operands.
  std::function<void(ValueId, const Mask &)> observer;
  Lanes &value(ValueId id) { return frame->slots[plan.steps.slots[id]]; }

private:
  /// The weight of the recursive calls at one depth, and of those not yet run.
  struct Level {
    double calls = 0, waiting = 0;
  };
  struct LoopRun;
  struct StandIn {
    double iteration, weight;
    std::size_t stratum;
    double cycles = 0; ///< Of one such iteration, once it has run.
  };
  /// For each node of a loop's guards, the range of its value over some
  /// threads, and that of its step.
  using Leaves = std::vector<std::array<Interval, 2>>;
  /// A loop's last strata, and what they followed from.
  struct SortedLoop {
    double span = 0;
    Leaves leaves;
    Strata strata;
  };

  // Executor.cpp
  Frame &openFrame(std::uint32_t function);
  Interval rangeOfPreset(ValueId id, const Cuboid &blocks);
  void setPreset(ValueId id, const Mask &mask);
  void setRegister(SpecialRegister name, Lanes &result);
  void runFunction(std::uint32_t function, ValueId call, const Mask &mask);
  void runCall(ValueId call, const Mask &mask);
  void runBlocks(BlockId first, BlockId last, bool insideLoop);
  void runBlock(BlockId block);
  void runInstruction(ValueId id, const Mask &mask);
  void runAccess(ValueId id, const Mask &mask);
  void record(ValueId id, Space space, const Lanes &address, const Mask &mask);
  void leaveBlock(BlockId block, const Mask &mask);
  void follow(BlockId block, unsigned side, const Mask &mask);
  Mask &pending(BlockId block) { return frame->pending(block); }
  Frame *caller() { return depth > 1 ? &frames[depth - 2] : nullptr; }
  bool overThorough() const {
    return steps - stepsBefore > effort.thoroughSteps;
  }
  bool overBudget();
  Space spaceOf(ValueId access, const Lanes &address, const Mask &mask) const;

  // SizedAccesses.cpp
  void runSized(ValueId id, const Mask &mask);
  void recordBulk(ValueId id, Space space, Word address, Word bytes,
                  unsigned warp);

  // LoopLength.cpp
  void observeLimit(ValueId compare);
  void observeChoice(ValueId select, const Mask &mask);
  bool countRemaining(LoopRun &run);
  double mostRemaining(const LoopRun &run);

  // EarlyExits.cpp
  /// Lowers what remains for each thread that will leave before the limit.
  /// False where that cannot be told without running the iterations.
  bool findEarlyExits(LoopRun &run);

  // LoopSkipping.cpp
  void runLoop(std::uint32_t loop);
  bool isWorthRunningWhole(const LoopRun &run);
  unsigned windowFor(const LoopRun &run) const;
  void measureStrides(LoopRun &run);
  void closeWindow(const LoopRun &run, double remaining);
  void skipAhead(LoopRun &run);
  void jump(LoopRun &run, double iterations);
  /// The side of a branch that the innermost running loop imposes, or -1.
  int imposedSide(ValueId branch) const;
  bool hasParkedThreads(BlockId header) const;

  // StandIns.cpp
  unsigned periodOf(const LoopRun &run);
  Leaves leavesOf(const LoopRun &run, const Mask &threads);
  GuardRanges rangesOf(const LoopRun &run, const Leaves &leaves) const;
  const Strata &stratifyIterations(const LoopRun &run, double span);
  /// Ascending, for the next `span` iterations. None where all are to be run.
  std::vector<StandIn> chooseStandIns(const LoopRun &run, double span,
                                      unsigned wanted, bool ragged);
  void addVariance(const LoopRun &run, std::span<const StandIn> standIns);

  const Plan &plan;
  const Launch &launch;
  Effort effort;
  ThreadPlaces places;
  unsigned warps;
  std::vector<Word> texels;
  std::deque<Frame> frames;
  std::size_t depth = 0;
  Frame *frame = nullptr;
  LoopRun *loopRun = nullptr;
  Dim3 blockId;
  PatternCache patterns;
  Trace trace;
  std::size_t usualEvents = 0, usualTouches = 0; ///< As in the last run.
  std::vector<Level> recursion;                  ///< By depth.
  Word tileBytes = 0;                            ///< Of the last tensor copy.
  double weight = 1;
  bool logging = true, foundEndless = false;
  std::uint32_t visits = 0;
  std::uint64_t stepsBefore = 0, wideSearchWork = 0, exitSearchWork = 0;
  std::vector<SortedLoop> sortedLoops;
};

} // namespace gpufeat
