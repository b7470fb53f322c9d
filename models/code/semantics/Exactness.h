// Which instructions of PTX need an `Op::Exact`, and what it holds.
#pragma once

#include "models/code/semantics/PtxOperation.h"

namespace gpufeat {

enum class Exactness : std::uint8_t {
  SpelledOut, ///< Its meaning computes it, or it has no effect on any value.
  Pure,       ///< It needs an `Exact`, but only where a result is used.
  Memory      ///< It needs one that touches memory or orders accesses.
};

Exactness exactnessOf(const Builder &builder, const PtxOperation &operation);

struct ExactCall {
  std::string name;
  Values operands;
  std::vector<unsigned> widths;
};

/// An intrinsic gets the name and the order of operands that its instruction
/// has. One whose instruction is not known keeps a name that nothing decodes.
ExactCall exactCallOf(Builder &builder, const PtxOperation &operation);

} // namespace gpufeat
