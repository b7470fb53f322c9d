// What each stage does, and what is left of it after a crash.
#include "plugin/driver/Stages.h"

#include "models/base/Demangle.h"
#include "models/base/Error.h"
#include "models/base/Files.h"
#include "models/base/Text.h"
#include "models/code/binary/Cubin.h"
#include "models/code/binary/DeviceCode.h"
#include "models/code/source/JoinSource.h"
#include "models/code/source/Statements.h"
#include "models/launches/input/Completion.h"
#include "plugin/driver/OffloadRemarks.h"
#include "plugin/host/FindLaunchSites.h"
#include "plugin/host/SourceNames.h"
#include "plugin/kernels/LowerKernels.h"
#include "plugin/openacc/Analysis.h"

#include <llvm/IR/LLVMRemarkStreamer.h>
#include <llvm/IR/Module.h>
#include <llvm/Support/ErrorHandling.h>

#include <algorithm>
#include <unistd.h>

namespace gpufeat {
namespace {

/// Far beyond any stage's need: only a runaway analysis gets here.
constexpr unsigned kMaxStageSeconds = 120;
constexpr std::uint64_t kMaxGpuBinaryBytes = 1ULL << 32;

/// The names of the messages that stages send.
namespace message {
/// Reports: of the kernels' programs, of their names in the source, and of the
/// launch sites and copy sites.
constexpr std::string_view kKernels = "kernels", kNames = "names",
                           kSites = "sites";
/// Without text: what follows no longer reads the AST; the report is written.
constexpr std::string_view kSourceRead = "source read", kSaved = "saved";
/// A packed `Message` for the user.
constexpr std::string_view kDiagnostic = "diagnostic";
} // namespace message

AwaitResult startStage(const std::function<void(const SendMessage &)> &work) {
  return startIsolated(
      [&](const SendMessage &send) {
        // Clang's handler would delete the output of the real compile.
        llvm::remove_fatal_error_handler();
        llvm::install_fatal_error_handler(
            [](void *, const char *, bool) { _exit(1); });
        work(send);
      },
      kMaxStageSeconds);
}

IsolatedResult runStage(const std::function<void(const SendMessage &)> &work) {
  return startStage(work)();
}

Message warning(std::string text) {
  return {.level = Message::Level::Warning, .text = std::move(text)};
}

bool isKernel(const llvm::Function &function) {
  return !function.isDeclaration() &&
         function.getCallingConv() == llvm::CallingConv::PTX_Kernel;
}

/// Lowers `only`, or every kernel where that is null.
IsolatedResult lowerIsolated(llvm::Module &module, const Job &job,
                             const llvm::Function *only) {
  return runStage([&](const SendMessage &send) {
    module.getContext().setLLVMRemarkStreamer(nullptr);
    module.getContext().setDiagnosticHandler(
        std::make_unique<llvm::DiagnosticHandler>());
    for (llvm::Function &function : module)
      if (only && &function != only && isKernel(function)) {
        function.deleteBody();
        function.setComdat(nullptr);
      }
    send(message::kKernels,
         serializeReport(lowerModule(module, job.optimised,
                                     job.exportsFunctions && !only)));
  });
}

std::string describeFailure(const llvm::Function &function,
                            const std::string &failure) {
  Kernel kernel{.mangledName = function.getName().str(), .failure = failure};
  kernel.name = demangle(kernel.mangledName);
  function.getFnAttribute("target-cpu")
      .getValueAsString()
      .drop_until(llvm::isDigit)
      .take_while(llvm::isDigit)
      .getAsInteger(10, kernel.architecture);
  return serializeReport({.kernels = {kernel}});
}

void attachResources(Report &report, const Job &job) {
  std::map<unsigned, CompiledFunctions> byArchitecture;
  for (const std::string &path : job.gpuBinaries)
    for (const DeviceUnit &unit :
         findDeviceCode(readFile(path, kMaxGpuBinaryBytes)))
      for (const DeviceImage &cubin : unit.cubins)
        byArchitecture[cubin.architecture].merge(
            readCubin(cubin.bytes, cubin.architecture));
  for (Kernel &kernel :
       llvm::concat<Kernel>(report.kernels, report.deviceFunctions))
    if (const auto compiled =
            byArchitecture[kernel.architecture].extract(kernel.mangledName))
      attachMachineCode(kernel, compiled.mapped());
}

/// `source` holds the outlines of kernels and the variables.
Report assemble(const Job &job, const Options &options, Report source,
                Report sites, const std::vector<std::string> &deviceCode) {
  takeHostCode(source, sites);
  // `gpufeat analyze` joins this with nvcc's kernels.
  if (options.forNvcc) {
    source.notes = job.unreadSource;
    return source;
  }
  Report report{.source = job.source};
  for (const std::string &lines : deviceCode)
    for (const std::string_view line : splitWords(lines, "\n")) {
      Report part = parseReport(line);
      llvm::move(part.kernels, std::back_inserter(report.kernels));
      llvm::move(part.deviceFunctions,
                 std::back_inserter(report.deviceFunctions));
    }
  std::ranges::stable_sort(report.kernels, {}, &Kernel::architecture);
  joinSource(report, std::move(source), false);
  markEarlyExits(report.kernels);
  try {
    attachResources(report, job);
  } catch (const Error &) { // NOLINT(bugprone-empty-catch)
    // The format is undocumented. Each answer says that it has no cubin.
  }
  return report;
}

void save(const Report &report, const Job &job, const Options &options,
          std::vector<std::string> &warnings) {
  std::error_code ignored;
  if (!options.outFolder.empty())
    std::filesystem::create_directories(options.outFolder, ignored);
  try {
    if (!job.reportPath.empty())
      saveReport(report, job.reportPath);
  } catch (const Error &error) {
    warnings.push_back(fmt::format("no report: {}", error.what()));
  }
}

void sendConclusion(const Job &job, const Options &options, Report report,
                    const SendMessage &send) {
  std::vector<std::string> warnings;
  completeReport(report, options.question.hints, warnings);
  save(report, job, options, warnings);
  send(message::kSaved, "");
  for (const std::string &text : warnings)
    send(message::kDiagnostic, warning(text).pack());
  if (!options.quiet)
    for (const Message &remark : remarksFor(std::move(report), options))
      send(message::kDiagnostic, remark.pack());
}

std::vector<Message> receiveConclusion(const Job &job,
                                       const IsolatedResult &result) {
  std::vector<Message> messages;
  for (const auto &[name, packed] : result.messages)
    if (name == message::kDiagnostic)
      messages.push_back(Message::unpack(packed));
  if (result.failure.empty())
    return messages;
  // The report of an earlier compile would pass for this one's.
  const bool saved = result.find(message::kSaved).has_value();
  if (!saved)
    removeReport(job);
  messages.push_back(
      warning((saved ? "no remarks: " : "no report: ") + result.failure));
  return messages;
}

} // namespace

IsolatedResult
readSource(clang::ASTContext &context,
           const std::vector<const clang::Decl *> &declarations) {
  return runStage([&](const SendMessage &send) {
    send(message::kNames,
         serializeReport(outlineSource(context, declarations)));
    send(message::kSites, serializeReport(findSites(context)));
  });
}

std::string readDeviceCode(llvm::Module &module, const Job &job) {
  if (!job.exportsFunctions && llvm::none_of(module, isKernel))
    return serializeReport({});
  const IsolatedResult all = lowerIsolated(module, job, nullptr);
  if (const auto kernels = all.find(message::kKernels))
    return *kernels;
  std::string lines = serializeReport({});
  // One kernel that crashes the analysis should not cost the others theirs.
  for (const llvm::Function &kernel :
       llvm::make_filter_range(module, isKernel)) {
    const IsolatedResult one =
        all.crashed ? lowerIsolated(module, job, &kernel) : all;
    lines += one.find(message::kKernels)
                 .value_or(describeFailure(kernel, one.failure));
  }
  return lines;
}

std::vector<Message> conclude(const Job &job, const Options &options,
                              const IsolatedResult &source,
                              const std::vector<std::string> &deviceCode) {
  std::vector<Message> messages = receiveConclusion(
      job, runStage([&](const SendMessage &send) {
        const auto reportOf = [&](std::string_view name) {
          const auto text = source.find(name);
          return text ? parseReport(*text) : Report();
        };
        sendConclusion(job, options,
                       assemble(job, options, reportOf(message::kNames),
                                reportOf(message::kSites), deviceCode),
                       send);
      }));
  if (!source.failure.empty())
    messages.push_back(warning("no launch sites: " + source.failure));
  return messages;
}

void removeReport(const Job &job) {
  std::error_code ignored;
  if (is_regular_file(std::filesystem::symlink_status(job.reportPath, ignored)))
    unlink(job.reportPath.c_str());
}

AwaitMessages
startHostStages(clang::ASTContext &context,
                const std::vector<const clang::Decl *> &declarations,
                const Job &job, const Options &options,
                const std::vector<std::string> &deviceCode) {
  // A fork costs as much as a small stage, so one process does both.
  const AwaitResult await = startStage([&](const SendMessage &send) {
    Report source = outlineSource(context, declarations);
    send(message::kNames, serializeReport(source));
    Report sites = findSites(context);
    send(message::kSourceRead, "");
    sendConclusion(
        job, options,
        assemble(job, options, std::move(source), std::move(sites), deviceCode),
        send);
  });
  return [&, await] {
    const IsolatedResult result = await();
    return result.find(message::kSourceRead)
               ? receiveConclusion(job, result)
               : conclude(job, options, result, deviceCode);
  };
}

AwaitMessages startOpenAccStage(const clang::CompilerInstance &compiler,
                                const Job &job, const Options &options) {
  const AwaitResult await = startStage([&](const SendMessage &send) {
    offload::System system = offload::findSystem(
        options.system.empty() ? offload::kDefaultSystem : options.system);
    system.device = options.question.device.value_or(system.device);
    Options own = options;
    own.question.device = system.device;
    std::vector<Message> warnings;
    Report report = openacc::analyse(
        compiler, options.forNvhpc ? offload::Mapping::Nvhpc : system.mapping,
        system.device.architecture,
        [&](const SourceLocation &location, const std::string &text) {
          warnings.push_back({Message::Level::Warning, location, text});
        });
    if (!report.openAcc && !options.reportOnly)
      return;
    report.source = job.source;
    sendConclusion(job, own, report, send);
    for (const Message &each : warnings)
      send(message::kDiagnostic, each.pack());
    if (!options.quiet)
      for (const Message &remark :
           openacc::offloadRemarks(std::move(report), own, system))
        send(message::kDiagnostic, remark.pack());
  });
  return [&job, await] { return receiveConclusion(job, await()); };
}

} // namespace gpufeat
