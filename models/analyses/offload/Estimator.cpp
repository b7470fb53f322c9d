// A timing scales the model near its own size. The error is taken to drift like
// a random walk as the work grows, so between two timings the scale is
// interpolated, and beyond them the nearest holds.
#include "models/analyses/offload/Estimator.h"

#include "models/base/Error.h"
#include "models/base/Text.h"
#include "models/formats/report/OpenAcc.h"
#include "models/launches/openacc/Sizes.h"

#include <cmath>
#include <numeric>

namespace gpufeat::offload {
namespace {

/// What is left between two timings: the spread from one run to the next.
constexpr double kTimedFactor = 1.15;
/// For work that rests on a guess at the data.
constexpr double kGuessedFactor = 2;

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

/// By the logarithm of the predicted host time: log(measured / predicted).
using LogErrors = std::multimap<double, double>;

/// Timings whose work lies within `kSameWork` count as one, their mean. That
/// keeps ten thousand of them to a few hundred places.
Correction<WorkSize> fitCorrection(const LogErrors &all) {
  constexpr double kSameWork = 0.03;
  std::vector<WorkSize> places;
  std::vector<double> means;
  double first = -INFINITY;
  for (const auto &[position, error] : all) {
    if (position - first > kSameWork) {
      places.push_back({first = position, 0});
      means.push_back(0);
    }
    const double share = 1 / ++places.back().timings;
    places.back().logHostUs += share * (position - places.back().logHostUs);
    means.back() += share * (error - means.back());
  }
  return Correction<WorkSize>::fit(std::move(places), means);
}

struct Scale {
  double factor = 1;
  bool between = false; ///< There are timings on both sides, or just there.
};

Scale scaleAt(const Correction<WorkSize> &correction, double position) {
  const std::vector<WorkSize> &timed = correction.places;
  return {std::exp(correction.at({position}).logFactor),
          !timed.empty() && timed.front().logHostUs <= position &&
              position <= timed.back().logHostUs};
}

Settings withDefaults(Settings settings, const Function &function) {
  settings.insert(function.defaults.begin(), function.defaults.end());
  return settings;
}

} // namespace

/// That of a random walk, from a start about which nothing is known.
double WorkSize::covariance(const WorkSize &other) const {
  constexpr double kStartVariance = 1e6;
  return kStartVariance + std::min(logHostUs, other.logHostUs);
}

/// Next to none: a user who gives a timing expects to get it back.
double WorkSize::noise() const { return 1e-6 / timings; }

std::vector<Offloadable> findFunctions(const Answerer &answerer,
                                       std::string_view name) {
  std::vector<Offloadable> found;
  for (const Report &report : answerer.reports.reports())
    if (report.openAcc)
      for (const Function &function : report.openAcc->functions)
        if (name.empty() ? function.direct : namesFunction(name, function.name))
          found.push_back({&report, &function, &answerer});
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
  LogErrors hostErrors, deviceErrors;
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
        hostErrors.emplace(position, std::log(*timing.hostUs / times.hostUs));
      if (timing.deviceUs && times.deviceUs() > 0)
        deviceErrors.emplace(position,
                             std::log(*timing.deviceUs / times.deviceUs()));
      ++used;
    } catch (const Error &error) {
      errors.insert(error.what());
    }
  }
  hostCorrection = fitCorrection(hostErrors);
  deviceCorrection = fitCorrection(deviceErrors);
}

Estimate Estimator::estimate(Settings settings) const {
  Estimate result{withDefaults(std::move(settings), *subject.function)};
  result.demand = demandOf(subject, system, result.settings);
  Times &times = result.times = timesOf(result.demand, system);
  const double position = std::log(times.hostUs);
  const Scale host = scaleAt(hostCorrection, position),
              device = scaleAt(deviceCorrection, position);
  for (double *part : {&times.hostUs, &times.hostMemoryUs})
    *part *= host.factor;
  for (double *part : {&times.transferUs, &times.allocationUs, &times.launchUs,
                       &times.reductionUs, &times.kernelUs, &times.remainingUs})
    *part *= device.factor;
  const double doubt = result.demand.dataDependent ? kGuessedFactor : 1;
  result.hostFactor = host.between ? kTimedFactor : doubt * system.hostFactor;
  result.deviceFactor =
      device.between ? kTimedFactor : doubt * system.deviceFactor;
  result.ratioFactor = host.between && device.between
                           ? kTimedFactor
                           : doubt * system.ratioFactor;
  return result;
}

} // namespace gpufeat::offload
