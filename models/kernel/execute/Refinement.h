// Decides whether a launch is sampled again, more densely.
#pragma once

#include "models/kernel/execute/Execution.h"
#include "models/kernel/execute/GridSample.h"

namespace gpufeat {

/// Sets `loopError` and `unevenLoop`.
void findLoopError(const GridSample &sample, Execution &execution);

/// For `Execution::unboundedLoop`.
std::uint32_t findUnboundedLoop(const Plan &plan, const GridSample &sample,
                                const Execution &execution);

/// The effort for another run, if this one leaves doubts that more samples
/// could settle, and has left room for them.
std::optional<Effort> refinedEffort(const Plan &plan, const Executor &executor,
                                    const Execution &execution, Effort effort);

} // namespace gpufeat
