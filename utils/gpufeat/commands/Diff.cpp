// gpufeat diff: what changed between two builds, why, and whether that passes.
#include "models/base/Error.h"
#include "models/base/Text.h"
#include "utils/gpufeat/commands/Commands.h"
#include "utils/gpufeat/views/ChangeViews.h"

namespace gpufeat {
namespace {

struct DiffArguments {
  std::string before, after, threshold;
  LaunchOptions launch;
  QuestionOptions question;
  OutputOptions output;
};

Gate parseGate(std::string_view threshold) {
  if (threshold.empty())
    return std::nullopt;
  // Without the sign, 0.1 could mean 10% as well as 0.1%.
  const bool hasSign = threshold.ends_with('%');
  const auto percent =
      parseNumber(threshold.substr(0, threshold.size() - hasSign));
  if (!percent || !std::isfinite(*percent) || *percent < 0 ||
      (!hasSign && *percent > 0 && *percent < 1))
    throw Error("--fail-above is '{}', not a percentage such as 10%",
                threshold);
  return *percent / 100;
}

void runDiff(const DiffArguments &options) {
  const Gate gate = parseGate(options.threshold);
  Query oldBuild({options.before}, options.question);
  Query newBuild({options.after}, options.question);
  const Answers before = oldBuild.ask(options.launch, {.checks = false});
  const Answers after = newBuild.ask(options.launch, {.checks = false});
  // What the old build got wrong, or lacks, is no fault of this change.
  Query::reportBadRows(after);
  Query::reportUnusedOptions({{&oldBuild, &before}, {&newBuild, &after}});

  const std::vector<Change> changes = findChanges(before, after);
  options.output.write(
      options.output.isSarif()
          ? renderSarif(changes, gate, GPUFEAT_VERSION)
          : renderChanges(changes, gate, options.output.format()));
  if (std::ranges::any_of(changes, [&](auto &c) { return fails(c, gate); }))
    failGate();
  const auto untimed = std::ranges::count_if(changes, [](const Change &change) {
    return change.before && change.after && !change.growth;
  });
  if (gate && untimed)
    fmt::print(stderr,
               "gpufeat: warning: {} of {} launches have no time to compare; "
               "give sizes with --set or --launches\n",
               untimed, changes.size());
}

} // namespace

void addDiff(CLI::App &app) {
  const auto options = std::make_shared<DiffArguments>();
  CLI::App &command = addSubcommand(
      app, "diff", "What changed between two builds, and why",
      "gpufeat diff old/ new/ --fail-above 10% --format markdown");
  command.add_option("OLD", options->before, "A report, or a folder of them")
      ->type_name("")
      ->required();
  command.add_option("NEW", options->after, "Likewise")
      ->type_name("")
      ->required();
  command
      .add_option("--fail-above", options->threshold,
                  "Exit with 1 where a launch is slower by more than this")
      ->type_name("PERCENT");
  addLaunchOptions(command, options->launch);
  addQuestionOptions(command, options->question);
  addOutputOptions(command, options->output, {"sarif"});
  command.callback([options] { runDiff(*options); });
}

} // namespace gpufeat
