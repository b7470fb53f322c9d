// Loops that repeat an atomic until it succeeds.
#pragma once

#include "models/kernel/plan/Loops.h"

namespace gpufeat {

/// Each success makes every other attempt on its address fail, so that the
/// successes on one address come one after another.
struct Retry {
  ValueId atomic;
  std::uint32_t
      loop; ///< kNone for a first attempt or a ticket, which precede the loop.
  bool
      isLock; ///< Otherwise it computes a new value from the one that it found.
};

std::vector<Retry> findRetries(const Dataflow &data,
                               const std::vector<LoopShape> &loops);

} // namespace gpufeat
