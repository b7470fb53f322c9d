// Finds the branches of `if (c) return;` and `if (c) continue;`. Optimised code
// cannot tell them from those of `if (!c) { … }`, but a hint's sense must.
#pragma once

#include "models/formats/program/Kernel.h"

namespace gpufeat {

/// Sets `Flag::EarlyExit`, from the text of the files that the programs name.
void markEarlyExits(std::vector<Kernel> &kernels);

} // namespace gpufeat
