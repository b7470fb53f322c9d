// Costly code that no sample ran, and that nothing shows to be absent.
#pragma once

#include "models/kernel/execute/Executor.h"

namespace gpufeat {

/// Whether any of these basic blocks that never ran reaches memory through an
/// argument. Without line numbers, that tells the user's code from a library's.
bool touchesBuffers(const Dataflow &data, std::span<const double> warps,
                    BlockId first, BlockId end);

/// The branch in front of each such piece of code, or the select or the limit
/// that may make a loop far longer than in any sample. `warps` is how often
/// each basic block ran. `ofGrid` is what the grid's guards may give in the
/// thread blocks that were left out, if any were.
std::vector<ValueId> findUnreached(const Program &program, const Plan &plan,
                                   const Executor &executor,
                                   std::span<const double> warps,
                                   std::optional<std::uint64_t> ofGrid);

} // namespace gpufeat
