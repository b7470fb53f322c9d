#include "utils/gpufeat/commands/ProgramOptions.h"

#include "models/base/Error.h"
#include "utils/gpufeat/compile/Toolchain.h"

namespace gpufeat {

Manifest ProgramOptions::manifest() const {
  Manifest made{command};
  for (const std::string &text : parameters) {
    const size_t equals = text.find('=');
    if (equals == 0 || equals == std::string::npos || equals + 1 == text.size())
      throw Error("--param takes NAME=VALUE, not '{}'", text);
    if (!made.parameters
             .emplace(text.substr(0, equals), text.substr(equals + 1))
             .second)
      throw Error("--param {} is given twice", text.substr(0, equals));
  }
  return made;
}

void addProgramOptions(CLI::App &command, ProgramOptions &options, int &count,
                       char **arguments, std::function<void()> callback) {
  const std::string &name = command.get_name();
  // CLI11 must not see the program's arguments: it would split "[1,2]".
  char **const end = arguments + count;
  char **const mark = std::find(arguments, end, std::string_view("--"));
  if (mark != end && arguments[1] == name) {
    options.command.assign(mark + 1, end);
    count = static_cast<int>(mark - arguments);
  }
  command
      .add_option("-o,--output", options.folder, "A folder for the recording")
      ->type_name("RUN")
      ->required();
  command.add_option("--param", options.parameters, "A label for the run")
      ->type_name("NAME=VALUE")
      ->allow_extra_args(false);
  command.add_flag("--no-mpi", options.withoutMpi,
                   "Do not preload the library that logs MPI calls");
  command.allow_extras();
  command.callback([&options, &command, name, callback = std::move(callback)] {
    if (options.command.empty())
      throw Error("put the program after --: gpufeat {} -o RUN -- PROGRAM",
                  name);
    if (const auto extras = command.remaining(); !extras.empty())
      throw Error("{} has no option {} (see --help)", name, extras.front());
    callback();
  });
}

void say(const std::string &text) { fmt::print(stderr, "gpufeat: {}\n", text); }

void prependTo(const char *variable, const std::string &item) {
  const char *rest = std::getenv(variable);
  setenv(variable, (rest && *rest ? item + ':' + rest : item).c_str(), 1);
}

bool canBePreloaded(const std::string &path) {
  return path.find_first_of(" :") == std::string::npos &&
         std::filesystem::exists(path);
}

void requireStandIn() {
  if (!canBePreloaded(standInPath()))
    throw Error("{} is missing, or has a space or colon in its path",
                standInPath().string());
}

void preload(const std::string &library) {
  prependTo("LD_PRELOAD", library);
  // AddressSanitizer would end a program in which it is not the first library.
  prependTo("ASAN_OPTIONS", "verify_asan_link_order=0");
}

void recordTo(const std::string &prefix, const ProgramOptions &options) {
  setenv(process_file::kPrefixVariable, prefix.c_str(), 1);
  if (options.withoutMpi)
    return;
  // Ours comes first, and passes each call on to any other tool's.
  const std::string path = recorderPath().replace_filename("libgpufeat-mpi.so");
  if (canBePreloaded(path))
    preload(path);
  else
    say(path + " is missing, or has a space or colon in its path, so MPI calls "
               "are not recorded");
}

bool discardIfEmpty(const Recording &recording, const std::string &prefix) {
  if (recording.kernelCount + recording.copyCount + recording.mpiCallCount >
          0 ||
      !recording.gaps.empty() || !recording.errors.empty() ||
      !recording.faults.empty())
    return false;
  for (const std::filesystem::path &file : processFiles(prefix)) {
    std::error_code ignored;
    std::filesystem::remove(file, ignored);
  }
  return true;
}

} // namespace gpufeat
