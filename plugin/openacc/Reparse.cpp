// A second compiler in the same process, on a copy of the first one's options.
// It tries again without whatever directive made it fail.
#include "plugin/openacc/Reparse.h"

#include "models/base/Error.h"
#include "plugin/host/HostCode.h"

#include <clang/AST/GlobalDecl.h>
#include <clang/CodeGen/ModuleBuilder.h>
#include <clang/Frontend/CompilerInstance.h>
#include <clang/Frontend/FrontendAction.h>
#include <clang/Frontend/MultiplexConsumer.h>
#include <clang/Lex/Preprocessor.h>
#include <clang/Lex/PreprocessorOptions.h>
#include <llvm/IR/Module.h>
#include <llvm/Support/Path.h>

#include <dlfcn.h>

namespace gpufeat::openacc {
namespace {

using llvm::dyn_cast;

/// Two for a directive, two for one that it hid, and one without `_OPENACC`.
constexpr unsigned kMaxAttempts = 6;
/// OpenACC 2.6, which GCC implements.
constexpr const char *kVersionMacro = "_OPENACC=201711";

struct Failure {
  SourceLocation location;
  std::string text;
};

class FailureCollector : public clang::DiagnosticConsumer {
public:
  void HandleDiagnostic(clang::DiagnosticsEngine::Level level,
                        const clang::Diagnostic &diagnostic) override {
    if (level < clang::DiagnosticsEngine::Error)
      return;
    llvm::SmallString<128> text;
    diagnostic.FormatDiagnostic(text);
    Failure &failure = failures.emplace_back(Failure{{}, text.str().str()});
    if (!diagnostic.hasSourceManager())
      return;
    const clang::SourceManager &sources = diagnostic.getSourceManager();
    if (const clang::PresumedLoc place = sources.getPresumedLoc(
            sources.getExpansionLoc(diagnostic.getLocation()));
        place.isValid())
      failure.location = {place.getFilename(), place.getLine()};
  }

  std::vector<Failure> failures;
};

struct Attempt {
  llvm::function_ref<void(MarkedUnit &)> use;
  Rejections rejections;
  std::map<SourceLocation, std::string> reasons;
  Directives directives;
  bool used = false;
  std::exception_ptr thrown; ///< No exception may pass through Clang.
};

clang::GlobalDecl globalOf(const clang::FunctionDecl *function) {
  if (const auto *constructor = dyn_cast<clang::CXXConstructorDecl>(function))
    return {constructor, clang::Ctor_Base};
  if (const auto *destructor = dyn_cast<clang::CXXDestructorDecl>(function))
    return {destructor, clang::Dtor_Base};
  return {function};
}

class Consumer : public clang::MultiplexConsumer {
public:
  Consumer(clang::CodeGenerator *generator, Attempt &attempt)
      : MultiplexConsumer(std::unique_ptr<ASTConsumer>(generator)),
        generator(*generator), attempt(attempt) {}

  void HandleTranslationUnit(clang::ASTContext &context) override try {
    if (context.getDiagnostics().hasErrorOccurred())
      return;
    const sites::HostCode code(context);
    // Asking for an address has code made for what nothing calls.
    for (const auto &[function, about] : code.functions)
      if (about.holdsDirective)
        generator.GetAddrOfGlobal(globalOf(function), false);
    MultiplexConsumer::HandleTranslationUnit(context);
    if (!generator.GetModule())
      return;
    MarkedUnit unit{context, code, attempt.directives, *generator.GetModule()};
    unit.rejected = attempt.reasons;
    for (const auto &[function, about] : code.functions)
      if (about.holdsDirective)
        unit.functions.emplace_back(
            function, unit.module.getFunction(
                          generator.GetMangledName(globalOf(function))));
    attempt.used = true;
    attempt.use(unit);
  } catch (...) {
    attempt.thrown = std::current_exception();
  }

private:
  clang::CodeGenerator &generator;
  Attempt &attempt;
};

class Action : public clang::ASTFrontendAction {
public:
  explicit Action(Attempt &attempt) : attempt(attempt) {}

  std::unique_ptr<clang::ASTConsumer>
  CreateASTConsumer(clang::CompilerInstance &compiler,
                    llvm::StringRef file) override {
    return std::make_unique<Consumer>(
        clang::CreateLLVMCodeGen(compiler, file, context).release(), attempt);
  }

