// gpufeat diff: what changed between two builds, why, and whether that passes.
#include "models/base/Error.h"
#include "models/base/Text.h"
#include "models/formats/recording/Manifest.h"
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
  if (options.launch.empty() &&
      isEmulatedRun(options.before) != isEmulatedRun(options.after))
    throw Error("give two runs or two builds; for a build on a run's launches, "
                "add --launches RUN");
  Query oldBuild({options.before}, options.question, options.launch.table);
  Query newBuild({options.after}, options.question, options.launch.table);
  Answers before = oldBuild.ask(options.launch, {.checks = false});
  Answers after = newBuild.ask(options.launch, {.checks = false});
  // What the old build got wrong, or lacks, is no fault of this change.
  Query::reportBadRows(after);
  Query::reportUnusedOptions({{&oldBuild, &before}, {&newBuild, &after}});

  // One count may uncover another.
  constexpr int kMaxRounds = 3;
  for (int round = 0; round < kMaxRounds; ++round) {
    const Names counts = findOpenCounts(before, after);
    if (counts.empty())
      break;
    oldBuild.set(counts, kAssumedCount);
    newBuild.set(counts, kAssumedCount);
    before = oldBuild.ask(options.launch, {.checks = false});
    after = newBuild.ask(options.launch, {.checks = false});
    fmt::print(stderr,
               "gpufeat: note: both builds are compared with {:.0f} for {}; "
               "give the real counts with --set\n",
               kAssumedCount, listSome({counts.begin(), counts.end()}));
  }

  std::vector<Change> changes = findChanges(before, after);
  const Names missing = findMissingSources(changes, newBuild.reportSet());
  const BuildTotals totals = applyGate(changes, gate, missing);
  options.output.write(
      options.output.isSarif()
          ? renderSarif(changes, GPUFEAT_VERSION)
          : renderChanges(changes, gate, totals, options.output.format()));
  if (std::ranges::any_of(changes, &Change::fails))
    failGate();
  for (const std::string &source : missing)
    fmt::print(stderr,
               "gpufeat: warning: the report of {} is missing from {}, so its "
               "kernels are not compared\n",
               source, options.after);
  const auto untimed = std::ranges::count_if(changes, [](const Change &change) {
    return !change.oldCost || !change.newCost ||
           (change.before && change.after && !change.growth &&
            change.newCost->launches > 0);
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
  command
      .add_option("OLD", options->before,
                  "A report, a folder of them, or a gpufeat run")
      ->type_name("")
      ->required();
  command.add_option("NEW", options->after, "Likewise")
      ->type_name("")
      ->required();
  command
      .add_option("--fail-above", options->threshold,
                  "Exit with 1 where the build's total, or a kernel's, rises "
                  "by more than this")
      ->type_name("PERCENT");
  addLaunchOptions(command, options->launch);
  addQuestionOptions(command, options->question);
  addOutputOptions(command, options->output, {"sarif"});
  command.callback([options] { runDiff(*options); });
}

} // namespace gpufeat
