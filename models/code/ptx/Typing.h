// Finds out which of PTX's untyped bits are floats and which are pointers. The
// evaluator guesses data by its type, and gives each pointer a buffer.
#pragma once

#include "models/formats/program/Program.h"

namespace gpufeat::ptx {

/// Retypes the values that only pass bits on: arguments, loads and phis. An
/// argument that `isPointer` or `isNumber` by its position is taken as such.
void inferTypes(Program &program, const std::vector<bool> &isPointer,
                const std::vector<bool> &isNumber);

} // namespace gpufeat::ptx
