// The meaning of PTX operations, shared by inline assembly and by the NVVM
// intrinsics, which are named after them.
#pragma once

#include "plugin/kernels/Builder.h"

#include <llvm/ADT/STLExtras.h>
#include <llvm/ADT/StringRef.h>

#include <optional>

namespace gpufeat {

struct PtxOperation {
  llvm::SmallVector<llvm::StringRef, 8> words; ///< "ld", "global", "f32"
  Values operands;
  llvm::SmallVector<Type, 2> results;

  explicit PtxOperation(llvm::StringRef name) { name.split(words, '.'); }
  bool has(llvm::StringRef word) const {
    return llvm::is_contained(words, word);
  }
  bool is(std::initializer_list<llvm::StringRef> names) const {
    return llvm::is_contained(names, words[0]);
  }
};

/// The type that a word such as "s32" names.
std::optional<Type> ptxType(llvm::StringRef word);

/// Gives one value for each result. An unknown operation costs one instruction.
Values lowerPtxOperation(Builder &builder, const PtxOperation &operation);

/// Loads, stores, atomics, textures, tensor cores and synchronisation. Gives
/// nothing for any other operation, and may give fewer values than results.
std::optional<Values> lowerPtxMemory(Builder &builder,
                                     const PtxOperation &operation);

/// The special register of this name ("tid.x"), where there is one.
std::optional<ValueId> lowerPtxRegister(Builder &builder, llvm::StringRef name);

/// Lowers an asm statement whose operands $0... are its outputs, then its
/// inputs. An output starts as the value in `operands`; gives what they become.
Values lowerInlinePtx(Builder &builder, llvm::StringRef text, Values operands,
                      unsigned outputs);

} // namespace gpufeat
