#include "utils/gpufeat/query/EmulatedRun.h"

#include "models/base/Error.h"
#include "models/formats/recording/Emulation.h"

namespace gpufeat {
namespace {

std::string reportsOfRun(const std::string &path, const Recording &recording) {
  if (recording.runs.empty())
    throw Error("{} holds no launch", path);
  return std::filesystem::path(path) / emulation::kReportsFolder;
}

} // namespace

QuestionOptions withDefaults(QuestionOptions options,
                             const std::optional<Manifest::Emulation> &run) {
  if (run && options.device.empty())
    options.device = run->device;
  if (run && options.model.empty())
    options.model = run->model;
  return options;
}

bool isSameCode(const Kernel &a, const Kernel &b) {
  const auto codeOf = [&](const Kernel &kernel) {
    return kernel.program
               ? identityOf(kernel, {}, defaultDevice(a.architecture), false)
                     .code
               : 0;
  };
  return codeOf(a) == codeOf(b);
}

EmulatedRun::EmulatedRun(std::string folder, Recording read)
    : path(std::move(folder)), recording(std::move(read)),
      asRun({reportsOfRun(path, recording)},
            withDefaults({}, recording.manifest.emulation)) {}

Answer EmulatedRun::answer(const std::shared_ptr<const LaunchGroup> &group,
                           const Answerer &asked,
                           const Settings &settings) const {
  const std::string &name = recording.buildOf(group->launch).kernel;
  const FoundKernel found = asked.findKernel(name, ""),
                    own = asRun.answerer().findKernel(name, "");
  // What the user says about the data or the cache replaces what the run found.
  const Question &question = asked.question;
  const bool isOverruled =
      (question.cache == Cache::Cold && !group->dataDependent) ||
      std::ranges::any_of(question.hints, [&](const UserHint &hint) {
        return hint.appliesTo(found, asked.reports.plans());
      });
  // What was observed holds for the run's code and arguments. Where one side
  // must guess the data, both do, or their ratio would be wrong.
  const bool usesData = !isOverruled && settings.empty() &&
                        isSameCode(*found.kernel, *own.kernel);
  const auto launchOf = [&](const Kernel &kernel) {
    Launch launch = recordedLaunch(recording.launches[group->launch], kernel);
    if (const auto observed = recording.observations.find(group->launch);
        usesData && observed != recording.observations.end())
      launch.hints.observation = observed->second.bytes;
    return launch;
  };
  if (!found.kernel->program)
    return asked.answer({.found = found}, settings);
  Answer answer = asked.launch(found, launchOf(*found.kernel), settings);
  answer.count = group->count;
  if (isOverruled)
    return answer;
  Answer before = asRun.answerer().launch(own, launchOf(*own.kernel), {});
  if (!before.prediction)
    return before;
  anchorToRun(answer, {group, before.prediction->timeUs});
  return answer;
}

std::vector<Advice> EmulatedRun::advise(const Silence &silence) const {
  // Nothing that is done to a kernel with a smaller share would be noticed.
  constexpr double kLeastShare = 0.02;
  std::vector<Advice> all =
      adviseOnRecording(recording, asRun.answerer(), silence);
  for (const LaunchGroup &group : groupLaunches(recording, GroupBy::Kernel))
    try {
      if (1e3 * group.totalUs.value < kLeastShare * double(recording.kernelNs))
        break;
      if (const Answer one = answer(std::make_shared<LaunchGroup>(group),
                                    asRun.answerer(), {});
          !hasGuessedCauses(one))
        std::ranges::move(adviseOn(one, silence), std::back_inserter(all));
    } catch (const Error &) {
      continue; // `explain` says why this kernel has no answer.
    }
  return distinctAdvice(std::move(all));
}

SourceLocation EmulatedRun::placeOf(const LaunchGroup &group) const try {
  const auto [report, kernel] =
      asRun.answerer().findKernel(recording.buildOf(group.launch).kernel, "");
  return kernel->location.file.empty() ? SourceLocation{report->source}
                                       : kernel->location;
} catch (const Error &) {
  return {};
}

} // namespace gpufeat
