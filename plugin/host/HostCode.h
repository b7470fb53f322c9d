// A quick syntactic survey of the host code: who calls whom, which functions
// can reach a launch, and which globals each may write.
#pragma once

#include "plugin/host/HiddenCalls.h"

#include <clang/AST/ASTContext.h>
#include <clang/AST/ExprCXX.h>
#include <llvm/ADT/MapVector.h>
#include <llvm/ADT/SetVector.h>

namespace gpufeat::sites {

/// `<<<>>>`, or a call of the cudaLaunchKernel family.
bool isLaunch(const clang::Stmt &statement);

/// What plugin/openacc puts a call of in place of each directive.
constexpr llvm::StringLiteral kDirectiveMarker = "__gpufeat_directive";
bool isDirective(const clang::Stmt &statement);

/// Visits a statement and all below it, but not the bodies of lambdas.
void forEachStatement(const clang::Stmt *root,
                      llvm::function_ref<void(const clang::Stmt &)> visit);

/// What an expression names, constructs or, as a lambda, defines.
const clang::Decl *mentioned(const clang::Stmt &statement);

/// Its body and, of a constructor, the initialisers.
llvm::SmallVector<const clang::Stmt *>
partsOf(const clang::FunctionDecl &function);

/// Visits each mention of a variable that does more than read its value.
void forEachWrittenVariable(
    const clang::Stmt *root,
    llvm::function_ref<void(const clang::VarDecl &)> visit);

/// The variables that stand alone before `=`, `+=` or `++`.
llvm::SmallVector<const clang::VarDecl *>
assignedVariables(const clang::Stmt *root);

/// `stderr`, `std::cerr` or `perror`.
bool namesErrorStream(const clang::Stmt &statement);
/// `printf`, `puts` or `std::cout`.
bool namesOutputStream(const clang::Stmt &statement);

constexpr std::int64_t kMostDestroyedElements = 16;

/// Visits the definitions of the destructors that the user's code runs for an
/// object, in their order, each with the offset of its part.
void forEachDestructor(
    const clang::ASTContext &context, clang::QualType type,
    llvm::function_ref<void(const clang::CXXDestructorDecl &, std::int64_t)>
        visit);

/// The definition if there is one, else the first declaration.
const clang::FunctionDecl *identityOf(const clang::FunctionDecl &function);

struct HostFunction {
  llvm::SmallVector<const clang::CallExpr *, 0> launches;
  llvm::SmallVector<const clang::FunctionDecl *> callees, callers;
  llvm::SmallVector<const clang::VarDecl *, 0> writtenGlobals;
  bool reachesLaunch = false, callsIndirectly = false;
  /// These count as launches. The last is a kernel that is not just launched.
  bool holdsDirective = false, callsLibrary = false, namesKernel = false;
  bool addressTaken = false; ///< Or is a lambda, or is virtual.
};

/// Functions are known by their definitions, variables by their canonical
/// declarations. Launches inside Thrust, CUB and system headers are not seen.
class HostCode {
public:
  explicit HostCode(clang::ASTContext &context);

  llvm::MapVector<const clang::FunctionDecl *, HostFunction> functions;
  llvm::SetVector<const clang::VarDecl *> globals, writtenGlobals;
  const clang::FunctionDecl *main = nullptr;
  /// The globals whose initialisers write others, or launch. In source order.
  llvm::SmallVector<const clang::VarDecl *> activeInitialisers;
  bool setsMathMode = false; ///< Of cuBLAS, which may then use tensor cores.
  bool movesData = false;    ///< With any cudaMemcpy or cudaMemset.
  bool pinsMemory = false, managesMemory = false;
  /// The variables outside functions that the file defines.
  llvm::SmallVector<const clang::VarDecl *> definedGlobals;
  /// The user's functions that it names and does not define.
  FunctionSet imports;
  /// The functions and kernels whose address is taken, by `identityOf`.
  FunctionSet pointedTo;
  mutable HiddenCalls hidden;

  /// Whether the file may raise the kernel's limit on dynamic shared memory.
  bool optsIn(const clang::FunctionDecl &kernel) const {
    return optedIn.contains(nullptr) ||
           optedIn.contains(kernel.getCanonicalDecl());
  }

  /// Counts a call through a pointer as one that may launch.
  bool mayLaunch(const clang::FunctionDecl *function) const;
  bool mayLaunch(const clang::Stmt *statement) const;
  llvm::SetVector<const clang::VarDecl *>
  globalsWrittenBy(const clang::FunctionDecl *function) const;

  /// Whether a kernel plainly does nothing with a pointer but read through it.
  bool onlyReadsThrough(const clang::FunctionDecl &kernel,
                        unsigned parameter) const;

private:
  void collect(const clang::DeclContext &scope);
  void collect(const clang::VarDecl &global);
  void add(const clang::FunctionDecl *function);
  void survey(const clang::FunctionDecl &function);
  void noteImport(const clang::Decl *declaration);
  void noteSettings(const clang::CallExpr &call);
  bool isActive(const clang::VarDecl &global) const;
  void spread(bool HostFunction::*property);

  const clang::SourceManager &sources;
  /// Holds null where the kernel is not plain to see.
  llvm::DenseSet<const clang::FunctionDecl *> optedIn;
  mutable llvm::DenseMap<const clang::FunctionDecl *, llvm::SmallVector<int>>
      otherUses;
};

} // namespace gpufeat::sites
