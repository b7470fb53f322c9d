// Groups rows by kernel, then explains, advises and sweeps on all cores.
#include "utils/gpufeat/pages/Survey.h"

#include "models/analyses/explain/Inspection.h"
#include "models/base/Demangle.h"
#include "models/base/Parallel.h"
#include "models/launches/answer/Describe.h"
#include "utils/gpufeat/views/AdviceViews.h"
#include "utils/gpufeat/views/ApplicationViews.h"

#include <fmt/format.h>

#include <cmath>

namespace gpufeat {
namespace {

/// A recording may hold thousands of launches of one kernel.
constexpr size_t kMaxAdvisedRows = 32;
constexpr size_t kMaxKernelsSweptUnasked = 24;
/// Such a sweep goes by factors of two. It starts far below the size of a long
/// launch, and just below that of a short one, where little is left to see.
constexpr int kUnaskedSteps = 7, kStepsBelowLong = 4, kStepsBelowShort = 2;
constexpr double kShortLaunchUs = 20;
/// A size is no smaller than this, and doubling it adds this much work.
constexpr double kSmallestSize = 16, kLeastGrowthOfSize = 1.5;

std::vector<KernelSurvey> groupByKernel(const Answers &answers) {
  std::vector<KernelSurvey> kernels;
  std::map<std::pair<const Kernel *, std::string_view>, size_t> places;
  for (const AnswerRow *row : answers.rowsAt(answers.combinations.size() - 1)) {
    const auto [place, isNew] = places.try_emplace(
        {row->answer.found.kernel, row->name}, kernels.size());
    if (isNew)
      kernels.push_back({.label = shortName(demangle(row->name))});
    KernelSurvey &kernel = kernels[place->second];
    kernel.rows.push_back(row);
    kernel.total.add(row->answer);
    kernel.measuredUs += row->measured ? row->measured->totalUs : 0;
  }
  for (KernelSurvey &kernel : kernels)
    std::ranges::stable_sort(kernel.rows, std::greater(), [](auto *row) {
      return std::pair(totalUsOf(row->answer),
                       row->answer.prediction.has_value());
    });
  std::ranges::stable_sort(kernels, std::greater(), [](const auto &kernel) {
    return std::pair(kernel.total.timeUs.value, kernel.measuredUs);
  });
  std::map<std::string, unsigned> uses;
  for (KernelSurvey &kernel : kernels) {
    if (const unsigned use = ++uses[kernel.label]; use > 1)
      kernel.label += fmt::format(" ({})", use);
    kernel.anchor = fmt::format("kernel-{}", &kernel - kernels.data() + 1);
  }
  return kernels;
}

void addStep(Sweep &sweep, double value, const Answer &answer) {
  if (!answer.prediction)
    return;
  const Prediction &prediction = *answer.prediction;
  sweep.device = answer.device;
  sweep.steps.push_back(
      {value, prediction.timeUs, limitOf(prediction), placeOnRoofline(answer)});
}

/// `last` is the row of the last combination and the first device.
std::vector<Sweep> sweepsAsked(const Answers &answers, const AnswerRow &last,
                               const std::string &name,
                               const std::vector<size_t> &combinations) {
  const AnswerRow *first =
      &last - (answers.combinations.size() - 1) * answers.deviceCount;
  std::vector<Sweep> sweeps(answers.deviceCount, {name});
  for (size_t device = 0; device < answers.deviceCount; ++device)
    for (const size_t combination : combinations) {
      const AnswerRow &row = first[combination * answers.deviceCount + device];
      addStep(sweeps[device], row.settings.at(name), row.answer);
    }
  return sweeps;
}

/// Over the value, set or the source's own, that the work grows with most.
Sweep sweepUnasked(const AnswerRow &row) {
  const Answer &answer = row.answer;
  const auto answerAt = [&](const std::string &name, double value) {
    Work work{&answer, row.settings};
    work.settings[name] = value;
    return answerAgain(work, *answer.answerer);
  };
  Settings sizes = row.settings;
  sizes.merge(
      bindSite(*answer.site, *answer.found.kernel, *answer.device, row.settings)
          .defaults);
  Sweep sweep;
  double most =
      kLeastGrowthOfSize * answer.prediction->features.warpInstructions;
  for (const auto &[name, value] : sizes) {
    if (value < kSmallestSize || value != std::floor(value))
      continue;
    if (const auto doubled = answerAt(name, 2 * value).prediction;
        doubled && doubled->features.warpInstructions > most) {
      most = doubled->features.warpInstructions;
      sweep.name = name;
    }
  }
  const int below = answer.prediction->timeUs.value < kShortLaunchUs
                        ? kStepsBelowShort
                        : kStepsBelowLong;
  for (int step = 0; !sweep.name.empty() && step < kUnaskedSteps; ++step) {
    const double value =
        std::floor(std::ldexp(sizes.at(sweep.name), step - below));
    if (const Answer at = answerAt(sweep.name, value);
        value >= kSmallestSize && at.prediction &&
        at.prediction->features.footprintBytes <= answer.device->memoryBytes)
      addStep(sweep, value, at);
  }
  return sweep;
}

void inspect(KernelSurvey &kernel, const Silence &silence) {
  for (size_t i = 0; i < std::min(kernel.rows.size(), kMaxAdvisedRows); ++i) {
    const Answer &answer = kernel.rows[i]->answer;
    if (!answer.prediction)
      break;
    const Inspection launch(answer);
    const std::vector<Advice> found = adviseOn(launch, silence);
    if (i == 0) {
      kernel.explanation = explain(launch);
      kernel.mainAdvice = found;
    }
    for (const Advice &advice : found)
      if (const auto known =
              std::ranges::find(kernel.advice, advice.id, &Advice::id);
          known != kernel.advice.end())
        known->savedUs += advice.savedUs;
      else
        kernel.advice.push_back(advice);
  }
  std::ranges::stable_sort(kernel.advice, std::greater(), &Advice::savedUs);
}

} // namespace

std::vector<std::string> sweptNames(const Answers &answers) {
  std::vector<std::string> names;
  for (const auto &[name, value] : answers.combinations.back())
    if (combinationsAlong(answers, name).size() > 1)
      names.push_back(name);
  return names;
}

std::vector<size_t> combinationsAlong(const Answers &answers,
                                      const std::string &name) {
  const std::vector<Settings> &all = answers.combinations;
  std::vector<size_t> along;
  for (size_t i = 0; i < all.size(); ++i)
    if (std::ranges::equal(all[i], all.back(), [&](auto &a, auto &b) {
          return a == b || a.first == name;
        }))
      along.push_back(i);
  std::ranges::stable_sort(along, {},
                           [&](size_t i) { return all[i].at(name); });
  return along;
}

Survey surveyAnswers(const Answers &answers, const std::vector<Advice> &ofRun,
                     const Silence &silence) {
  Survey survey{
      groupByKernel(answers),
      adviseOnPrograms(answers.rowsAt(answers.combinations.size() - 1),
                       silence),
      assessApplication(workOf(answers, answers.combinations.size() - 1))};
  std::ranges::copy(ofRun, std::back_inserter(survey.advice));
  std::map<std::string, std::vector<size_t>> asked;
  for (const std::string &name : sweptNames(answers))
    asked[name] = combinationsAlong(answers, name);
  parallelFor(survey.kernels.size(), [&](size_t i) {
    KernelSurvey &kernel = survey.kernels[i];
    const AnswerRow &main = kernel.main();
    inspect(kernel, silence);
    for (const auto &[name, combinations] : asked)
      std::ranges::move(sweepsAsked(answers, main, name, combinations),
                        std::back_inserter(kernel.sweeps));
    if (asked.empty() && i < kMaxKernelsSweptUnasked && main.answer.site &&
        main.answer.prediction)
      kernel.sweeps = {sweepUnasked(main)};
    std::erase_if(kernel.sweeps,
                  [](const Sweep &sweep) { return sweep.steps.size() < 2; });
  });
  for (const KernelSurvey &kernel : survey.kernels) {
    std::ranges::copy(kernel.advice, std::back_inserter(survey.advice));
    survey.total += kernel.total;
  }
  std::ranges::stable_sort(survey.advice, std::greater(), &Advice::savedUs);
  return survey;
}

} // namespace gpufeat
