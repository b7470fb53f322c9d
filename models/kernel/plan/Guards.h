// The conditions on ids and counters that decide which code runs.
//
// A *guard* is a branch, or a choice of a loop's length, whose condition can be
// told from where a thread block stands in the grid, or from which iteration of
// a loop it is. A sample of blocks or iterations would miss rare outcomes, so
// the evaluator first sorts them by what their guards say, and by how long the
// loops in them are.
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
      Lookup,    ///< Read from a constant table, at `operands[0]`.
      Unknowable ///< Such as data.
    };

    Kind kind = Unknowable;
    ValueId value = 0;
    std::vector<std::uint32_t> operands; ///< Earlier nodes.
  };
  /// Code is reached only where this earlier guard can give `side`.
  struct Outer {
    std::uint32_t guard = kNone;
    bool side = false;
  };
  struct Guard {
    std::uint32_t condition = 0; ///< A node.
    ValueId user = 0;            ///< The branch or the select.
    Outer outer;
  };
  /// Of an inner loop, where it changes unevenly: |to - from| / |step|.
  struct Length {
    std::uint32_t from = 0, to = 0, step = kNone; ///< Nodes.
    ValueId limit = 0;
    Outer outer;
    bool onlyBends = false; ///< It is longest at an end of the grid or loop.
  };
  /// A way out of a loop that may be taken before its limit.
  struct Exit {
    std::uint32_t condition = 0; ///< A node.
    bool leavesIf = false;
    Outer outer;
  };

  std::vector<Node> nodes;
  std::vector<Guard> guards;
  std::vector<Length> lengths;
  std::vector<Exit> exits;

  /// Costly code runs, or loops last, in a way that changes unevenly.
  bool isUneven = false;
  /// Sorting cannot tell all of that where it also depends on the thread, on an
  /// inner counter or on memory. These blocks end in such branches.
  std::vector<BlockId> opaqueBranches;
  std::vector<std::uint32_t> opaqueLoops; ///< These have such lengths.

  bool isOpaque() const {
    return !opaqueBranches.empty() || !opaqueLoops.empty();
  }
};

/// Those of each loop, then those of the grid.
std::vector<Guards> findGuards(const Dataflow &data,
                               const std::vector<LoopShape> &loops,
                               const Dependence &dependence);

} // namespace gpufeat
