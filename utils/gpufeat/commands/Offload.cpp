// gpufeat offload: host or GPU at each size, the crossover, and the fix-it.
#include "models/analyses/offload/Describe.h"
#include "models/base/Error.h"
#include "models/base/Parallel.h"
#include "models/base/Text.h"
#include "models/formats/report/OpenAcc.h"
#include "models/launches/answer/Describe.h"
#include "models/launches/input/Assignments.h"
#include "models/launches/openacc/Sizes.h"
#include "utils/gpufeat/commands/Commands.h"
#include "utils/gpufeat/views/OffloadViews.h"

namespace gpufeat {
namespace {

using namespace offload;

/// Each takes a millisecond or more.
constexpr std::size_t kMaxRows = 100'000;

struct OffloadArguments {
  std::vector<std::string> reports, varied;
  std::string function, system{kDefaultSystem};
  unsigned threads = 0;
  bool fix = false;
  QuestionOptions question;
  OutputOptions output;
};

std::vector<Offloadable> chooseFunctions(const Answerer &answerer,
                                         const std::string &name) {
  std::vector<Offloadable> found = findFunctions(answerer, name);
  if (!found.empty())
    return found;
  std::vector<std::string> names;
  for (const Offloadable &other : findFunctions(answerer, ""))
    names.push_back(other.function->name);
  if (names.empty())
    throw Error("no function in the reports has an OpenACC compute region");
  throw Error("there is no OpenACC function '{}'; there are {}", name,
              listSome(names));
}

void checkNames(const std::vector<Offloadable> &subjects, const Names &names,
                std::string_view option) {
  std::vector<std::string> known;
  for (const Offloadable &subject : subjects)
    for (const Size &size : subject.function->sizes)
      if (std::ranges::count(known, size.name) == 0)
        known.push_back(size.name);
  for (const std::string &name : names)
    if (std::ranges::all_of(subjects, [&](const Offloadable &subject) {
          return nameMeant(*subject.function, name).empty();
        }))
      throw Error("{} {}: nothing depends on that name; {}", option, name,
                  known.empty() ? "all sizes are constants"
                                : "the sizes are " + listSome(known));
}

void applyFixes(const std::vector<Decision> &decisions) {
  std::vector<Edit> edits;
  for (const Decision &decision : decisions) {
    edits.insert(edits.end(), decision.edits.begin(), decision.edits.end());
    if (!decision.noEdits.empty())
      reportFailure(fmt::format("{} gets no fix-it: {}",
                                decision.subject.function->name,
                                decision.noEdits));
  }
  applyEdits(edits);
  fmt::print(stderr, "gpufeat: changed {} directives\n", edits.size());
}

void runOffload(const OffloadArguments &options) {
  System system = findSystem(options.system);
  if (options.threads)
    system.threads = options.threads;
  const Query query(options.reports, options.question);
  Question question = query.question();
  question.device = system.device = question.device.value_or(system.device);
  const Answerer answerer(query.reportSet(), question);
  const std::vector<Offloadable> subjects =
      chooseFunctions(answerer, options.function);
  const std::vector<Settings> settings =
      parseSettings(options.question.assignments);
  if (settings.size() > kMaxRows)
    throw Error("--set gives more than {} rows", kMaxRows);
  Names set;
  for (const auto &[name, value] : settings.front())
    set.insert(name);
  checkNames(subjects, set, "--set");
  checkNames(subjects, {options.varied.begin(), options.varied.end()},
             "--vary");
  for (const UserHint &hint : question.hints)
    if (!hint.appliesTo(query.reportSet()))
      throw Error("{}", hint.describeMismatch());

  std::vector<Decision> decisions(subjects.size());
  parallelFor(subjects.size(), [&](std::size_t i) {
    decisions[i] = decide(subjects[i], system, settings, options.varied);
  });
  options.output.write(
      options.output.isHtml()
          ? decisionsPage(decisions, system)
          : renderDecisions(decisions, system, options.output.format()));
  for (const Decision &decision : decisions)
    for (const Decision::Row &row : decision.rows)
      if (!row.error.empty())
        reportFailure(fmt::format("{}{}{}: {}", decision.subject.function->name,
                                  row.given.empty() ? "" : " at ",
                                  describeSettings(row.given), row.error));
  if (options.fix)
    applyFixes(decisions);
}

} // namespace

void addOffload(CLI::App &app) {
  const auto options = std::make_shared<OffloadArguments>();
  CLI::App &command =
      addSubcommand(app, "offload",
                    "Host or GPU for an OpenACC function, and from which size",
                    "gpufeat offload solver.o.gpufeat.json --function relax "
                    "--set n=100,1000");
  addReportArguments(command, options->reports);
  command
      .add_option(
          "--function", options->function,
          "Default: each that has a directive. A caller of them works too")
      ->type_name("NAME");
  command
      .add_option("--system", options->system,
                  "A bundled system, or a file from 'gpufeat calibrate "
                  "--system'. Default: " +
                      options->system)
      ->type_name("SYSTEM");
  command
      .add_option("--vary", options->varied,
                  "The sizes that the crossover is sought in, together")
      ->type_name("NAME")
      ->delimiter(',')
      ->allow_extra_args(false);
  command
      .add_option(
          "--threads", options->threads,
          "Host threads that share parallel loops. Default: the system's")
      ->type_name("N")
      ->check(CLI::Range(1, 4096));
  command.add_flag("--fix", options->fix,
                   "Write the crossover into the source, as if clauses");
  addQuestionOptions(command, options->question);
  command.get_option("--device")->description("Another GPU than the system's");
  addOutputOptions(command, options->output, {"html"});
  command.callback([options] { runOffload(*options); });
}

} // namespace gpufeat
