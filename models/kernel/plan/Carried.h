// What a loop leaves behind for the slice to use later, and so must not be
// lost when its iterations are skipped.
#pragma once

#include "models/kernel/plan/Dependence.h"

namespace gpufeat {

/// Fills in each loop's `sums`, `setsLength` and `fillsTable`.
void findCarriedValues(const Dataflow &data, const Dependence &dependence,
                       std::vector<LoopShape> &loops);

} // namespace gpufeat
