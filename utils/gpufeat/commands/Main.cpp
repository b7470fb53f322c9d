// The gpufeat command: lists the subcommands, and is the boundary at which
// errors become a message and an exit status.
#include "models/base/Error.h"
#include "utils/gpufeat/commands/Commands.h"
#include "utils/gpufeat/options/CommandLine.h"

#include <cstring>
#include <unistd.h>

namespace gpufeat {
namespace {

/// These live in a sibling executable, so that only it needs XGBoost.
const std::map<std::string, std::string> kLearningCommands = {
    {"calibrate", "A device or system file for the machine at hand"},
    {"measure", "Times the corpus's programs that have no times yet"},
    {"train", "A new model, from measured times"},
    {"evaluate", "A model's error on kernels that it has not seen"}};

[[noreturn]] void becomeLearner(char **arguments) {
  std::string path = executableFolder() / "gpufeat-learn";
  arguments[0] = path.data();
  execv(path.c_str(), arguments);
  throw Error("cannot run {}: {}", path, std::strerror(errno));
}

void run(int count, char **arguments) {
  if (count > 1 && kLearningCommands.contains(arguments[1]))
    becomeLearner(arguments);

  CLI::App app("Predicts how long GPU kernels take, without a GPU.", "gpufeat");
  app.set_version_flag("--version", "gpufeat " GPUFEAT_VERSION);
  app.footer("Reports come from clang++ -fplugin=libgpufeat.so, or from "
             "gpufeat analyze.\n"
             "Exit status: 0 done, 1 a gate failed, 2 bad input or failure.");
  app.require_subcommand(0, 1);
  // What follows `analyze … --` is the compiler's, and must not be parsed.
  char **end = arguments + count;
  if (count > 1 && arguments[1] == std::string_view("analyze"))
    count = std::find(arguments, end, std::string_view("--")) - arguments;
  addAnalyze(app, {std::min(arguments + count + 1, end), end});
  addRun(app, count, arguments);
  addReport(app);
  addPredict(app);
  addFeatures(app);
  addRoofline(app);
  addExplain(app);
  addTune(app);
  addDiff(app);
  addRecord(app, count, arguments);
  addExport(app);
  addCompare(app);
  addApply(app);
  addExtrapolate(app);
  addOffload(app);
  addDevices(app);
  addDoctor(app);
  addDump(app);
  for (const auto &[name, purpose] : kLearningCommands)
    app.add_subcommand(name, purpose);

  runCommandLine(app, count, arguments);
}

} // namespace
} // namespace gpufeat

int main(int count, char **arguments) {
  try {
    gpufeat::run(count, arguments);
  } catch (const std::exception &error) {
    gpufeat::reportFailure(error.what());
  }
  return static_cast<int>(gpufeat::exitStatus());
}
