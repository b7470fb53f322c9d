// Copies between host and GPU, which are followed as if they were launches.
#pragma once

#include "models/formats/report/Report.h"

namespace clang {
class CallExpr;
}

namespace gpufeat {
namespace sites {

class Interpreter;
struct Call;

/// Does nothing for any other call.
void recordCopy(Interpreter &in, const clang::CallExpr &expression,
                const Call &call);

} // namespace sites

/// Moves the sites that are copies from `sites` to `copies`.
void separateCopies(Report &report);

} // namespace gpufeat
