// Calls of functions whose code is not at hand.
#pragma once

#include "models/code/semantics/Builder.h"

#include <optional>

namespace gpufeat {

/// Whether CUDA itself supplies the function, so that no report will.
bool isRuntimeFunction(std::string_view symbol);

/// Lists a callee among those whose time is not counted. `symbol` is empty for
/// a call through a pointer.
void noteUnseenCallee(Program &program, std::string_view symbol);

/// Emits what stands for a call of `symbol`, or through `pointer`, and gives
/// its results. Only a run on real data works them out.
Values lowerUnseenCall(Builder &builder, std::string_view symbol,
                       const Values &operands, const Types &results,
                       std::optional<ValueId> pointer = {});

/// The body of a function that another file may define.
Function standInFunction(Program &program, std::string_view symbol,
                         const Types &results);

} // namespace gpufeat
