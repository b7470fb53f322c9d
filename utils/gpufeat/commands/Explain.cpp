// gpufeat explain and gpufeat tune: why a launch takes its time, and which
// block shape would take less.
#include "models/base/Error.h"
#include "utils/gpufeat/commands/Commands.h"
#include "utils/gpufeat/commands/SiteOrLaunch.h"
#include "utils/gpufeat/pages/AnswersPage.h"
#include "utils/gpufeat/views/ExplanationViews.h"
#include "utils/gpufeat/views/TuningViews.h"

namespace gpufeat {
namespace {

struct ExplainArguments : AskingOptions {
  size_t mostLines = 5, mostShapes = 10;
  bool onlyAdvice = false;
};

std::shared_ptr<ExplainArguments> addOptions(CLI::App &command) {
  auto options = std::make_shared<ExplainArguments>();
  addSiteOrLaunchOptions(command, *options);
  return options;
}

void runExplain(const ExplainArguments &options) {
  const Silence &silence = options.silence;
  Query query(options.reports, options.question, options.launch.table);
  const Answers answers = askSitesOrLaunch(query, options.launch);
  const auto ofRun = query.adviseOnRun(options.launch.table, silence);
  if (options.output.isHtml())
    return options.output.write(renderAnswersPage(answers, ofRun, silence));
  Diagnosis diagnosis = diagnose(answers, silence);
  std::ranges::copy(ofRun, std::back_inserter(diagnosis.ofPrograms));
  const Format format = options.output.format();
  options.output.write(
      options.output.isSarif() ? renderAdviceSarif(diagnosis, GPUFEAT_VERSION)
      : options.onlyAdvice
          ? renderAdvice(answers, diagnosis, format)
          : renderExplanations(answers, diagnosis, format, options.mostLines));
}

void runTune(const ExplainArguments &options) {
  Query query(options.reports, options.question, options.launch.table);
  const Answers answers = askSitesOrLaunch(query, options.launch);
  std::vector<Tuning> tunings;
  for (const AnswerRow &row : answers.rows)
    tunings.push_back(tune(row.answer, row.settings));
  options.output.write(renderTunings(answers, tunings, options.output.format(),
                                     options.mostShapes));
}

} // namespace

void addExplain(CLI::App &app) {
  CLI::App &command = addSubcommand(
      app, "explain",
      "Why a launch takes its time, and what would make it faster",
      "gpufeat explain build/ --kernel saxpy --set n=4096");
  const auto options = addOptions(command);
  command.add_flag("--advice", options->onlyAdvice,
                   "Only the advice, the most valuable first");
  addSilenceOption(command, options->silence);
  command
      .add_option("--top", options->mostLines, "The most source lines to show")
      ->check(CLI::Range(1, 1000000).description(""))
      ->capture_default_str();
  addOutputOptions(command, options->output, {"html", "sarif"});
  command.callback([options] { runExplain(*options); });
}

void addTune(CLI::App &app) {
  CLI::App &command = addSubcommand(
      app, "tune", "The block shapes that a launch allows, ranked",
      "gpufeat tune build/ --kernel saxpy --set n=1000000");
  const auto options = addOptions(command);
  allowDeviceSweep(command, options->question);
  command.add_option("--top", options->mostShapes, "The most shapes to show")
      ->check(CLI::Range(1, 1000000).description(""))
      ->capture_default_str();
  addOutputOptions(command, options->output);
  command.callback([options] { runTune(*options); });
}

} // namespace gpufeat
