// The real machine code, cut into its functions and loops.
#pragma once

#include "models/kernel/plan/Costs.h"

namespace gpufeat {

/// A function or a loop, without the loops inside it.
struct Region {
  Mix mix;
  Mix words; ///< Like `mix`, but loads and stores count by their width.
  /// For one pass over all of it, as in BlockCost.
  double cycles = 0, rounds = 0, adjacentStores = 0;
  bool isLoop = false, innermost = true;
  /// Its machine instructions in order, but for those of slow paths.
  std::vector<std::uint32_t> members;
  std::vector<float> memberCycles; ///< Each one's part of `cycles`.
  std::uint32_t parent = kNone;    ///< The region that a loop lies in.
  std::uint32_t last = 0;          ///< A loop's backward branch.

  void add(const Region &other, double times) {
    mix.add(other.mix, times);
    words.add(other.words, times);
    cycles += times * other.cycles;
    rounds += times * other.rounds;
  }
};

/// The first is the kernel's own code outside any loop.
std::vector<Region> findRegions(const Program &program);

} // namespace gpufeat
