// The conditions on ids and counters that decide which code runs.
//
// A *guard* is a branch, or a choice of a loop's length, whose condition can be
// told from where a thread block stands in the grid, or from which iteration of
// a loop it is. A sample of blocks or iterations would miss rare outcomes, so
// the evaluator first sorts them by what their guards say.
#pragma once

#include "models/kernel/plan/Dependence.h"

namespace gpufeat {

/// The guards of the grid, or of one loop.
struct Guards {
  /// A value that a condition is made from.
  struct Node {
    enum Kind : std::uint8_t {
      Fixed,     ///< It does not change over the grid or the loop.
      Moving,    ///< A block's id, or one of the loop's inductions.
      Computed,  ///< From `operands`.
      Unknowable ///< Such as data.
    };

    Kind kind = Unknowable;
    ValueId value = 0;
    std::vector<std::uint32_t> operands; ///< Earlier nodes.
  };
  struct Guard {
    std::uint32_t condition = 0; ///< A node.
    BlockId block = 0;
    bool isBranch = true;
    /// It is reached only where this earlier guard can give `outerSide`.
    std::uint32_t outer = kNone;
    bool outerSide = false;
  };

  std::vector<Node> nodes;
  std::vector<Guard> guards;
};

/// Those of each loop, then those of the grid.
std::vector<Guards> findGuards(const Dataflow &data,
                               const std::vector<LoopShape> &loops,
                               const Dependence &dependence);

} // namespace gpufeat
