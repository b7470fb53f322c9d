// gpufeat roofline: each launch beneath the GPU's ceilings, then the whole
// application, and the hardware that would help it.
#include "utils/gpufeat/commands/Commands.h"
#include "utils/gpufeat/pages/AnswersPage.h"
#include "utils/gpufeat/views/ApplicationViews.h"
#include "utils/gpufeat/views/RooflineViews.h"

namespace gpufeat {
namespace {

struct RooflineArguments : AskingOptions {
  bool application = false;
};

std::string printApplicationAt(const Answers &answers, size_t combination,
                               SheetPrinter &printer) {
  return printApplication(assessApplication(workOf(answers, combination)),
                          answers.combinations[combination], printer);
}

std::string printRoofline(const Answers &answers, SheetPrinter &printer) {
  std::string text = printer.print(rooflineSheet(answers, printer.format));
  if (isForPrograms(printer.format))
    return text;
  Names shown;
  for (const AnswerRow &row : answers.rows)
    if (row.answer.prediction && shown.insert(row.answer.device->id).second)
      text += printer.print(ceilingsSheet(*row.answer.device));
  return text +
         printApplicationAt(answers, answers.combinations.size() - 1, printer);
}

void runRoofline(const RooflineArguments &options) {
  Query query(options.reports, options.question, options.launch.table);
  const Answers answers = query.ask(options.launch, {.aboutRun = true});
  if (options.output.isHtml())
    return options.output.write(renderAnswersPage(
        answers, query.adviseOnRun(options.launch.table, options.silence),
        options.silence));
  SheetPrinter printer(options.output.format());
  std::string text;
  if (options.application)
    for (size_t i = 0; i < answers.combinations.size(); ++i)
      text += printApplicationAt(answers, i, printer);
  else
    text = printRoofline(answers, printer);
  options.output.write(text + printer.finish() +
                       pointToRun(wouldGainFromRun(answers), printer.format));
}

} // namespace

void addRoofline(CLI::App &app) {
  const auto options = std::make_shared<RooflineArguments>();
  CLI::App &command = addSubcommand(
      app, "roofline", "What bounds each launch, and which hardware would help",
      "gpufeat roofline build/ --set n=256:8192:x2 -o roofline.html");
  addReportArguments(command, options->reports);
  addLaunchOptions(command, options->launch);
  command.add_flag("--application", options->application,
                   "Only the whole: where its time goes, what would help, and "
                   "the GPUs ranked");
  addQuestionOptions(command, options->question);
  allowDeviceSweep(command, options->question);
  addSilenceOption(command, options->silence);
  addOutputOptions(command, options->output, {"html"});
  command.callback([options] { runRoofline(*options); });
}

} // namespace gpufeat
