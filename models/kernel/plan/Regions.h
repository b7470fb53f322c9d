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
};

/// The first is the kernel's own code outside any loop.
std::vector<Region> findRegions(const MachineCode &code);

/// Corrects the estimates for each function and loop of the program that can be
/// recognised in the machine code. Gives, for each loop, whether it was.
std::vector<bool> matchRegions(const Dataflow &data, const MachineCode &code,
                               Costs &costs);

} // namespace gpufeat
