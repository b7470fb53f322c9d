#include "plugin/host/HostOnly.h"

#include <clang/AST/Attr.h>
#include <clang/Basic/SourceManager.h>
#include <clang/Frontend/ChainedDiagnosticConsumer.h>
#include <clang/Frontend/CompilerInstance.h>

#include <fmt/format.h>
#include <llvm/Support/Path.h>

namespace gpufeat {

using namespace clang;

class HostOnly::ErrorLog : public DiagnosticConsumer {
public:
  void HandleDiagnostic(DiagnosticsEngine::Level level,
                        const Diagnostic &diagnostic) override {
    llvm::SmallString<128> text;
    if (level < DiagnosticsEngine::Error)
      return;
    diagnostic.FormatDiagnostic(text);
    errors.emplace_back(diagnostic.getLocation(), text);
  }

  std::vector<std::pair<clang::SourceLocation, std::string>> errors;
};

HostOnly::HostOnly(CompilerInstance &compiler) : compiler(compiler) {
  compiler.getFrontendOpts().SkipFunctionBodies = true;
  auto owned = std::make_unique<ErrorLog>();
  log = owned.get();
  DiagnosticsEngine &engine = compiler.getDiagnostics();
  engine.setClient(
      new ChainedDiagnosticConsumer(engine.takeClient(), std::move(owned)));
}

/// A kernel's body shows which buffers it leaves as the host filled them.
bool HostOnly::skipsBody(const Decl &function) {
  const FunctionDecl *declared = function.getAsFunction();
  if (!declared || declared->hasAttr<CUDAHostAttr>())
    return false;
  if (declared->hasAttr<CUDAGlobalAttr>())
    deviceFunctions.push_back(declared);
  return declared->hasAttr<CUDADeviceAttr>() &&
         !declared->hasAttr<CUDAGlobalAttr>();
}

std::vector<std::string> HostOnly::notes() const {
  const SourceManager &sources = compiler.getSourceManager();
  for (const auto &[location, text] : log->errors) {
    if (location.isInvalid())
      continue;
    const clang::SourceLocation at = sources.getExpansionLoc(location);
    if (llvm::any_of(deviceFunctions, [&](const Decl *function) {
          const CharSourceRange range =
              sources.getExpansionRange(function->getSourceRange());
          return range.isValid() &&
                 sources.isPointWithin(at, range.getBegin(), range.getEnd());
        }))
      continue;
    const PresumedLoc place = sources.getPresumedLoc(at);
    return {fmt::format(
        "launch sites may be missing or wrong, since Clang cannot read {}:{} "
        "({:.120})",
        llvm::sys::path::filename(place.getFilename()).str(), place.getLine(),
        text)};
  }
  return {};
}

} // namespace gpufeat
