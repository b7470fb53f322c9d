// What the functions of the maths library cost, on either side.
#pragma once

#include "models/formats/report/HostOperations.h"

#include <llvm/ADT/StringRef.h>

namespace llvm {
class Function;
} // namespace llvm

namespace gpufeat::openacc {

/// Nothing for another name. `wide` is for a result in double precision.
offload::Operations operationsOfCall(llvm::StringRef name, bool wide);

/// Of a function or an operator, such as "*", of complex numbers.
offload::Operations operationsOfComplex(llvm::StringRef name);

/// Replaces each such call by arithmetic of its cost on a GPU.
void expandLibraryCalls(llvm::Function &function);

} // namespace gpufeat::openacc
