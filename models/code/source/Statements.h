// What a hint needs to know of the source's statements, and optimised code has
// lost. Both functions read the files that the programs name.
#pragma once

#include "models/formats/program/Kernel.h"

namespace gpufeat {

/// Sets `Flag::EarlyExit` on the branches of `if (c) return;` and
/// `if (c) continue;`, which look just like those of `if (!c) { … }`.
void markEarlyExits(std::vector<Kernel> &kernels);

/// For kernels from PTX. Does the same, and gives each loop's backward jump the
/// line of its `for`, `while` or `do` in place of that of its last test.
void markStatements(std::vector<Kernel> &kernels);

} // namespace gpufeat
