// Calls of functions whose code is not at hand.
#pragma once

#include "models/code/semantics/Builder.h"

namespace gpufeat {

/// Whether CUDA itself supplies the function, so that no report will.
bool isRuntimeFunction(std::string_view symbol);

/// Lists a callee among those whose time is not counted. `symbol` is empty for
/// a call through a pointer.
void noteUnseenCallee(Program &program, std::string_view symbol);

/// Emits what stands for such a call, and gives its made-up results.
Values lowerUnseenCall(Builder &builder, const Values &operands,
                       const Types &results);

/// The body of a function that another file may define.
Function standInFunction(Program &program, const Types &results);

} // namespace gpufeat
