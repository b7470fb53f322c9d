// gpufeat run: runs a program with a stand-in for CUDA, which computes its
// kernels on the CPU and predicts their times, and shows the result.
#include "models/base/Error.h"
#include "models/base/Files.h"
#include "models/formats/hardware/DeviceFile.h"
#include "models/formats/recording/Emulation.h"
#include "models/formats/recording/Rank.h"
#include "utils/gpufeat/commands/ChildProgram.h"
#include "utils/gpufeat/commands/Commands.h"
#include "utils/gpufeat/commands/ProgramOptions.h"
#include "utils/gpufeat/compile/Executable.h"
#include "utils/gpufeat/compile/Toolchain.h"
#include "utils/gpufeat/views/RecordingViews.h"
#include "utils/gpufeat/views/RunViews.h"

#include <fmt/ranges.h>

namespace gpufeat {
namespace {

namespace fs = std::filesystem;

constexpr double kDefaultBudgetSeconds = 60;

struct RunArguments : ProgramOptions {
  Manifest::Emulation emulation{.budgetSeconds = kDefaultBudgetSeconds};
  std::vector<std::string> reports;
  Silence silence;
  unsigned clockMhz = 0;
  /// Of a GPU that is not bundled as it is. The run keeps it.
  std::string deviceFile;
};

/// The architecture that the program is built for, or 0. Throws where nothing
/// can stand in for its runtime. Behind a launcher such as mpirun, the program
/// is one of the arguments.
unsigned examineProgram(const std::vector<std::string> &command) {
  for (const std::string &word : command) {
    const bool isPath = word.find('/') != word.npos;
    const fs::path file =
        findProgram(isPath || &word == command.data() ? word : "./" + word);
    if (std::error_code absent; !fs::is_regular_file(file, absent))
      continue;
    const CudaUse use = findCudaUse(file);
    if (use.hasStaticRuntime)
      throw Error("{} has the static CUDA runtime, which needs a GPU: link it "
                  "with nvcc's -cudart shared, CMake's "
                  "-DCMAKE_CUDA_RUNTIME_LIBRARY=Shared or Clang's -lcudart",
                  word);
    if (use.architecture != 0)
      return use.architecture;
  }
  return 0;
}

/// Unsets a variable that has no value, since an outer run may have set it.
void pass(const char *variable, const std::string &value) {
  if (value.empty())
    unsetenv(variable);
  else
    setenv(variable, value.c_str(), 1);
}

/// Whatever is wrong with the options shows now, not inside the program.
void checkAndComplete(RunArguments &options) {
  Manifest::Emulation &run = options.emulation;
  if (!(run.budgetSeconds >= 0) || std::isinf(run.budgetSeconds))
    throw Error("--budget takes a number of seconds from 0 up");
  const unsigned architecture = examineProgram(options.command);
  if (run.device.empty())
    run.device = architecture ? defaultDevice(architecture).id : "h100";
  Device device = findDevice(run.device);
  if (options.clockMhz != 0)
    device = atClock(device, options.clockMhz);
  if (std::error_code absent;
      fs::is_regular_file(run.device, absent) ||
      std::ranges::count(bundledDevices(), device.id, &Device::id) == 0)
    options.deviceFile = formatDevice(device);
  run.device = options.deviceFile.empty() ? device.id : Manifest::kDeviceFile;
  if (const char *named = std::getenv("GPUFEAT_MODEL");
      named && run.model.empty())
    run.model = named;
  chooseModel(run.model);
  run.model = absolutePath(run.model);
  std::vector<std::string> errors;
  ReportSet::load({options.reports.begin(), options.reports.end()}, errors);
  if (!errors.empty())
    throw Error("{}", errors.front());
  std::ranges::transform(options.reports, options.reports.begin(),
                         absolutePath);
  requireStandIn();
}

/// Returns the prefix of the processes' files.
std::string claimFolder(const RunArguments &options) try {
  const fs::path folder = options.folder;
  Manifest manifest = options.manifest();
  manifest.emulation = options.emulation;
  std::string prefix = beginRecording(folder, rankOfThisProcess(), manifest);
  fs::create_directories(folder / emulation::kReportsFolder);
  if (!options.deviceFile.empty())
    writeFileAtomically(folder / Manifest::kDeviceFile, options.deviceFile);
  return prefix;
} catch (const std::system_error &error) {
  throw Error("cannot write {}: {}", options.folder, error.code().message());
}

void installStandIn(const RunArguments &options) {
  using namespace emulation;
  const Manifest::Emulation &run = options.emulation;
  pass(kFolderVariable, absolutePath(options.folder));
  pass(kDeviceVariable,
       options.deviceFile.empty()
           ? run.device
           : absolutePath(fs::path(options.folder) / run.device));
  pass(kModelVariable, run.model);
  pass(kBudgetVariable, fmt::format("{:f}", run.budgetSeconds));
  pass(kTimingOnlyVariable, run.timingOnly ? "1" : "");
  pass(kReportsVariable, fmt::to_string(fmt::join(options.reports, "\n")));
  pass(kToolkitVariable, findCudaToolkit({}).folder);
  preload(standInPath());
  prependTo("LD_LIBRARY_PATH", standInFolder());
}

/// The cause, and how to go on.
std::string describeStop(const Recording::Stop &stop) {
  using Reason = process_file::Stopped::Reason;
  constexpr std::string_view kRegardless =
      "--timing-only to go on with wrong results";
  if (stop.reason == Reason::Budget)
    return fmt::format(
        "{}; give it a larger --budget or a smaller input, or use {}",
        stop.cause, kRegardless);
  return stop.reason == Reason::NotComputed
             ? fmt::format("{}; use {}", stop.cause, kRegardless)
             : stop.cause;
}

/// Returns whether the program had to be stopped.
bool showResult(const RunArguments &options, const std::string &prefix) {
  const Recording own =
      summariseProcesses(prefix, {.emulation = options.emulation});
  reportGapsAndErrors(own);
  if (discardIfEmpty(own, prefix)) {
    if (own.stops.empty())
      say("the program ran no kernel and no copy that gpufeat could see; a "
          "library with the static CUDA runtime needs -cudart shared");
  } else if (rankOfThisProcess() >= 0) {
    // The other ranks may still be running.
    say(fmt::format("rank {} ran {}; see gpufeat report {}",
                    rankOfThisProcess(), describeTotals(own), options.folder));
  } else {
    try {
      fmt::print(stderr, "\n{}\nMore: gpufeat explain, roofline or export {}\n",
                 renderRun(options.folder, readRecording(options.folder),
                           options.silence, Format::Text),
                 options.folder);
    } catch (const Error &error) {
      say(error.what());
    }
  }
  for (const Recording::Stop &stop : own.stops)
    say(fmt::format("stopped after {} launch{}: {}", own.kernelCount,
                    own.kernelCount == 1 ? "" : "es", describeStop(stop)));
  return !own.stops.empty();
}

void runWithStandIn(RunArguments &options) {
  checkAndComplete(options);
  const std::string prefix = claimFolder(options);
  installStandIn(options);
  recordTo(prefix, options);
  const int status = runProgram(options.command);
  // A script or a launcher may have hidden the program's status.
  if (showResult(options, prefix))
    std::exit(emulation::kStoppedStatus);
  exitLike(status);
}

} // namespace

void addRun(CLI::App &app, int &count, char **arguments) {
  const auto options = std::make_shared<RunArguments>();
  Manifest::Emulation &run = options->emulation;
  CLI::App &command = addSubcommand(
      app, "run",
      "Runs the program after -- with no GPU, and predicts all its launches",
      "gpufeat run -o run1 --device h100 -- ./solver input.dat");
  addProgramOptions(command, *options, count, arguments,
                    [options] { runWithStandIn(*options); });
  command
      .add_option("--device", run.device,
                  "An id from 'gpufeat devices', or a device file. Default: "
                  "the commonest GPU of the program's architecture, else h100")
      ->type_name("GPU");
  addClockOption(command, options->clockMhz);
  command
      .add_option(
          "--model", run.model,
          "A trained model. Default: GPUFEAT_MODEL, else the bundled one")
      ->type_name("DIR");
  command
      .add_option("--budget", run.budgetSeconds,
                  "How long each process may compute kernels' results")
      ->type_name("SECONDS")
      ->capture_default_str();
  command.add_flag("--timing-only", run.timingOnly,
                   "Goes on past the budget, though the program then gets "
                   "wrong results");
  command
      .add_option("--reports,--report", options->reports,
                  "Reports or folders of them, whose kernels are taken in "
                  "place of the program's PTX")
      ->type_name("REPORT");
  addSilenceOption(command, options->silence);
}

} // namespace gpufeat
