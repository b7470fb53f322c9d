// gpufeat record: runs a program with the recorder, or, where it cannot be
// recorded, says why and runs it all the same.
#include "models/base/Error.h"
#include "models/formats/recording/Rank.h"
#include "utils/gpufeat/commands/ChildProgram.h"
#include "utils/gpufeat/commands/Commands.h"
#include "utils/gpufeat/commands/ProgramOptions.h"
#include "utils/gpufeat/compile/Toolchain.h"
#include "utils/gpufeat/views/RecordingViews.h"

#include <dlfcn.h>
#include <unistd.h>

namespace gpufeat {
namespace {

constexpr const char *kInjectionVariable = "CUDA_INJECTION64_PATH";

struct RecordArguments : ProgramOptions {
  std::vector<std::string> kernelsToSample;
  bool sample = false;
};

/// The recorder sees mangled names, which hold the `k` of `ns::k<float>`.
std::string wordsToSample(const std::vector<std::string> &kernels) {
  std::string words;
  for (std::string name : kernels) {
    name = name.substr(0, name.find('<'));
    words += (words.empty() ? "" : ",") + name.substr(name.rfind(':') + 1);
  }
  return words;
}

/// The profiler that is the program, or the variable that one around this
/// command has set. Nsight Compute ends a program that has the recorder in it.
std::string_view signOfOtherProfiler(const std::filesystem::path &program) {
  for (const char *tool : {"ncu", "nsys", "nvprof", "compute-sanitizer"})
    if (program.filename() == tool)
      return tool;
  constexpr std::string_view kBeginnings[] = {
      "CUDA_INJECTION64_PATH=", "NV_COMPUTE_PROFILER_PERFWORKS_DIR=",
      "NV_NSIGHT_INJECTION_", "NV_SANITIZER_INJECTION_"};
  for (char **entry = environ; *entry; ++entry)
    for (const std::string_view beginning : kBeginnings)
      if (const std::string_view variable = *entry;
          variable.starts_with(beginning) && !variable.ends_with('='))
        return variable;
  return {};
}

/// Returns the prefix of the processes' files; empty to run unrecorded.
std::string prepare(const RecordArguments &options) {
  const Manifest manifest = options.manifest();
  const auto unrecorded = [](const std::string &cause) {
    say(cause + "; the program runs unrecorded");
    return std::string();
  };
  if (const std::string_view sign = signOfOtherProfiler(options.command[0]);
      !sign.empty())
    return unrecorded(fmt::format("another profiler is attached ({})", sign));

  std::string prefix;
  try {
    prefix = beginRecording(options.folder, rankOfThisProcess(), manifest);
  } catch (const std::system_error &error) {
    const std::string cause = fmt::format("cannot write {}: {}", options.folder,
                                          error.code().message());
    if (error.code().value() != ENOSPC && error.code().value() != EDQUOT)
      throw Error("{}", cause);
    return unrecorded(cause);
  }
  if (std::filesystem::exists(recorderPath()))
    setenv(kInjectionVariable, recorderPath().c_str(), 1);
  else
    say("gpufeat was built without CUPTI, so only MPI calls are recorded");
  recordTo(prefix, options);
  if (options.sample || !options.kernelsToSample.empty())
    setenv(process_file::kSampleVariable,
           wordsToSample(options.kernelsToSample).c_str(), 1);
  return prefix;
}

std::string whyNothingWasRecorded() {
  // The driver says nothing when it cannot load the recorder.
  if (!dlopen(recorderPath().c_str(), RTLD_LAZY))
    return fmt::format("the recorder cannot be loaded: {}", dlerror());
  void *driver = dlopen("libcuda.so.1", RTLD_LAZY);
  if (!driver)
    return "this machine has no NVIDIA driver, and so no GPU to record";
  unsetenv(kInjectionVariable);
  auto *initialise =
      reinterpret_cast<int (*)(unsigned)>(dlsym(driver, "cuInit"));
  if (const int error = initialise ? initialise(0) : -1)
    return fmt::format("the driver finds no usable GPU (CUDA error {})", error);
  return "the program ran no kernel and no copy that the recorder could see";
}

void summarise(const std::string &prefix, const std::string &folder) {
  const Recording recording = summariseProcesses(prefix, {});
  reportGapsAndErrors(recording);
  if (!discardIfEmpty(recording, prefix))
    return say(fmt::format("recorded {}; see gpufeat export {}",
                           describeTotals(recording), folder));
  say("nothing was recorded: " + whyNothingWasRecorded() +
      "; no MPI call was seen either");
}

void record(const RecordArguments &options) {
  const std::string prefix = prepare(options);
  const int status = runProgram(options.command);
  if (!prefix.empty())
    summarise(prefix, options.folder);
  exitLike(status);
}

} // namespace

void addRecord(CLI::App &app, int &count, char **arguments) {
  const auto options = std::make_shared<RecordArguments>();
  CLI::App &command = addSubcommand(
      app, "record",
      "Real times of kernels, copies and MPI calls, for the program after --",
      "gpufeat record -o run1 --param n=4096 -- ./solver 4096");
  addProgramOptions(command, *options, count, arguments,
                    [options] { record(*options); });
  command.add_flag("--sample", options->sample,
                   "Also save what kernels' buffers hold, as hints for "
                   "predicting data-dependent kernels");
  command
      .add_option("--sample-kernel", options->kernelsToSample,
                  "As --sample, for kernels with this in their name")
      ->type_name("NAME")
      ->allow_extra_args(false);
}

} // namespace gpufeat
