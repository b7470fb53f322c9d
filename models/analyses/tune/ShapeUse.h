// What a kernel's code makes of its block's shape, whatever the launch.
#pragma once

#include "models/kernel/plan/Plan.h"

namespace gpufeat {

struct ShapeUse {
  struct Axis {
    /// It reads both threadIdx and blockDim. Otherwise its code fixes the size.
    bool free = false;
    /// blockIdx is scaled by blockDim, so the grid must follow the block.
    bool tiles = false;
    /// Threads know no more than blockIdx * blockDim + threadIdx.
    bool byPosition = false;
    bool readsGrid = false;
    /// Loops that step by the grid's threads do all that differs by thread.
    bool strides = false;
    /// It writes more than what each turn of those loops makes of its element.
    bool sumsUp = false;
  };

  std::array<Axis, 3> axes;
  bool cooperates = false; ///< Through shared memory, barriers or shuffles.
  bool addsReals = false;  ///< Another order may then round otherwise.
  /// A counter or a vote says where in shared memory a thread writes, so data
  /// decide how much of an array is needed.
  bool queues = false;
  std::string obstacle; ///< Why no other shape can be judged; mostly empty.

  ShapeUse(const Program &program, const Plan &plan);

  /// Whether a value is computed from `first`, or its sibling along `axis`.
  bool reads(ValueId id, SpecialRegister first, unsigned axis) const {
    return (registers[id] >> (static_cast<unsigned>(first) + axis) & 1) != 0;
  }

private:
  void findStrides(const Plan &plan, unsigned axis);

  std::vector<std::uint32_t> registers; ///< By value, one bit for each.
};

} // namespace gpufeat
