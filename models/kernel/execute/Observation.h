// Keeps what a launch did on its real data, so that it can be explained later.
#pragma once

#include "models/kernel/execute/Execution.h"

namespace gpufeat {

std::string saveObservation(const Execution &execution, const Plan &plan,
                            const Launch &launch);

/// Empty for one of other code, another grid or another block. Throws for one
/// that is damaged.
std::optional<Execution>
loadObservation(std::string_view bytes, const Plan &plan, const Launch &launch);

} // namespace gpufeat
