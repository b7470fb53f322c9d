// How values change from block to block of the grid, or from one iteration of a
// loop to the next. A few samples give the mean of what changes evenly, as the
// rows of a triangle do. They tell little about a hash, a table or a quotient.
#pragma once

#include "models/kernel/plan/Dependence.h"

#include <map>

namespace gpufeat {

struct Trend {
  bool moves = false;  ///< It changes at all.
  bool bends = false;  ///< A maximum can hold it flat, and then let it rise.
  bool uneven = false; ///< It changes otherwise than along straight lines.
  bool isRemainder = false; ///< Its lowest few bits, such as unrolling leaves.
  bool inner = false;       ///< It also changes within a block or an iteration.

  Trend operator|(const Trend &other) const {
    return {moves || other.moves, bends || other.bends, uneven || other.uneven,
            false, inner || other.inner};
  }
};

class Trends {
public:
  /// `loop` is kNone for the grid.
  Trends(const Dataflow &data, const std::vector<LoopShape> &loops,
         const Dependence &dependence, std::uint32_t loop)
      : data(data), loops(loops), dependence(dependence), loop(loop) {}

  Trend of(ValueId id, unsigned depth = 0);

private:
  Trend ofHeaderPhi(ValueId id, unsigned depth);
  Trend ofComputed(ValueId id, unsigned depth);

  const Dataflow &data;
  const std::vector<LoopShape> &loops;
  const Dependence &dependence;
  std::uint32_t loop;
  std::map<ValueId, Trend> known;
};

/// What is added to an induction in each iteration; kNone if that is not plain.
ValueId stepOf(const Dataflow &data, ValueId induction);

bool isBlockId(const Instruction &each);

} // namespace gpufeat
