// A timing scales the model near its own size; between two, the scale is
// interpolated, and beyond them the nearest holds.
#include "models/analyses/offload/Estimator.h"

#include "models/formats/report/OpenAcc.h"
#include "models/launches/openacc/Sizes.h"
#include "models/base/Error.h"
#include "models/base/Text.h"

#include <cmath>
#include <numeric>

namespace gpufeat::offload {
namespace {

/// What is left between two timings: the spread from one run to the next.
constexpr double timedFactor = 1.15;
/// For work that rests on a guess at the data.
constexpr double guessedFactor = 2;

bool namesFunction(std::string_view name, std::string_view whole) {
  std::string bare;
  int depth = 0;
  for (const char letter : whole) {
    depth += letter == '<';
    if (depth == 0)
      bare += letter;
    depth -= letter == '>' && depth > 0;
  }
  const std::string scoped = "::" + std::string(name);
  return name == whole || name == bare || whole.ends_with(scoped) ||
         bare.ends_with(scoped);
}

struct Correction {
  double factor = 1;
  bool between = false;
};

Correction correctionAt(const std::map<double, std::vector<double>> &known,
                        double position) {
  if (known.empty())
    return {};
  const auto mean = [](auto entry) {
    return std::reduce(entry->second.begin(), entry->second.end()) /
           static_cast<double>(entry->second.size());
  };
  const auto above = known.lower_bound(position);
  if (above == known.end())
    return {std::exp(mean(std::prev(above)))};
  if (above == known.begin())
    return {std::exp(mean(above)), above->first == position};
  const auto below = std::prev(above);
  return {std::exp(std::lerp(mean(below), mean(above),
                             (position - below->first) /
                                 (above->first - below->first))),
          true};
}

Settings withDefaults(Settings settings, const Function &function) {
  settings.insert(function.defaults.begin(), function.defaults.end());
  return settings;
}

} // namespace

std::vector<Offloadable> findFunctions(const ReportSet &reports,
                                       std::string_view name,
                                       const Answerer &answerer,
                                       const Question &question) {
  std::vector<Offloadable> found;
  for (const Report &report : reports.reports())
    if (report.openAcc)
      for (const Function &function : report.openAcc->functions)
        if (name.empty() ? function.direct : namesFunction(name, function.name))
          found.push_back({&report, &function, &answerer, &question});
  return found;
}

bool isTimingOf(const Timing &timing, const Offloadable &subject) {
  return namesFunction(lowerCase(timing.function),
                       lowerCase(subject.function->name)) &&
         (timing.source.empty() ||
          sharedPathTail(timing.source, subject.report->source) > 0 ||
          sharedPathTail(timing.source, subject.function->location.file) > 0);
}

Settings settingsOf(const Timing &timing, const Function &function) {
  Settings settings;
  for (const auto &[spelling, value] : timing.sizes) {
    std::string name = nameMeant(function, spelling);
    // A spreadsheet may have changed the header's letter case.
    for (const Size &size : function.sizes)
      if (name.empty() && lowerCase(size.name) == lowerCase(spelling))
        name = size.name;
    if (!name.empty())
      settings[name] = value;
  }
  settings = withDefaults(std::move(settings), function);
  for (const Size &size : function.sizes)
    if (!settings.contains(size.name))
      throw Error("it does not give {}", size.name);
  return settings;
}

Estimator::Estimator(const Offloadable &subject, const System &system)
    : subject(subject), system(system) {
  std::map<Settings, Times> predicted;
  for (const Timing &timing : system.timings) {
    if (timing.benchmark || !isTimingOf(timing, subject))
      continue;
    try {
      const Settings settings = settingsOf(timing, *subject.function);
      if (!predicted.contains(settings))
        predicted.emplace(settings,
                          timesOf(demandOf(subject, system, settings), system));
      const Times &times = predicted[settings];
      const double position = std::log(times.hostUs);
      if (timing.hostUs)
        hostCorrections[position].push_back(
            std::log(*timing.hostUs / times.hostUs));
      if (timing.deviceUs && times.deviceUs() > 0)
        deviceCorrections[position].push_back(
            std::log(*timing.deviceUs / times.deviceUs()));
      ++used;
    } catch (const Error &error) {
      errors.insert(error.what());
    }
  }
}

Estimate Estimator::estimate(Settings settings) const {
  Estimate result{withDefaults(std::move(settings), *subject.function)};
  result.demand = demandOf(subject, system, result.settings);
  Times &times = result.times = timesOf(result.demand, system);
  const double position = std::log(times.hostUs);
  const Correction host = correctionAt(hostCorrections, position),
                   device = correctionAt(deviceCorrections, position);
  for (double *part : {&times.hostUs, &times.hostMemoryUs})
    *part *= host.factor;
  for (double *part : {&times.transferUs, &times.allocationUs, &times.launchUs,
                       &times.reductionUs, &times.kernelUs, &times.remainingUs})
    *part *= device.factor;
  const double doubt = result.demand.dataDependent ? guessedFactor : 1;
  result.hostFactor = host.between ? timedFactor : doubt * system.hostFactor;
  result.deviceFactor =
      device.between ? timedFactor : doubt * system.deviceFactor;
  result.ratioFactor =
      host.between && device.between ? timedFactor : doubt * system.ratioFactor;
  return result;
}

} // namespace gpufeat::offload
