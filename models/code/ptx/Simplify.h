// Takes out of a function what only PTX's registers made necessary, so that the
// analyses see the same shapes as in a compiler's own SSA form.
#pragma once

#include "models/formats/program/Program.h"

#include <span>

namespace gpufeat::ptx {

/// `lines`, by instruction, is kept in step. `isDebug` says that ptxas will not
/// optimise.
void simplify(Function &function, std::span<const Variable> variables,
              std::vector<std::uint32_t> &lines, bool isDebug);

} // namespace gpufeat::ptx
