// Finds the program's loops and functions in the real machine code, and
// corrects the estimates of their costs by it.
#pragma once

#include "models/kernel/plan/Regions.h"
#include "models/kernel/plan/Selection.h"

namespace gpufeat {

/// A loop or a function of the program, without the loops inside it.
struct Part {
  Region estimate;
  std::vector<BlockId> blocks;
  bool mayUnroll = false;
  std::vector<std::size_t> children; ///< Its innermost loops.
};

/// Each loop, then each function.
std::vector<Part> findParts(const Dataflow &data, const Costs &costs);

/// The machine code of a part.
struct Match {
  const Region *real = nullptr;
  /// Of all that `real` holds for one pass: the part, and copies of its loops.
  Region estimate;
  double unroll = 1; ///< How many passes it holds.
};

void correctCosts(const Part &part, const Match &match, Costs &costs);

/// By `Program::machineOrigins`.
void matchByOrigins(const Dataflow &data, const Program &program,
                    const std::vector<Selected> &selected,
                    const std::vector<Part> &parts,
                    const std::vector<Region> &regions, Costs &costs);

/// By what the code does, where its origins are not known.
void matchByResemblance(const Dataflow &data, const std::vector<Part> &parts,
                        const std::vector<Region> &regions, Costs &costs);

} // namespace gpufeat
