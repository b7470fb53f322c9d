// Computes one thread block.
//
// Its threads run in step, as in a prediction, for as long as they can. Some
// may have to wait for others: at a barrier that not all have reached, or in a
// loop that polls memory. Those then leave as a *strand*, with a copy of the
// call stack, and the rest go on. Strands that come to wait at the same place
// are joined again. A block whose strands all wait *yields* to other blocks.
#pragma once

#include "models/emulator/grid/Observer.h"

#include <list>

namespace gpufeat::emulator {

struct CallFrame : Frame {
  /// The threads in the basic block that is running; empty between two.
  Mask running;
  BlockId block = 0;
  std::uint32_t next = 0; ///< Among its steps.
  Mask called;            ///< Of `running`: have made a call through a pointer.
  Word stackBase = 0, stackTop = 0;
  std::vector<WarpWords>
      results; ///< Of the last `Exact`: by result, then warp.
};

/// What the blocks on one host thread share.
struct Worker {
  const Code &code;
  const ThreadPlaces &places;
  const Allocation &parameters;
  std::span<const Word> parameterOffsets;
  std::mutex &vectorLock; ///< Keeps a volatile vector whole.
  Observer *observer = nullptr;
  Observer::Share *share = nullptr;
  /// Called now and then. It may throw.
  std::function<void()> tick;

  std::vector<Code::Scalar> scalars = code.scalars;
  TouchedAllocations touched;
  std::string printed;
  std::vector<std::vector<std::unique_ptr<CallFrame>>>
      spareFrames; ///< By function.
  std::vector<const Word *> in;
  std::vector<Word *> out;
  std::uint32_t visits = 0;
};

class ThreadBlock {
public:
  enum class Progress : std::uint8_t {
    Finished,
    Polling, ///< It waits for memory to change.
    Blocked  ///< It waits at barriers.
  };

  /// `cluster` has this block and the others of its cluster.
  ThreadBlock(Worker &worker, BlockState state,
              std::deque<ThreadBlock> &cluster)
      : state(std::move(state)), worker(worker), code(worker.code),
        warps(worker.places.warps), cluster(cluster) {}

  void start(const Dim3 &place);
  /// Throws `Fault`, and `StaleRead`.
  Progress run();
  /// The instruction that ran last, or at which a strand waits.
  ValueId position() const;

  BlockState state;
  Dim3 id;
  bool hasMoved = false; ///< In the last `run`, other than by polling.

private:
  enum class Wait : std::uint8_t {
    Nothing,
    Poll,
    Barrier,
    Warp,
    Lanes,
    Cluster
  };
  struct Strand {
    std::vector<std::unique_ptr<CallFrame>> frames;
    Mask threads;
    Wait wait = Wait::Nothing;
    Mask awaited; ///< For `Wait::Warp`.
    /// Of what its polls gave in this iteration of a loop, and in the last.
    Word polled = 0, polledBefore = 0;
    std::uint32_t repeats = 0, laps = 0;
  };
  struct Barrier {
    Mask arriving; ///< Lanes of warps that are not all there yet.
    std::uint32_t stayingWarps = 0;
    unsigned warps = 0, expected = 0, votes = 0, voters = 0;
  };
  static constexpr unsigned kBarriers = 16;

  // ThreadBlock.cpp
  std::unique_ptr<CallFrame> takeFrame(std::uint32_t function);
  void dropFrame(Strand &strand);
  void openFrame(Strand &strand, std::uint32_t function, ValueId call,
                 const Mask &mask);
  void runStrand(Strand &strand);
  bool enterBlock(Strand &strand, CallFrame &frame);
  void leaveBlock(Strand &strand, CallFrame &frame);
  void follow(CallFrame &frame, BlockId from, unsigned side, const Mask &mask);
  void leaveFunction(Strand &strand, const Instruction &last, const Mask &mask);
  void callByPointer(Strand &strand, CallFrame &frame, const Step &step);

  // Effects.cpp
  /// False where the strand's threads or frames have changed.
  bool runStep(Strand &strand, CallFrame &frame, const Step &step);
  void load(Strand &strand, CallFrame &frame, const Step &step);
  void store(CallFrame &frame, const Step &step);
  void runExact(Strand &strand, CallFrame &frame, const Step &step);
  void take(CallFrame &frame, const Step &step) const;
  void changeStack(CallFrame &frame, const Step &step);
  Lanes &operand(CallFrame &frame, ValueId id, std::size_t at) const {
    return frame.slots[code.layout.slots[code.data.code[id].operands[at]]];
  }

  // Waiting.cpp
  void suspend(Strand &strand, Mask mask, Wait wait, const Mask &awaited = {});
  Strand &split(Strand &strand, const Mask &mask);
  void joinStrands();
  bool arrive(Strand &strand, CallFrame &frame, const Step &step);
  void countArrivals(Barrier &barrier);
  void collect(CallFrame &frame, const Step &step);
  bool meetInWarp(Strand &strand, CallFrame &frame, const Step &step);
  void completeClusterBarrier();
  bool wakeStrands();
  bool wakeEarliest();

  Worker &worker;
  const Code &code;
  unsigned warps;
  std::deque<ThreadBlock> &cluster;
  std::list<Strand> strands;
  Mask live, atBarrier, atClusterBarrier;
  std::array<Barrier, kBarriers> barriers;
  /// By warp: at its last barrier, how many threads voted true and how many
  /// voted.
  std::array<std::array<unsigned, 2>, kMaxWarps> tallies{};
  Trace trace;
  const Step *lastStep = nullptr;
};

} // namespace gpufeat::emulator
