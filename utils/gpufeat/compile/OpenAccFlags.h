// OpenACC sources, as GCC, NVHPC or Clang is told to compile them.
#pragma once

#include "utils/gpufeat/compile/Flags.h"

namespace gpufeat {

/// Whether it is a C or C++ file with a directive in it or OpenACC among its
/// flags. A C file that the user names counts without either.
bool compilesOpenAcc(const CompileCommand &command);

/// Keeps only what decides how the file reads: its code is never generated.
Translation translateOpenAccFlags(const CompileCommand &command);

} // namespace gpufeat
