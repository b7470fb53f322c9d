// From NVVM's intrinsics to the instructions of PTX that they stand for.
#pragma once

#include "models/code/semantics/PtxOperation.h"

namespace gpufeat {

/// The fields are as in `PtxOperation`, but empty `widths` are all 1.
struct WrittenInstruction {
  std::string name;
  Values operands;
  std::vector<unsigned> widths;
};

/// It covers those that need an `Op::Exact` and that CUDA's headers use. Any
/// other keeps its full name, which is that of no instruction.
WrittenInstruction instructionOf(Builder &builder,
                                 const PtxOperation &intrinsic);

} // namespace gpufeat