  void ExecuteAction() override {
    markDirectives(getCompilerInstance(), attempt.rejections,
                   attempt.directives);
    supplyHeader(getCompilerInstance().getPreprocessor());
    ASTFrontendAction::ExecuteAction();
  }

private:
  Attempt &attempt;
  llvm::LLVMContext context;
};

std::shared_ptr<clang::CompilerInvocation>
invocationLike(const clang::CompilerInstance &compiler, bool defineVersion) {
  auto copy = std::make_shared<clang::CompilerInvocation>(
      const_cast<clang::CompilerInstance &>(compiler).getInvocation());
  copy->getDependencyOutputOpts() = {};
  clang::DiagnosticOptions &diagnostics = copy->getDiagnosticOpts();
  diagnostics.IgnoreWarnings = true;
  diagnostics.ErrorLimit = 0;
  diagnostics.VerifyDiagnostics = diagnostics.ShowCarets = false;
  diagnostics.DiagnosticSerializationFile = diagnostics.DiagnosticLogFile = "";

  clang::FrontendOptions &frontend = copy->getFrontendOpts();
  frontend.AddPluginActions.clear();
  frontend.OutputFile = frontend.StatsFile = frontend.TimeTracePath = "";
  // Standard input cannot be read twice.
  const clang::SourceManager &sources = compiler.getSourceManager();
  if (clang::FrontendInputFile &input = frontend.Inputs.front();
      input.getFile() == "-")
    input = {sources.getBufferOrFake(sources.getMainFileID()), input.getKind()};

  clang::LangOptions &language = copy->getLangOpts();
  language.OpenACC = language.MathErrno = false;
  language.Sanitize.clear();
  language.setDefaultFPContractMode(clang::LangOptions::FPM_Fast);
  copy->getPreprocessorOpts().DisablePCHOrModuleValidation =
      clang::DisableValidationForModuleKind::All;
  if (defineVersion)
    copy->getPreprocessorOpts().addMacroDef(kVersionMacro);
  else
    copy->getPreprocessorOpts().addMacroUndef("_OPENACC");

  clang::CodeGenOptions &codegen = copy->getCodeGenOpts() = {};
  codegen.OptimizationLevel = 3;
  codegen.setInlining(clang::CodeGenOptions::NormalInlining);
  codegen.setDebugInfo(llvm::codegenoptions::LocTrackingOnly);
  codegen.EmitDeclMetadata = codegen.DisableLifetimeMarkers = true;
  codegen.MainFileName = compiler.getCodeGenOpts().MainFileName;
  return copy;
}

/// Says whether any failure lies in a directive.
bool blameDirectives(Attempt &attempt, const std::vector<Failure> &failures) {
  std::map<SourceLocation, std::string> blamed;
  for (const Failure &failure : failures)
    for (const Directive &directive : attempt.directives)
      if (const SourceLocation &start = directive.source.location;
          start.file == failure.location.file &&
          failure.location.line - start.line <=
              llvm::count(directive.source.text, '\n'))
        blamed.emplace(start, failure.text);
  for (const auto &[location, reason] : blamed)
    ++attempt.rejections[location];
  attempt.reasons.insert(blamed.begin(), blamed.end());
  return !blamed.empty();
}

class HeaderSupplier : public clang::PPCallbacks {
public:
  explicit HeaderSupplier(clang::Preprocessor &preprocessor)
      : preprocessor(preprocessor) {}

  /// A search path would also answer `__has_include`, and so change a build
  /// that works.
  bool FileNotFound(llvm::StringRef name) override {
    Dl_info plugin;
    if (name != "openacc.h" ||
        !dladdr(reinterpret_cast<void *>(&supplyHeader), &plugin))
      return false;
    const auto file = preprocessor.getFileManager().getOptionalFileRef(
        llvm::sys::path::parent_path(plugin.dli_fname).str() +
        "/gpufeat/openacc/openacc.h");
    return file && !preprocessor.EnterSourceFile(
                       preprocessor.getSourceManager().createFileID(
                           *file, here(), clang::SrcMgr::C_System),
                       nullptr, here());
  }

private:
  clang::SourceLocation here() const {
    return static_cast<clang::Lexer *>(preprocessor.getCurrentFileLexer())
        ->getSourceLocation();
  }

  clang::Preprocessor &preprocessor;
};

} // namespace

void supplyHeader(clang::Preprocessor &preprocessor) {
  preprocessor.addPPCallbacks(std::make_unique<HeaderSupplier>(preprocessor));
}

void reparse(const clang::CompilerInstance &compiler,
             llvm::function_ref<void(MarkedUnit &)> use) {
  Attempt attempt{use};
  bool defineVersion = true;
  for (unsigned number = 1;; ++number) {
    FailureCollector collector;
    Action action(attempt);
    clang::CompilerInstance second(invocationLike(compiler, defineVersion));
    second.setVirtualFileSystem(compiler.getVirtualFileSystemPtr());
    second.createDiagnostics(&collector, /*ShouldOwnClient=*/false);
    attempt.directives.clear();
    second.ExecuteAction(action);
    if (attempt.thrown)
      std::rethrow_exception(attempt.thrown);
    if (attempt.used)
      return;
    // Code behind `#ifdef _OPENACC` may need the headers of one compiler.
    if (number < kMaxAttempts &&
        (blameDirectives(attempt, collector.failures) ||
         std::exchange(defineVersion, false)))
      continue;
    if (collector.failures.empty())
      throw Error("Clang could not read the file a second time");
    const auto &[location, text] = collector.failures.front();
    throw Error("{}:{}: {}", location.file, location.line, text);
  }
}

} // namespace gpufeat::openacc
