// The report of a file with OpenACC directives.
#pragma once

#include "models/formats/report/OpenAcc.h"
#include "models/formats/report/Report.h"

#include <functional>

namespace clang {
class CompilerInstance;
class Preprocessor;
} // namespace clang

namespace gpufeat::openacc {

/// Clang gives the second compile its plugins too, and ours must stay out.
bool isAnalysing();

/// Calls `found` when a compile meets a directive or asks for `_OPENACC`, and
/// gives it an `openacc.h` if it has none.
void watch(clang::Preprocessor &preprocessor, std::function<void()> found);

/// Only for a process that may be spoilt. The report's own kernels are mapped
/// as `mapping` says. `warn` gets what could not be read.
Report analyse(const clang::CompilerInstance &compiler,
               offload::Mapping mapping, unsigned architecture,
               const std::function<void(const SourceLocation &,
                                        const std::string &)> &warn);

} // namespace gpufeat::openacc
