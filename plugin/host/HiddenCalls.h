// The user's functions that run with no call in the user's code: a library's
// templates call constructors, operators and functors, and objects that die
// call destructors.
#pragma once

#include <clang/AST/ASTContext.h>
#include <llvm/ADT/SetVector.h>

#include <unordered_map>

namespace gpufeat::sites {

/// Neither in a system header nor in the namespace of a known library.
bool isUsersOwn(const clang::Decl &declaration);

/// Definitions.
using FunctionSet = llvm::SmallSetVector<const clang::FunctionDecl *, 2>;

struct Destructors {
  FunctionSet all;
  /// Those that `forEachDestructor` does not visit for each of their objects:
  /// of what a container or a smart pointer owns, for one.
  FunctionSet hidden;
};

class HiddenCalls {
public:
  /// What a library's function may call, however deep in the library.
  const FunctionSet &calledBy(const clang::FunctionDecl &function);
  /// What may run when an object of this type dies.
  const Destructors &destructorsOf(clang::QualType type);

private:
  bool dependsOnUser(const clang::Decl *declaration);

  std::unordered_map<const clang::Decl *, FunctionSet> called;
  std::unordered_map<const clang::Type *, Destructors> destructors;
  llvm::DenseMap<const clang::Decl *, bool> dependent;
};

} // namespace gpufeat::sites
