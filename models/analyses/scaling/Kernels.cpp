// The static model also predicts the small runs, and its errors there correct
// its prediction for the large one, as a recorded kernel's would.
#include "models/analyses/scaling/Kernels.h"

#include "models/analyses/scaling/Launches.h"
#include "models/base/Error.h"
#include "models/base/Parallel.h"
#include "models/formats/launch/Arguments.h"
#include "models/launches/answer/Describe.h"

#include <algorithm>
#include <cmath>

namespace gpufeat::scaling {
namespace {

constexpr double kSectorBytes = 32;
using LaunchesByRun = std::vector<std::vector<const CountedLaunch *>>;

/// Sums over launches.
struct Cost {
  double launches = 0;
  Ranged timeUs;
  double l1Misses = 0, l2Misses = 0;
  bool dataDependent = false;
  /// Both are of the launch that takes most of the time.
  std::string model;
  Position position;
};

Cost costOf(const std::vector<TypicalLaunch> &launches, FoundKernel found,
            const Answerer &answerer) {
  Cost cost;
  double longestUs = -1;
  for (const auto &[launch, count] : launches) {
    if (count == 0)
      continue;
    const Answer answer = answerer.launch(found, launch, {});
    if (!answer.prediction)
      throw Error("{}", describeMissingTime(answer, "a recorded value of "));
    const Prediction &one = *answer.prediction;
    cost.launches += count;
    cost.timeUs += count * one.timeUs;
    cost.l1Misses += count * one.features.l1MissSectors;
    cost.l2Misses += count * one.features.dramReadBytes / kSectorBytes;
    cost.dataDependent |= one.dataDependent;
    if (count * one.timeUs.value > longestUs) {
      longestUs = count * one.timeUs.value;
      const Question &question = answerer.question;
      cost.position =
          positionOf(one.features,
                     findLimits(one.features, *answer.device,
                                question.model->constants, question.cache),
                     one.timeUs.value);
      cost.model = fmt::format(
          "static model of <<<{}, {}>>>({:.80}){} on {}, limited by {}",
          describeDimensions(launch.grid), describeDimensions(launch.block),
          formatArguments(launch.arguments, *found.kernel),
          launches.size() > 1 ? " and others" : "", answer.device->id,
          limitOf(one));
    }
  }
  return cost;
}

Correction<Position> correctionOf(const LaunchesByRun &launches,
                                  const ScaledLaunches &scaled,
                                  FoundKernel found, const Answerer &answerer) {
  std::vector<Position> positions;
  std::vector<double> errors;
  for (size_t run = 0; run < launches.size(); ++run) {
    double measuredUs = 0;
    for (const CountedLaunch *launch : launches[run])
      measuredUs += launch->totalUs;
    const Cost cost = costOf(scaled.byRun[run], found, answerer);
    if (cost.launches > 0 && measuredUs > 0) {
      positions.push_back(cost.position);
      errors.push_back(std::log(measuredUs / cost.timeUs.value));
    }
  }
  return Correction<Position>::fit(std::move(positions), errors);
}

/// Overloads and equal names of several files share a call path.
Cost costAtTarget(const Extrapolation &extrapolation,
                  const std::map<std::string, LaunchesByRun> &kernels,
                  const Answerer &answerer) {
  Cost sum;
  for (const auto &[key, launches] : kernels) {
    const CountedLaunch &any =
        *std::ranges::find_if_not(launches, [](const auto &own) {
           return own.empty();
         })->front();
    const FoundKernel found = answerer.findKernel(any.kernel, any.source);
    if (!found.kernel->program)
      throw Error("{}", found.kernel->failure);
    const ScaledLaunches scaled =
        scaleLaunches(extrapolation, *found.kernel, launches);
    const Cost cost = costOf(scaled.atTarget, found, answerer);
    if (cost.dataDependent && extrapolation.measurements().runs[0].emulation)
      throw Error("its work depends on data, which only the runs had");
    const double correction =
        std::exp(correctionOf(launches, scaled, found, answerer)
                     .at(cost.position)
                     .logFactor);
    sum.launches += cost.launches;
    sum.timeUs.value += cost.timeUs.value * correction;
    sum.timeUs.low +=
        cost.timeUs.low * std::min(correction, 1.) * scaled.lowFactor;
    sum.timeUs.high +=
        cost.timeUs.high * std::max(correction, 1.) * scaled.highFactor;
    sum.l1Misses += cost.l1Misses;
    sum.l2Misses += cost.l2Misses;
    sum.dataDependent |= cost.dataDependent;
    sum.model = cost.model;
    if (std::abs(correction - 1) >= 0.005)
      sum.model += fmt::format(", times {:.2f} from the runs", correction);
  }
  if (sum.launches == 0)
    throw Error("it is not launched at the target");
  return sum;
}

/// The new rows. The launches of one rank stand for those of all.
std::vector<Projection> applyCost(const Cost &cost, const Ranged &calls,
                                  Projection &time) {
  const auto scaled = [&](Ranged one) {
    return Ranged{one.value * calls.value / cost.launches,
                  one.low * calls.low / cost.launches,
                  one.high * calls.high / cost.launches};
  };
  time.fit = {scaled(cost.timeUs)};
  time.model = cost.model;
  time.isFromReport = true;
  time.runToAdd.reset();
  time.note = cost.dataDependent ? "its work depends on data" : "";
  std::vector<Projection> rows;
  for (const auto &[name, misses] :
       {std::pair(metric::kL1Misses, cost.l1Misses),
        {metric::kL2Misses, cost.l2Misses}}) {
    // Misses have no range of their own, and borrow that of the time.
    const Ranged all =
        scaled({misses, misses * cost.timeUs.low / cost.timeUs.value,
                misses * cost.timeUs.high / cost.timeUs.value});
    rows.push_back({.callpath = time.callpath,
                    .metric = name,
                    .byPoint = std::vector<double>(time.byPoint.size(), NAN),
                    .fit = {{std::round(all.value), std::round(all.low),
                             std::round(all.high)}},
                    .model = "static model, in sectors of 32 bytes",
                    .isFromReport = true});
  }
  return rows;
}

} // namespace

size_t predictKernels(Extrapolation &extrapolation, const Answerer &answerer) {
  const std::vector<Run> &runs = extrapolation.measurements().runs;
  std::map<std::string, std::map<std::string, LaunchesByRun>> byCallpath;
  for (size_t run = 0; run < runs.size(); ++run)
    for (const CountedLaunch &launch : runs[run].launches)
      byCallpath[launch.callpath]
          .try_emplace(launch.kernel + '\0' + launch.source, runs.size())
          .first->second[run]
          .push_back(&launch);

  std::vector<Projection> &rows = extrapolation.rows;
  std::vector<std::vector<Projection>> added(rows.size());
  std::vector<Ranged> changeUs(rows.size());
  parallelFor(rows.size(), [&](size_t i) {
    Projection &time = rows[i];
    const auto kernels = byCallpath.find(time.callpath);
    if (time.metric != metric::kTime || kernels == byCallpath.end() ||
        !time.error.empty())
      return;
    try {
      const Ranged before = time.fit.estimate;
      added[i] = applyCost(
          costAtTarget(extrapolation, kernels->second, answerer),
          extrapolation.find(time.callpath, metric::kCalls)->fit.estimate,
          time);
      const Ranged &after = time.fit.estimate;
      changeUs[i] = {after.value - before.value, after.low - before.value,
                     after.high - before.value};
    } catch (const Error &error) {
      time.note = fmt::format("by its curve alone: {}", error.what());
    }
  });

  const size_t replaced = std::ranges::count_if(
      added, [](const auto &own) { return !own.empty(); });
  if (const Projection *wall = extrapolation.find(kWholeRun, metric::kWallTime);
      wall && replaced > 0) {
    Projection &row = rows[wall - rows.data()];
    for (const auto part : {&Ranged::value, &Ranged::low, &Ranged::high}) {
      for (const Ranged &change : changeUs)
        row.fit.estimate.*part += change.*part / extrapolation.processes;
      row.fit.estimate.*part = std::max(row.fit.estimate.*part, 0.);
    }
    row.model += ", with the static model's time for kernels";
    row.isFromReport = true;
  }
  for (std::vector<Projection> &own : added)
    std::ranges::move(own, std::back_inserter(extrapolation.addedRows));
  return replaced;
}

} // namespace gpufeat::scaling
