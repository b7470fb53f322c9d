// Hooks gpufeat into Clang: after parsing, at the optimiser's end, and when the
// job has finished. No exception leaves a hook.
#include "plugin/driver/HandOver.h"
#include "plugin/driver/Stages.h"
#include "plugin/host/HostOnly.h"
#include "plugin/openacc/Analysis.h"

#include <clang/AST/ASTConsumer.h>
#include <clang/AST/DeclGroup.h>
#include <clang/Frontend/CompilerInstance.h>
#include <clang/Frontend/FrontendPluginRegistry.h>
#include <clang/Lex/Preprocessor.h>
#include <llvm/Passes/PassBuilder.h>
#include <llvm/Support/Signals.h>

namespace gpufeat {
namespace {

void show(const clang::CompilerInstance &compiler, const Message &message) {
  clang::SourceLocation place;
  if (message.location.line)
    if (const auto file =
            compiler.getFileManager().getOptionalFileRef(message.location.file))
      place = compiler.getSourceManager().translateFileLineCol(
          *file, message.location.line, std::max(message.location.column, 1U));
  using Engine = clang::DiagnosticsEngine;
  Engine &engine = compiler.getDiagnostics();
  const unsigned id =
      message.level == Message::Level::Remark
          ? engine.getCustomDiagID(Engine::Remark, "%0 [gpufeat]")
          : engine.getCustomDiagID(message.level == Message::Level::Error
                                       ? Engine::Error
                                       : Engine::Warning,
                                   "gpufeat: %0");
  engine.Report(place, id) << message.text;
}

/// What one compiler job carries from hook to hook.
struct Session {
  clang::CompilerInstance &compiler;
  Options options;
  Job job;
  std::vector<const clang::Decl *> declarations;
  IsolatedResult source;
  std::vector<std::string> deviceCode;
  AwaitMessages hostStages;
  std::optional<HostOnly> hostOnly;
  bool isCuda = compiler.getLangOpts().CUDA, hasDirectives = false;

  /// What Clang's own OpenACC parser refuses, or `gpufeat analyze` meets in
  /// code for another compiler, may still be analysed.
  bool failed() const {
    return compiler.getDiagnostics().hasErrorOccurred() && !hostOnly &&
           (isCuda || !(compiler.getLangOpts().OpenACC || options.reportOnly));
  }

  void warn(const std::string &text) const {
    show(compiler, {.level = Message::Level::Warning, .text = text});
  }

  void guard(llvm::function_ref<void()> hook) const {
    try {
      hook();
    } catch (const std::exception &error) {
      warn(std::string("no report: ") + error.what());
    }
  }

  /// The host's stages need only the AST, and so run beside code generation.
  void parsed(clang::ASTContext &context) {
    if (job.role == Job::Role::DeviceOnly) {
      source = readSource(context, declarations);
    } else if (isCuda) {
      if (hostOnly)
        job.unreadSource = hostOnly->notes();
      hostStages =
          startHostStages(context, declarations, job, options, deviceCode);
    } else if (hasDirectives || options.reportOnly) {
      job = describeJob(compiler, options);
      hostStages = startOpenAccStage(compiler, job, options);
    }
  }

  void finish() {
    if (job.role != Job::Role::Device) {
      std::vector<Message> messages;
      if (hostStages)
        messages = hostStages();
      else if (job.role == Job::Role::DeviceOnly && !failed())
        messages = conclude(job, options, source, deviceCode);
      if (!failed())
        for (const Message &message : messages)
          show(compiler, message);
      else if (hostStages)
        removeReport(job);
    } else if (failed()) {
      // No host job will come for the other architectures' files.
      takeOver(job.unit);
    } else if (!deviceCode.empty()) {
      handOver(job.unit, deviceCode.front());
    }
  }
};

class SourceHook : public clang::ASTConsumer {
public:
  explicit SourceHook(std::shared_ptr<Session> session)
      : session(std::move(session)) {}

  bool HandleTopLevelDecl(clang::DeclGroupRef group) override {
    if (session->isCuda)
      llvm::append_range(session->declarations, group);
    return true;
  }

  bool shouldSkipFunctionBody(clang::Decl *function) override {
    return !session->hostOnly || session->hostOnly->skipsBody(*function);
  }

  void HandleTranslationUnit(clang::ASTContext &context) override {
    if (session->job.role == Job::Role::Device || session->failed())
      return;
    session->guard([&] { session->parsed(context); });
    if (session->options.reportOnly && session->job.role == Job::Role::Host) {
      session->guard([&] { session->finish(); });
      llvm::sys::RunInterruptHandlers();
      std::_Exit(0);
    }
  }

private:
  std::shared_ptr<Session> session;
};

struct DeviceCodeHook : llvm::PassInfoMixin<DeviceCodeHook> {
  std::shared_ptr<Session> session;

