// gpufeat compare: predicted beside measured, for each kernel of a run.
#include "models/base/Error.h"
#include "models/launches/input/Assignments.h"
#include "utils/gpufeat/commands/Commands.h"
#include "utils/gpufeat/pages/AnswersPage.h"
#include "utils/gpufeat/query/LaunchInput.h"
#include "utils/gpufeat/views/ComparisonViews.h"

namespace gpufeat {
namespace {

struct CompareArguments {
  std::vector<std::string> paths;
  QuestionOptions question;
  OutputOptions output;
  Silence silence;
};

void checkMeasured(const Answers &answers, const std::string &run) {
  refusePredictions(run, {answers.leadingColumns});
  if (!Table{answers.leadingColumns}.findColumn("measured_us"))
    throw Error("{} has no column measured_us", run);
  for (const AnswerRow &row : answers.rows)
    if (!row.measured)
      reportFailure(row.place() + ": measured_us is empty");
}

void compare(CompareArguments options) {
  refusePredictions(options.paths.back());
  if (options.paths.size() < 2)
    throw Error(
        "give the reports and then the run: gpufeat compare REPORT RUN");
  const std::string run = options.paths.back();
  options.paths.pop_back();
  // A list in --set would count each launch several times.
  if (parseSettings(options.question.assignments).size() > 1)
    throw Error("compare takes one value for each --set");

  Query query(options.paths, options.question);
  if (options.output.isHtml()) {
    const Answers answers = query.ask({.table = run}, {.aboutRun = true});
    checkMeasured(answers, run);
    return options.output.write(renderAnswersPage(
        answers, query.adviseOnRun(run, options.silence), options.silence));
  }
  Comparison comparison;
  query.ask({.table = run},
            {.aboutRun = true, .eachPart = [&](const Answers &part) {
               checkMeasured(part, run);
               comparison.add(part);
             }});
  const Format format = options.output.format();
  options.output.write(render(comparison.sheet(format), format));
}

} // namespace

void addCompare(CLI::App &app) {
  const auto options = std::make_shared<CompareArguments>();
  CLI::App &command = addSubcommand(
      app, "compare", "Predicted beside measured times, worst first",
      "gpufeat compare build/ run1");
  command
      .add_option("PATHS", options->paths,
                  "REPORT... RUN: reports or folders of them, then a recording "
                  "or a launch table with measured_us")
      ->type_name("")
      ->required();
  addQuestionOptions(command, options->question);
  command.get_option("--device")
      ->description("An id from 'gpufeat devices', or a device file. Default: "
                    "the GPU of the run");
  addSilenceOption(command, options->silence);
  addOutputOptions(command, options->output, {"html"});
  command.callback([options] { compare(*options); });
}

} // namespace gpufeat
