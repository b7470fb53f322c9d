// gpufeat dump: what each stage makes of a launch.
#include "models/kernel/dump/Dump.h"
#include "models/launches/answer/Describe.h"
#include "utils/gpufeat/commands/Commands.h"
#include "utils/gpufeat/commands/SiteOrLaunch.h"
#include "utils/gpufeat/views/AnswerViews.h"

namespace gpufeat {
namespace {

const std::vector<std::string> kStages{"program", "machine-code", "samples",
                                       "features", "bounds"};

struct DumpArguments : AskingOptions {
  std::vector<std::string> stages = kStages;
};

/// In the order of `kStages`. Without a time, only the first two are known.
std::vector<std::string> dumpsOf(const Answer &answer) {
  const Kernel *kernel = answer.found.kernel;
  if (!kernel || !kernel->program || !answer.answerer)
    return {};
  const Plan &plan = answer.plan();
  std::vector dumps{dumpProgram(*kernel->program, plan),
                    dumpMachineCode(*kernel->program, plan)};
  if (!answer.prediction)
    return dumps;
  const Question &question = answer.answerer->question;
  const Prediction again =
      predict(*kernel, plan, answer.prediction->launch, *answer.device,
              question.model.get(), question.cache, {.notesSamples = true});
  dumps.insert(
      dumps.end(),
      {dumpSamples(plan, again.evidence->execution),
       dumpFeatures(again.features),
       dumpBounds(findLimits(again.features, *answer.device,
                             question.model->constants, question.cache),
                  again)});
  return dumps;
}

void runDump(const DumpArguments &options) {
  Query query(options.reports, options.question, options.launch.table);
  const Answers answers = askSitesOrLaunch(query, options.launch);
  writeOutput(options.output.file, [&](const Print &print) {
    for (AnswerRow row : answers.rows) {
      // Of a site's launches, the one that contributes most time.
      if (row.answer.prediction)
        row.answer.launch = row.answer.prediction->launch;
      print(fmt::format("== {}\n", describeLaunch(row)));
      const std::vector<std::string> dumps = dumpsOf(row.answer);
      for (size_t stage = 0; stage < dumps.size(); ++stage)
        if (std::ranges::count(options.stages, kStages[stage]) > 0)
          print(fmt::format("-- {}\n{}", kStages[stage], dumps[stage]));
      if (!row.answer.prediction)
        print(fmt::format("-- no time: {}\n",
                          describeMissingTime(row.answer, "--set ")));
    }
  });
}

} // namespace

void addDump(CLI::App &app) {
  CLI::App &command = addSubcommand(
      app, "dump", "What each stage of a prediction makes of a launch",
      "gpufeat dump build/ --kernel saxpy --stage samples");
  const auto options = std::make_shared<DumpArguments>();
  addSiteOrLaunchOptions(command, *options);
  command.add_option("--stage", options->stages, "Only these stages")
      ->check(CLI::IsMember(kStages))
      ->delimiter(',')
      ->allow_extra_args(false);
  command.add_option("-o,--output", options->output.file, "Write to this file")
      ->type_name("FILE");
  command.callback([options] { runDump(*options); });
}

} // namespace gpufeat
