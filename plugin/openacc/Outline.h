// Copies a compute construct's code into a function of its own, whose
// parameters are the values that it takes from the host.
#pragma once

#include "plugin/host/Layouts.h"
#include "plugin/openacc/Kernels.h"

#include <llvm/IR/ValueMap.h>

namespace llvm {
class AllocaInst;
class BasicBlock;
class DominatorTree;
class LoadInst;
} // namespace llvm

namespace gpufeat::openacc {

/// A pointer parameter with this attribute is an array of the source.
constexpr llvm::StringLiteral kDeclaredArray = "gpufeat-array";

class Outliner {
public:
  explicit Outliner(MarkedUnit &unit);

  /// Each variable of the host becomes a global, which stands for its address.
  llvm::Function *outline(const clang::FunctionDecl &function,
                          const Construct &construct, llvm::BasicBlock &body,
                          const llvm::DominatorTree &dominators,
                          RegionKernels &region);

  /// Once callees are inlined: replaces the function by one that takes, as
  /// parameters, all that it read from those globals.
  llvm::Function *addParameters(llvm::Function &outlined,
                                RegionKernels &region);

private:
  class Copier;

  /// The address of host memory.
  struct Place {
    Input input;
    clang::QualType object; ///< Null for an array's elements.
    bool isReference = false, isRestricted = false;
  };
  using Scalars = std::vector<std::pair<llvm::LoadInst *, Input>>;

  llvm::GlobalVariable *addPlace(Place place);
  Place placeOf(const clang::VarDecl *variable) const;
  llvm::Value *follow(llvm::GlobalVariable &base, const sites::Field &field);
  bool promoteLoads(llvm::Function &outlined, Scalars &scalars);

  MarkedUnit &unit;
  sites::Layouts layouts;
  llvm::ValueMap<const llvm::Value *, Place> places;
  std::map<std::pair<const llvm::Value *, std::int64_t>, llvm::Value *>
      followed;
};

/// The last act of a kernel: one thread hands `value` to the host.
void storeResult(llvm::Value &value, llvm::Instruction &before, bool adding);

} // namespace gpufeat::openacc
