// gpufeat explain and gpufeat tune: why a launch takes its time, and which
// block shape would take less.
#include "models/base/Error.h"
#include "utils/gpufeat/commands/Commands.h"
#include "utils/gpufeat/pages/AnswersPage.h"
#include "utils/gpufeat/views/ExplanationViews.h"
#include "utils/gpufeat/views/TuningViews.h"

namespace gpufeat {
namespace {

struct Options : AskingOptions {
  size_t mostLines = 5, mostShapes = 10;
  bool onlyAdvice = false;
};

std::shared_ptr<Options> addOptions(CLI::App &command) {
  auto options = std::make_shared<Options>();
  addReportArguments(command, options->reports);
  addLaunchOptions(command, options->launch);
  CLI::Option *kernel = command.get_option("--kernel"),
              *grid = command.get_option("--grid"),
              *block = command.get_option("--block");
  kernel->description("Only this kernel's launch sites; with --grid and "
                      "--block, that launch of it");
  kernel->remove_needs(grid);
  kernel->remove_needs(block);
  block->needs(grid->needs(block));
  for (const char *name : {"--shared", "--args"})
    command.get_option(name)->needs(grid);
  addQuestionOptions(command, options->question);
  return options;
}

void keepKernel(const Inquiry &inquiry, const LaunchOptions &options,
                Answers &answers) {
  std::erase_if(answers.rows, [&](const AnswerRow &row) {
    const auto [report, kernel] = row.answer.found;
    return !kernel || !isNameOf(options.kernel, *kernel) ||
           !(report->source.ends_with(options.source) ||
             kernel->location.file.ends_with(options.source));
  });
  if (std::ranges::none_of(answers.rows, [](const AnswerRow &row) {
        return row.answer.site || !row.answer.error.empty();
      }))
    throw Error(
        "{} has no launch site in these reports: give --grid and --block",
        inquiry.answerer()
            .findKernel(options.kernel, options.source)
            .kernel->name);
}

/// A kernel without a geometry stands for its launch sites.
Answers ask(const Inquiry &inquiry, const LaunchOptions &options) {
  if (!options.table.empty() || !options.grid.empty())
    return inquiry.askAndCheck(options);
  Answers answers = inquiry.ask({});
  if (!options.kernel.empty())
    keepKernel(inquiry, options, answers);
  for (const Report &report : inquiry.reportSet().reports())
    for (const LaunchSite &copy : report.copies)
      answers.settable.merge(settableNames(copy, {}));
  Inquiry::reportBadRows(answers);
  Inquiry::reportUnusedOptions({{&inquiry, &answers}});
  return answers;
}

void runExplain(const Options &options) {
  const Silence &silence = options.silence;
  const Inquiry inquiry(options.reports, options.question);
  const Answers answers = ask(inquiry, options.launch);
  const auto ofRun = inquiry.adviseOnRun(options.launch.table, silence);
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

void runTune(const Options &options) {
  const Inquiry inquiry(options.reports, options.question);
  const Answers answers = ask(inquiry, options.launch);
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
