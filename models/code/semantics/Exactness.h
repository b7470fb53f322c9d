// Which instructions of PTX need an `Op::Exact`.
#pragma once

#include "models/code/semantics/PtxOperation.h"

namespace gpufeat {

enum class Exactness : std::uint8_t {
  SpelledOut, ///< Its meaning computes it, or it has no effect on any value.
  Pure,       ///< It needs an `Exact`, but only where a result is used.
  Memory      ///< It needs one that touches memory or orders accesses.
};

Exactness exactnessOf(const Builder &builder, const PtxOperation &operation);

} // namespace gpufeat
