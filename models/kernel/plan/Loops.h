// What lets the evaluator skip a loop's iterations.
#pragma once

#include "models/kernel/plan/Dataflow.h"

namespace gpufeat {

struct LoopShape {
  /// A comparison of values that grow evenly, which must give `stay` for the
  /// loop to go on.
  struct Limit {
    ValueId compare;
    bool stay;
    bool squared = false; ///< It is their square roots that grow evenly.
  };

  std::vector<ValueId> inductions; ///< Phis that grow by a fixed step.
  std::vector<Limit> limits;       ///< In the order of their comparisons.
  /// The comparisons by which a counter starts over at their second operand.
  std::vector<ValueId> restarts;
  std::vector<ValueId> exits; ///< The branches that can leave it.
  bool leavesEarly = false;   ///< It has an exit that is no limit.
  bool varies = false;        ///< Its iterations can take different paths.
  bool counts = false; ///< It reads the clock, or takes tickets from a counter.
  bool waits = false;  ///< It polls the driver's barrier over the grid.

  /// Other phis that reach a branch, and grow by varying amounts.
  std::vector<ValueId> sums;
  /// A phi that is no induction, nor data, sets the length of another loop.
  bool setsLength = false;
  /// Such a phi decides whether another loop runs, as a countdown does.
  bool keepsSchedule = false;
  bool fillsTable = false; ///< It stores values that the slice will load.
};

std::vector<LoopShape> findLoopShapes(const Dataflow &data);

} // namespace gpufeat