  llvm::PreservedAnalyses run(llvm::Module &module,
                              llvm::ModuleAnalysisManager &) const {
    session->guard(
        [&] { session->deviceCode = {readDeviceCode(module, session->job)}; });
    return llvm::PreservedAnalyses::all();
  }
  static bool isRequired() { return true; }
};

/// Clang calls this after code generation, and after errors too. The consumer's
/// destructor would not do: Clang leaks it.
class FinishHook : public clang::PPCallbacks {
public:
  explicit FinishHook(std::shared_ptr<Session> session)
      : session(std::move(session)) {}

  void EndOfMainFile() override {
    session->guard([&] { session->finish(); });
  }

private:
  std::shared_ptr<Session> session;
};

void hookDeviceCode(const std::shared_ptr<Session> &session) {
  clang::CodeGenOptions &codegen = session->compiler.getCodeGenOpts();
  // This gives the IR source lines, and leaves no trace unless IR is the
  // output.
  const auto action = session->compiler.getFrontendOpts().ProgramAction;
  if (action != clang::frontend::EmitBC &&
      action != clang::frontend::EmitLLVM &&
      codegen.getDebugInfo() == llvm::codegenoptions::NoDebugInfo)
    codegen.setDebugInfo(llvm::codegenoptions::LocTrackingOnly);
  codegen.PassBuilderCallbacks.emplace_back(
      [session](llvm::PassBuilder &passes) {
        passes.registerOptimizerLastEPCallback(
            [session](llvm::ModulePassManager &manager, llvm::OptimizationLevel,
                      llvm::ThinOrFullLTOPhase) {
              manager.addPass(DeviceCodeHook{.session = session});
            });
      });
}

/// Until a directive turns up, a plain compile costs only these callbacks.
bool beginPlain(const std::shared_ptr<Session> &session) {
  clang::CompilerInstance &compiler = session->compiler;
  if (!compiler.hasPreprocessor())
    return false;
  openacc::watch(compiler.getPreprocessor(),
                 [session] { session->hasDirectives = true; });
  compiler.getPreprocessor().addPPCallbacks(
      std::make_unique<FinishHook>(session));
  return compiler.getFrontendOpts().ProgramAction !=
         clang::frontend::GeneratePCH;
}

/// Returns whether there is anything to do.
bool begin(const std::shared_ptr<Session> &session) {
  Job &job = session->job = describeJob(session->compiler, session->options);
  if (session->options.forNvcc) {
    session->hostOnly.emplace(session->compiler);
  } else if (job.role == Job::Role::Host) {
    session->deviceCode = takeOver(job.unit);
    if (session->deviceCode.empty() && job.obstacle.empty())
      job.obstacle = "no device code was compiled, as with --cuda-host-only";
  }
  if (!job.obstacle.empty()) {
    if (job.role != Job::Role::Device)
      session->warn("no report: " + job.obstacle);
    return false;
  }
  if (job.role != Job::Role::Host)
    hookDeviceCode(session);
  session->compiler.getPreprocessor().addPPCallbacks(
      std::make_unique<FinishHook>(session));
  return true;
}

class Action : public clang::PluginASTAction {
public:
  ActionType getActionType() override { return AddBeforeMainAction; }

  bool ParseArgs(const clang::CompilerInstance &compiler,
                 const std::vector<std::string> &arguments) override {
    if (openacc::isAnalysing())
      return false;
    try {
      options = parseOptions(arguments);
      return true;
    } catch (const std::exception &error) {
      show(compiler, {.level = Message::Level::Error, .text = error.what()});
      return false;
    }
  }

  std::unique_ptr<clang::ASTConsumer>
  CreateASTConsumer(clang::CompilerInstance &compiler,
                    llvm::StringRef) override {
    const auto session =
        std::make_shared<Session>(Session{compiler, std::move(options)});
    bool active = false;
    session->guard([&] {
      active = session->isCuda ? begin(session) : beginPlain(session);
    });
    if (!active)
      return std::make_unique<clang::ASTConsumer>();
    return std::make_unique<SourceHook>(session);
  }

private:
  Options options;
};

const clang::FrontendPluginRegistry::Add<Action>
    kRegistration("gpufeat", "Predicts how long each GPU kernel takes");

} // namespace
} // namespace gpufeat
