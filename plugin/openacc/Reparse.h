// Compiles the file once more, in silence, with markers for its directives.
#pragma once

#include "plugin/openacc/Markers.h"

#include <llvm/ADT/STLFunctionalExtras.h>

namespace clang {
class ASTContext;
class CompilerInstance;
class FunctionDecl;
class Preprocessor;
} // namespace clang
namespace llvm {
class Function;
class Module;
} // namespace llvm
namespace gpufeat::sites {
class HostCode;
} // namespace gpufeat::sites

namespace gpufeat::openacc {

struct MarkedUnit {
  clang::ASTContext &context;
  const sites::HostCode &code;
  const Directives &directives;
  llvm::Module &module; ///< Not optimised.
  /// Those that hold a directive, with their code.
  std::vector<std::pair<const clang::FunctionDecl *, llvm::Function *>>
      functions;
  /// Directives that lost their detail, each with Clang's reason.
  std::map<SourceLocation, std::string> rejected;
};

/// Calls `use` once. Throws where Clang rejects more than directives.
void reparse(const clang::CompilerInstance &compiler,
             llvm::function_ref<void(MarkedUnit &)> use);

/// Serves an `#include <openacc.h>` that would fail with the bundled header.
void supplyHeader(clang::Preprocessor &preprocessor);

} // namespace gpufeat::openacc
