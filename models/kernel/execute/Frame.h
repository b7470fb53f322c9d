// The values of one call of a function, for every thread of a block, and the
// basic blocks that threads are waiting to run.
//
// Threads always run the earliest basic block that any has reached, so they
// meet again wherever their paths join.
#pragma once

#include "models/formats/launch/Launch.h"
#include "models/kernel/execute/Lanes.h"
#include "models/kernel/plan/Steps.h"

namespace gpufeat {

struct Frame {
  std::vector<WarpWords> storage;
  std::vector<Lanes> slots;
  std::vector<Mask> waiting; ///< By basic block, from the function's entry.
  std::uint32_t function = kNone;
  BlockId entry = 0;
  ValueId call = kNone;  ///< That opened it.
  bool returned = false; ///< Some threads have.

  static std::size_t bytesFor(const Steps::Frame &layout, unsigned warps) {
    return (std::size_t{layout.wide} * (warps - 1) + layout.slots) *
           sizeof(WarpWords);
  }
  void layOut(const Dataflow &data, const Steps &steps, std::uint32_t callee,
              unsigned warps);
  Mask &pending(BlockId block) { return waiting[block - entry]; }
  /// Gives the threads of `mask` the function's results, in `caller`.
  void giveResults(const Dataflow &data, const Steps &steps,
                   const Instruction &last, const Mask &mask, Frame &caller,
                   unsigned warps);
};

/// Where the threads of a block are in their launch.
class ThreadPlaces {
public:
  ThreadPlaces(const Kernel &kernel, const Launch &launch);

  /// For all but the clock.
  void read(SpecialRegister name, const Dim3 &blockId, Lanes &result) const;

  const Launch &launch;
  Dim3 cluster;
  unsigned warps;
  Mask all;

private:
  std::array<std::vector<Word>, 3> ids;
};

} // namespace gpufeat
