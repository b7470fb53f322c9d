// Finds the loops and branches that the user's hints name by their lines.
#pragma once

#include "models/kernel/execute/Executor.h"

namespace gpufeat {

void applyLineHints(const Program &program, const Plan &plan,
                    const Hints &hints, Executor &executor);

} // namespace gpufeat
