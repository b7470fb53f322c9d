// Estimates how long a lone warp takes over each block.
#pragma once

#include "models/kernel/plan/Selection.h"

namespace gpufeat {

/// Fills in `cycles` and `rounds`.
void scheduleBlocks(const Dataflow &data, const std::vector<Selected> &selected,
                    Costs &costs);

} // namespace gpufeat
