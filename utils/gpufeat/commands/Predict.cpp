// gpufeat report, predict and features: views of the source's own launches, or
// of any others.
#include "models/base/Error.h"
#include "utils/gpufeat/commands/Commands.h"
#include "utils/gpufeat/pages/AnswersPage.h"
#include "utils/gpufeat/query/RecordedLaunches.h"
#include "utils/gpufeat/views/AdviceViews.h"
#include "utils/gpufeat/views/AnswerViews.h"
#include "utils/gpufeat/views/RunViews.h"

#include <utility>

namespace gpufeat {
namespace {

std::shared_ptr<AskingOptions> addLaunchOptions(CLI::App &command) {
  auto options = std::make_shared<AskingOptions>();
  addReportArguments(command, options->reports);
  addQuestionOptions(command, options->question);
  allowDeviceSweep(command, options->question);
  return options;
}

void printAnswers(const AskingOptions &options,
                  std::string (*render)(const Answers &, SheetPrinter &)) {
  Query query(options.reports, options.question, options.launch.table);
  writeOutput(options.output.file, [&](const Print &print) {
    SheetPrinter printer(options.output.format());
    bool wouldGain = false;
    query.ask(options.launch, {.eachPart = [&](const Answers &part) {
                wouldGain |= wouldGainFromRun(part);
                print(render(part, printer));
              }});
    print(printer.finish() + pointToRun(wouldGain, printer.format));
  });
}

void showTimes(const AskingOptions &options) {
  if (!options.output.isHtml() && !options.output.isSarif())
    return printAnswers(options, printTimes);
  Query query(options.reports, options.question, options.launch.table);
  if (options.output.isSarif())
    return options.output.write(renderAdviceSarif(
        diagnose(query.ask(options.launch), options.silence), GPUFEAT_VERSION));
  options.output.write(renderAnswersPage(
      query.ask(options.launch, {.aboutRun = true}),
      query.adviseOnRun(options.launch.table, options.silence),
      options.silence));
}

bool isOneRun(const std::vector<std::string> &paths) {
  return paths.size() == 1 && isEmulatedRun(paths.front());
}

/// A run that is asked nothing new shows what `gpufeat run` showed.
void showReport(const AskingOptions &options) {
  const QuestionOptions &asked = options.question;
  if (!isOneRun(options.reports) || options.output.isHtml() ||
      options.output.isSarif() ||
      !(asked.device + asked.model + asked.cache).empty() ||
      !asked.assignments.empty() || !asked.hints.empty())
    return showTimes(options);
  const std::string &path = options.reports.front();
  options.output.write(renderRun(path, openRecording(path), options.silence,
                                 options.output.format()));
}

} // namespace

void addReport(CLI::App &app) {
  CLI::App &command = addSubcommand(
      app, "report",
      "The time of each launch in the source, or the result of a run",
      "gpufeat report build/ --set n=4096,8192");
  const auto options = addLaunchOptions(command);
  addSilenceOption(command, options->silence);
  addOutputOptions(command, options->output, {"html", "sarif"});
  command.callback([options] { showReport(*options); });
}

void addPredict(CLI::App &app) {
  CLI::App &command = addSubcommand(app, "predict", "The time of any launch",
                                    "gpufeat predict build/ --kernel saxpy "
                                    "--grid 64 --block 256 --set n=9999");
  const auto options = addLaunchOptions(command);
  addLaunchOptions(command, options->launch);
  addSilenceOption(command, options->silence);
  addOutputOptions(command, options->output, {"html", "sarif"});
  command.callback([options] {
    if (options->launch.empty() && isOneRun(options->reports))
      options->launch.table = options->reports.front();
    if (options->launch.empty())
      throw Error("give --launches TABLE, or --kernel with --grid and --block; "
                  "'gpufeat report' shows the source's own launches");
    showTimes(*options);
  });
}

void addFeatures(CLI::App &app) {
  CLI::App &command = addSubcommand(
      app, "features", "What a launch does; by default, each in the source",
      "gpufeat features build/ --launches launches.csv --format csv");
  const auto options = addLaunchOptions(command);
  addLaunchOptions(command, options->launch);
  addOutputOptions(command, options->output);
  command.callback([options] {
    // Features mean what a profiler's counters do, and it flushes the caches.
    options->question.cache = "cold";
    printAnswers(*options, printFeatures);
  });
}

} // namespace gpufeat
