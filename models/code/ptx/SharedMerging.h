// ptxas joins neighbouring accesses to shared memory into wide ones, and a wide
// access meets other bank conflicts than its parts would. This does the same.
#pragma once

#include "models/formats/program/Program.h"

#include <span>

namespace gpufeat::ptx {

/// `zeros` says how many low bits of each value are zero. `lines`, by
/// instruction, is kept in step.
void mergeSharedAccesses(Function &code, std::span<const Variable> variables,
                         std::vector<std::uint32_t> &lines,
                         const std::vector<std::uint8_t> &zeros);

} // namespace gpufeat::ptx
