// Works out the job's role and the report's path. A job is not told whether a
// host job follows, so that much comes from the driver's command line.
#include "plugin/driver/Job.h"

#include "models/base/Files.h"
#include "models/base/Text.h"
#include "plugin/driver/Options.h"

#include <clang/Frontend/CompilerInstance.h>
#include <clang/Options/Options.h>
#include <llvm/Option/ArgList.h>
#include <llvm/Support/CommandLine.h>

#include <fmt/format.h>

#include <fstream>
#include <unistd.h>

namespace gpufeat {
namespace {

namespace fs = std::filesystem;
namespace option = clang::options;

struct DriverCommand {
  bool deviceOnly = false, links = false;
  std::string output;
  std::vector<std::string> inputs;
};

std::vector<std::string> commandLineOf(pid_t process) {
  std::ifstream file(fmt::format("/proc/{}/cmdline", process));
  std::vector<std::string> words;
  for (std::string word; std::getline(file, word, '\0');)
    words.push_back(word);
  return words;
}

DriverCommand readDriverCommand() {
  // A driver with a single job runs it in its own process.
  std::vector<std::string> words = commandLineOf(getpid());
  llvm::BumpPtrAllocator memory;
  const auto expand = [&] {
    llvm::SmallVector<const char *> expanded;
    for (size_t i = 1; i < words.size(); ++i)
      expanded.push_back(words[i].c_str());
    llvm::consumeError(
        llvm::cl::ExpansionContext(memory, llvm::cl::TokenizeGNUCommandLine)
            .expandResponseFiles(expanded));
    return expanded;
  };
  llvm::SmallVector<const char *> arguments = expand();
  const auto has = [&](llvm::StringRef word) {
    return llvm::is_contained(arguments, word);
  };
  // The driver gives every job this option when it goes on to link.
  const bool hasDumpFolder = has("-dumpdir");
  if (has("-cc1")) {
    words = commandLineOf(getppid());
    arguments = expand();
  }
  unsigned missingIndex = 0;
  unsigned missingCount = 0;
  const llvm::opt::InputArgList parsed = clang::getDriverOptTable().ParseArgs(
      arguments, missingIndex, missingCount,
      llvm::opt::Visibility(option::ClangOption));
  const llvm::opt::Arg *mode = parsed.getLastArg(
      option::OPT_offload_device_only, option::OPT_offload_host_only,
      option::OPT_offload_host_device);
  return {
      .deviceOnly =
          mode && mode->getOption().matches(option::OPT_offload_device_only),
      .links = hasDumpFolder && !parsed.hasArg(option::OPT_c, option::OPT_S),
      .output = parsed.getLastArgValue(option::OPT_o).str(),
      .inputs = parsed.getAllArgValues(option::OPT_INPUT)};
}

/// The file that the report is named after, whether or not it will exist.
std::string namesake(const Job &job, const DriverCommand &driver,
                     const clang::CompilerInstance &compiler) {
  const fs::path stem = fs::path(job.source).stem();
  if (job.role == Job::Role::DeviceOnly)
    return driver.output.empty() ? fmt::format("{}-{}", stem.string(),
                                               compiler.getTargetOpts().CPU)
                                 : driver.output;
  if (!driver.links)
    return compiler.getFrontendOpts().OutputFile;
  if (driver.output.starts_with("/dev/"))
    return driver.output;
  const bool stemIsShared =
      llvm::count_if(driver.inputs, [&](const fs::path &input) {
        return input.stem() == stem;
      }) > 1;
  return fmt::format("{}-{}{}", driver.output.empty() ? "a" : driver.output,
                     stem.string(),
                     stemIsShared ? "-" + shortHash(job.source) : "");
}

std::string reportPathFor(const std::string &output, const std::string &source,
                          const Options &options) {
  if (!options.reportPath.empty())
    return options.reportPath;
  std::error_code error;
  const bool isStream = output.empty() || output == "-" ||
                        output.starts_with("/dev/std") ||
                        fs::is_other(output, error);
  if (options.outFolder.empty())
    return isStream ? "" : output + std::string(kReportSuffix);
  // Objects from many folders meet in this one.
  return fs::path(options.outFolder) /
         fmt::format("{}-{}{}",
                     fs::path(isStream ? source : output).filename().string(),
                     shortHash(absolutePath(output) + source), kReportSuffix);
}

std::string obstacleTo(const clang::CompilerInstance &compiler) {
  using namespace clang::frontend;
  if (compiler.getLangOpts().HIP)
    return "HIP is not supported";
  if (!llvm::is_contained({EmitObj, EmitAssembly, EmitBC, EmitLLVM,
                           EmitLLVMOnly, EmitCodeGenOnly},
                          compiler.getFrontendOpts().ProgramAction))
    return "no code is generated in this mode, as with -fsyntax-only";
  if (compiler.getCodeGenOpts().DisableLLVMPasses)
    return "the optimiser does not run in this mode, as with -save-temps";
  return "";
}

} // namespace

Job describeJob(const clang::CompilerInstance &compiler,
                const Options &options) {
  const DriverCommand driver = readDriverCommand();
  const clang::CodeGenOptions &codegen = compiler.getCodeGenOpts();
  Job job;
  if (compiler.getLangOpts().CUDAIsDevice)
    job.role = driver.deviceOnly ? Job::Role::DeviceOnly : Job::Role::Device;
  job.source =
      absolutePath(compiler.getFrontendOpts().Inputs.front().getFile().str());
  job.unit = shortHash(compiler.getLangOpts().CUID + job.source);
  job.reportPath =
      reportPathFor(namesake(job, driver, compiler), job.source, options);
  job.obstacle = options.forNvcc ? "" : obstacleTo(compiler);
  job.gpuBinaries = codegen.OffloadObjects;
  if (!codegen.CudaGpuBinaryFileName.empty())
    job.gpuBinaries.push_back(codegen.CudaGpuBinaryFileName);
  job.optimised = codegen.OptimizationLevel > 0;
  // Files that are analysed one by one may lack the flag that their build has.
  job.exportsFunctions =
      compiler.getLangOpts().GPURelocatableDeviceCode || options.reportOnly;
  return job;
}

} // namespace gpufeat
