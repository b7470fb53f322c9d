// The families of PTX's instructions. PtxOperation.cpp says which instruction
// belongs to which.
//
// Each function gives nothing, and emits nothing, for a form that it does not
// cover. It may give fewer values than there are results: the others are then
// made up, at no cost.
#pragma once

#include "models/code/semantics/PtxOperation.h"

namespace gpufeat::meaning {

using Result = std::optional<Values>;
using Function = Result(Builder &b, const PtxOperation &op);

// Numbers.cpp: what integers and floats have in common, and floats.
Function arithmetic, comparison, selection, conversion, move, floatClass,
    copySign;

// Integers.cpp
Function integer, bitField, truthTable, packedIntegers;

// Warps.cpp
Function shuffle, vote, elect, match, reduction;

// Accesses.cpp
Function load, store, atomic, texture, surface, addressSpace, isInSpace;
/// `InShared`, `BypassL1` and `ReadOnly`, as the words have them.
std::uint16_t accessFlags(const Mnemonic &name);

// Copies.cpp
Function asyncCopy;

// Matrices.cpp
Function matrix, matrixRows, tensorMemory;

// Synchronisation.cpp
Function barrier, memoryBarrier, fence, sleep, oneInstruction;

/// The one value as a result.
inline Result just(ValueId value) { return Values{value}; }

/// The type of the first result, or none.
inline Type firstResult(const PtxOperation &op) {
  return op.results.empty() ? Type{} : op.results[0];
}

} // namespace gpufeat::meaning
