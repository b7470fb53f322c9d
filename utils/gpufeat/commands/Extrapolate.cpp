// gpufeat extrapolate: the profile or timeline of a large run, from small ones.
#include "models/analyses/scaling/Kernels.h"
#include "models/analyses/scaling/Labels.h"
#include "models/base/Error.h"
#include "models/base/Text.h"
#include "utils/gpufeat/commands/Commands.h"
#include "utils/gpufeat/commands/RunInput.h"
#include "utils/gpufeat/query/EmulatedRun.h"
#include "utils/gpufeat/views/ScalingViews.h"

namespace gpufeat {
namespace {

struct ExtrapolateArguments {
  std::vector<std::string> paths, assignments, reports, argumentNames;
  bool perRank = false;
  size_t top = 15, maxEvents = 200'000;
  QuestionOptions question;
  OutputOptions output;
};

scaling::Target parseTarget(const std::vector<std::string> &assignments) {
  scaling::Target target;
  for (const std::string &list : assignments)
    for (const std::string_view text : splitWords(list, ", ")) {
      const size_t equals = text.find('=');
      const std::string name(text.substr(0, equals));
      const auto value = scaling::parseLabel(text.substr(equals + 1));
      if (equals == text.npos || name.empty() || !value)
        throw Error(
            "--at takes NAME=NUMBER, with one number for a name, not '{}'",
            list);
      if (std::ranges::count(target, name, &scaling::Target::value_type::first))
        throw Error("--at {} is given twice", name);
      target.emplace_back(name, *value);
    }
  return target;
}

/// As where the program was compiled anew for each size.
bool holdsDifferentBuilds(const ReportSet &reports) {
  std::map<std::string_view, const Kernel *> first;
  for (const Report &report : reports.reports())
    for (const Kernel &kernel : report.kernels)
      if (!isSameCode(
              kernel,
              *first.emplace(kernel.mangledName, &kernel).first->second))
        return true;
  return false;
}

void useReports(scaling::Extrapolation &extrapolation,
                ExtrapolateArguments &options) {
  const scaling::Run &nearest =
      extrapolation.measurements().runs[extrapolation.runsByNearness().front()];
  if (nearest.launches.empty())
    throw Error("reports are given, but {} has no kernel launches",
                nearest.source);
  Query query(options.reports,
              withDefaults(options.question, nearest.emulation));
  if (nearest.emulation && holdsDifferentBuilds(query.reportSet()))
    return fmt::print(stderr, "gpufeat: warning: the runs' kernels differ in "
                              "their code, so all are by their curves\n");
  if (scaling::predictKernels(
          extrapolation,
          query.answererForRunOn(nearest.launches.front().gpu)) == 0 &&
      !nearest.emulation)
    reportFailure(
        "the reports gave the time of no kernel, so all are by their curves");
}

void extrapolate(ExtrapolateArguments &options) {
  const scaling::Target target = parseTarget(options.assignments);
  scaling::InputOptions input{.argumentNames = options.argumentNames,
                              .keepsEvents =
                                  options.output.formatName == "perfetto",
                              .withReports = !options.reports.empty()};
  for (const auto &[name, value] : target)
    input.wanted.push_back(name);
  if (isJsonLines(options.output))
    return options.output.write(jsonLinesOf(options.paths, input));
  if (target.empty())
    throw Error("say where to: --at NAME=VALUE, once for each parameter");

  scaling::Inputs inputs = readRuns(options.paths, input);
  scaling::Extrapolation extrapolation(std::move(inputs.runs), target);
  options.reports.insert(options.reports.end(), inputs.reports.begin(),
                         inputs.reports.end());
  const QuestionOptions &question = options.question;
  if (!options.reports.empty())
    useReports(extrapolation, options);
  else if (!(question.device + question.model + question.cache).empty() ||
           !question.hints.empty())
    throw Error("--device, --model, --cache and --hint need --report");
  for (const scaling::Projection &row : extrapolation.rows)
    if (!row.error.empty())
      reportFailure(
          fmt::format("{} of {}: {}", row.metric, row.callpath, row.error));

  if (input.keepsEvents) {
    const scaling::Timeline timeline = scaling::predictTimeline(extrapolation);
    for (const std::string &warning : timeline.warnings)
      fmt::print(stderr, "gpufeat: warning: {}\n", warning);
    return writeOutput(options.output.file, [&](const Print &print) {
      printTimeline(timeline, options.maxEvents, print);
    });
  }
  const ScalingSummary summary(extrapolation, options.perRank);
  options.output.write(
      options.output.isHtml()
          ? scalingPage(summary)
          : renderScaling(summary, options.output.format(), options.top));
}

} // namespace

void addExtrapolate(CLI::App &app) {
  const auto options = std::make_shared<ExtrapolateArguments>();
  CLI::App &command =
      addSubcommand(app, "extrapolate",
                    "The profile or timeline of a large run, from small ones",
                    "gpufeat extrapolate runs/* --at n=100000 --at p=64");
  command
      .add_option("RUN", options->paths,
                  "Recordings, callgrind files, Extra-P files, launch tables, "
                  "or folders of them. "
                  "PATH:n=100,p=4 gives one its parameters")
      ->type_name("")
      ->required();
  command
      .add_option("--at", options->assignments, "A parameter of the large run")
      ->type_name("NAME=VALUE")
      ->allow_extra_args(false);
  command
      .add_option("--args", options->argumentNames,
                  "Names the numbers on callgrind files' command lines, in "
                  "order; _ skips one")
      ->type_name("NAME,...")
      ->delimiter(',')
      ->allow_extra_args(false);
  command
      .add_option("--report,--reports", options->reports,
                  "A report or a folder of them: kernels get their time and "
                  "misses from the static model")
      ->type_name("REPORT")
      ->allow_extra_args(false);
  command.add_flag("--per-rank", options->perRank,
                   "Means over the ranks. Default: sums");
  command.add_option("--top", options->top, "Call paths in text and Markdown")
      ->capture_default_str()
      ->check(CLI::PositiveNumber);
  command
      .add_option("--max-events", options->maxEvents,
                  "A timeline's loops are folded to about this size")
      ->capture_default_str()
      ->check(CLI::Range(1, 100'000'000));
  addQuestionOptions(command, options->question);
  command.remove_option(command.get_option("--set"));
  command.get_option("--device")
      ->description("An id from 'gpufeat devices', or a device file. Default: "
                    "the GPU of the runs");
  addOutputOptions(command, options->output, {"html", "perfetto", "jsonl"});
  command.callback([options] { extrapolate(*options); });
}

} // namespace gpufeat
