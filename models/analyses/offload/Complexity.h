// A function's work and space as formulas of its sizes.
#pragma once

#include "models/analyses/offload/Polynomial.h"
#include "models/formats/report/OpenAccFunction.h"

namespace gpufeat::offload {

/// Each has only its leading terms.
struct Complexity {
  Polynomial flops, libraryCalls, accesses;
  Polynomial bytes; ///< On the GPU at once.
  Polynomial copiedBytes, launches;
};

Complexity complexityOf(const Function &function);

} // namespace gpufeat::offload
