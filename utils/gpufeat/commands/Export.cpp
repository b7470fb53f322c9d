// gpufeat export: a recording as tables or a trace, and runs for Extra-P.
#include "models/base/Error.h"
#include "utils/gpufeat/commands/Commands.h"
#include "utils/gpufeat/commands/RunInput.h"
#include "utils/gpufeat/views/RecordingViews.h"

namespace gpufeat {
namespace {

struct ExportArguments {
  std::vector<std::string> paths;
  bool each = false, copies = false, mpi = false;
  OutputOptions output;
};

void printRecording(const Recording &recording, const ExportArguments &options,
                    const Print &print) {
  if (options.output.formatName == "perfetto")
    return printTrace(recording, print);
  const Format format = options.output.format();
  if (options.copies)
    return printCopies(recording, format, print);
  const bool hasMpi = recording.mpiCallCount > 0;
  const bool onlyMpi = options.mpi || (hasMpi && recording.kernelCount == 0);
  if (options.each)
    return (onlyMpi ? printEveryMpiCall : printEveryLaunch)(recording, format,
                                                            print);
  if (!onlyMpi)
    printDistinctLaunches(recording, format, print);
  if (onlyMpi || (hasMpi && !isForPrograms(format))) {
    Sheet sheet = mpiSheet(recording, format);
    sheet.title = onlyMpi ? describeTotals(recording) : "";
    print((onlyMpi ? "" : "\n") + render(sheet, format));
  }
}

void exportRuns(const ExportArguments &options) {
  if (isJsonLines(options.output))
    return options.output.write(jsonLinesOf(options.paths, {}));
  if (options.paths.size() > 1)
    throw Error("only --format jsonl takes several runs");
  const Recording recording = openRecording(options.paths.front());
  writeOutput(options.output.file, [&](const Print &print) {
    printRecording(recording, options, print);
  });
}

} // namespace

void addExport(CLI::App &app) {
  const auto options = std::make_shared<ExportArguments>();
  CLI::App &command = addSubcommand(
      app, "export",
      "A recording as a table or a Perfetto trace, or runs for Extra-P",
      "gpufeat export run1 --format perfetto -o trace.json");
  command
      .add_option("RUN", options->paths,
                  "A folder from 'gpufeat record' or 'gpufeat run'. For jsonl, "
                  "any runs that "
                  "extrapolate takes")
      ->type_name("")
      ->required();
  CLI::Option *each = command.add_flag(
      "--each", options->each,
      "One row for each launch or MPI call. Default: equal ones share a row");
  CLI::Option *mpi =
      command.add_flag("--mpi", options->mpi, "MPI calls instead of launches");
  command.add_flag("--copies", options->copies, "Copies instead of launches")
      ->excludes(each, mpi);
  addOutputOptions(command, options->output, {"perfetto", "jsonl"});
  command.callback([options] { exportRuns(*options); });
}

} // namespace gpufeat
