// A call path's metrics are fitted from the most regular to the least, and
// each may lean on those before it: misses on accesses, time on bytes.
#include "models/analyses/scaling/Extrapolation.h"

#include "models/analyses/scaling/Labels.h"
#include "models/base/Error.h"
#include "models/base/Parallel.h"
#include "models/base/Text.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

#include <numeric>
#include <set>
#include <utility>

namespace gpufeat::scaling {
namespace {

/// Two values fit every formula of two terms, and leave none to test it on.
constexpr size_t kMinValues = 3;
constexpr size_t kMaxPoints = 2000;
/// A range is wide where its ends differ by this factor.
constexpr double kWideRange = 1.5;

/// Misses for each access: below the first, data is in the cache, and the
/// second is a pass through doubles that are not.
constexpr double kInCacheMissShare = 1. / 200, kStreamingMissShare = 1. / 8;

enum class Role : std::uint8_t { Calls, Work, Accesses, Misses, Time };

/// Other tools' metrics are known only by their names.
Role roleOf(std::string_view metric) {
  const std::string name = lowerCase(metric);
  const auto has = [&](std::string_view words) {
    return std::ranges::any_of(
        splitWords(words, " "),
        [&](std::string_view word) { return name.find(word) != name.npos; });
  };
  return has("miss d1m dlm i1m ilm _dcm _tcm") || name == "l1" || name == "ll"
             ? Role::Misses
         : has("time cycles _cyc") ? Role::Time
         : has("call visit")       ? Role::Calls
         : has("access refs")      ? Role::Accesses
                                   : Role::Work;
}

/// A parameter with too few values is no obstacle if the target has one of
/// them.
std::vector<Run> usableRuns(std::vector<Run> runs, const Target &target) {
  for (const auto &[name, goal] : target) {
    std::set<std::optional<double>> values;
    for (const Run &run : runs)
      values.insert(run.numberOf(name));
    if (values.size() < kMinValues && values.contains(goal) &&
        !values.contains(std::nullopt))
      std::erase_if(runs,
                    [&](const Run &run) { return run.numberOf(name) != goal; });
  }
  return runs;
}

std::set<double> valuesOf(std::span<const Point> points, size_t parameter,
                          std::span<const double> measured = {}) {
  std::set<double> values;
  for (size_t i = 0; i < points.size(); ++i)
    if (measured.empty() || !std::isnan(measured[i]))
      values.insert(points[i][parameter]);
  return values;
}

/// Code that hardly misses in the runs may begin to, and no curve can tell.
void allowForCliff(Projection &row, const Guide &accesses) {
  double most = 0;
  for (const double measured : accesses.values)
    most = std::max(most, measured);
  const double there = accesses.fit->estimate.value;
  Ranged &misses = row.fit.estimate;
  row.mayOutgrowCache =
      there > 2 * most && misses.high < kInCacheMissShare * there;
  if (row.mayOutgrowCache)
    misses.high = std::ceil(kStreamingMissShare * there);
}

/// The corners of what was measured, and one doubling beyond.
std::vector<Point> unmeasuredCorners(const Fitter &fitter, size_t parameters) {
  std::vector<Point> corners(1);
  for (size_t i = 0; i < parameters; ++i) {
    const std::set<double> values = valuesOf(fitter.runs(), i);
    const double least = *values.begin(), most = *values.rbegin(),
                 goal = fitter.target()[i];
    std::vector<Point> longer;
    for (Point corner : corners)
      for (const double value :
           std::set{least, most,
                    goal < least ? std::max(goal, std::ceil(least / 2))
                                 : std::min(goal, 2 * most)}) {
        corner[i] = value;
        longer.push_back(corner);
      }
    corners = std::move(longer);
  }
  std::erase_if(corners, [&](const Point &corner) {
    return std::ranges::count(fitter.runs(), corner) > 0;
  });
  return corners;
}

} // namespace

Extrapolation::Extrapolation(std::vector<Run> runs, const Target &target) {
  std::vector<std::string> parameters;
  for (const auto &[name, value] : target) {
    parameters.push_back(name);
    goal.push_back(value);
  }
  measured = tabulate(usableRuns(std::move(runs), target), parameters);
  if (measured.points.size() > kMaxPoints)
    throw Error("more than {} different runs", kMaxPoints);
  std::vector<Point> points(measured.points.size());
  Point there{};
  for (size_t i = 0; i < goal.size(); ++i) {
    std::set<double> values;
    for (const std::vector<double> &point : measured.points)
      values.insert(point[i]);
    if (values == std::set{goal[i]})
      continue;
    if (values.size() < kMinValues)
      throw Error("too few runs: {} is only {}, and at least {} different "
                  "values are needed",
                  parameters[i], fmt::join(values, " or "), kMinValues);
    if (goal[i] <= 0 && *values.begin() > 0)
      throw Error("{} is positive in every run, and so must it be in --at",
                  parameters[i]);
    if (varying.size() == kMaxParameters)
      throw Error("more than {} parameters vary; keep {} the same in all runs",
                  kMaxParameters, parameters[i]);
    for (size_t k = 0; k < points.size(); ++k)
      points[k][varying.size()] = measured.points[k][i];
    there[varying.size()] = goal[i];
    variables[varying.size()] = parameters[i];
    varying.push_back(i);
  }
  search.emplace(std::move(points), there);
  runsToAdd = unmeasuredCorners(*search, varying.size());

  std::vector<double> ranks;
  for (const Run &run : measured.runs)
    ranks.push_back(double(run.processes));
  processesByPoint = measured.byPoint(ranks);
  processes =
      std::max(1., std::round(search->fit({processesByPoint}).estimate.value));

  std::vector<size_t> starts;
  for (const Series &series : std::exchange(measured.series, {})) {
    if (rows.empty() || rows.back().callpath != series.callpath)
      starts.push_back(rows.size());
    rows.push_back(
        {series.callpath, series.metric, measured.byPoint(series.byRun)});
  }
  starts.push_back(rows.size());
  parallelFor(starts.size() - 1,
              [&](size_t i) { fitCallpath(starts[i], starts[i + 1]); });
}

void Extrapolation::fitCallpath(size_t first, size_t end) {
  std::vector<std::pair<Role, size_t>> order;
  for (size_t i = first; i < end; ++i)
    order.emplace_back(roleOf(rows[i].metric), i);
  std::ranges::sort(order);
  for (size_t k = 0; k < order.size(); ++k) {
    const auto [role, index] = order[k];
    Projection &row = rows[index];
    std::vector<Guide> guides;
    for (size_t j = k; j-- > 0 && guides.size() < kMaxGuides;) {
      const Projection &other = rows[order[j].second];
      const bool isComplete = std::ranges::equal(
          row.byPoint, other.byPoint, [](double own, double guide) {
            return std::isnan(own) || !std::isnan(guide);
          });
      if (order[j].first == role || order[j].first == Role::Misses ||
          !other.error.empty() || !isComplete)
        continue;
      guides.push_back({other.byPoint, &other.fit,
                        role == Role::Misses && guides.empty() &&
                            order[j].first != Role::Calls});
      row.guides.push_back(order[j].second);
    }
    fitRow(row, guides);
  }
}

void Extrapolation::fitRow(Projection &row,
                           const std::vector<Guide> &guides) const {
  for (size_t i = 0; i < varying.size(); ++i)
    if (const size_t count = valuesOf(search->runs(), i, row.byPoint).size();
        count < kMinValues) {
      row.error = fmt::format("too few runs: it was measured at {} of the {} "
                              "values of {} that are needed",
                              count, kMinValues, variables[i]);
      return;
    }
  const Role role = roleOf(row.metric);
  row.fit = search->fit({row.byPoint, guides,
                         role == Role::Calls  ? Nature::Count
                         : role == Role::Time ? Nature::Time
                                              : Nature::Amount});
  VariableNames names = variables;
  for (size_t g = 0; g < row.guides.size(); ++g)
    names[kMaxParameters + g] = rows[row.guides[g]].metric;
  row.model = row.fit.curve.describe(names);
  const Ranged &estimate = row.fit.estimate;
  if (estimate.high > kWideRange * estimate.low && estimate.high > 0 &&
      !runsToAdd.empty())
    row.runToAdd = bestRunToAdd(row);
  if (!guides.empty() && guides.front().isCeiling &&
      !row.metric.ends_with(metric::kOfInstructions))
    allowForCliff(row, guides.front());
}

/// Where the formula and its rival differ most, within the measured ranges if
/// that does half as well, since such a run is cheaper.
Point Extrapolation::bestRunToAdd(const Projection &row) const {
  const auto difference = [&](const Point &run) {
    const Point point = withGuides(row, run);
    const double a = row.fit.curve.at(point),
                 b = row.fit.rival ? row.fit.rival->at(point) : a;
    const double share = std::abs(a - b) / (std::abs(a) + std::abs(b));
    return share > 0 ? share : 0;
  };
  const auto isWithin = [&](const Point &run) {
    for (size_t i = 0; i < varying.size(); ++i)
      if (std::ranges::none_of(search->runs(), [&](const Point &other) {
            return other[i] == run[i];
          }))
        return false;
    return true;
  };
  // Formulas of one regime say nothing about the others.
  if (!row.fit.rival || row.fit.curve.isOfOneRegime() ||
      row.fit.rival->isOfOneRegime())
    return std::ranges::min(runsToAdd, {}, [&](const Point &run) {
      return distanceBetween(run, search->target());
    });
  return std::ranges::max(runsToAdd, {}, [&](const Point &run) {
    return difference(run) * (isWithin(run) ? 2 : 1);
  });
}

Point Extrapolation::withGuides(const Projection &row, Point point) const {
  for (size_t g = 0; g < row.guides.size(); ++g)
    point[kMaxParameters + g] = valueAt(rows[row.guides[g]], point);
  return point;
}

double Extrapolation::valueAt(const Projection &row, Point point) const {
  return row.fit.curve.at(withGuides(row, point));
}

std::vector<size_t> Extrapolation::runsByNearness() const {
  std::vector<size_t> runs(measured.runs.size());
  std::iota(runs.begin(), runs.end(), 0);
  std::ranges::stable_sort(runs, {}, [&](size_t run) {
    return distanceBetween(search->runs()[measured.pointOfRun[run]],
                           search->target());
  });
  return runs;
}

const Projection *Extrapolation::find(const std::string &callpath,
                                      std::string_view metric) const {
  const auto own =
      std::ranges::equal_range(rows, callpath, {}, &Projection::callpath);
  const auto row = std::ranges::find(own, metric, &Projection::metric);
  return row == own.end() ? nullptr : &*row;
}

std::string Extrapolation::describe(const Point &point) const {
  std::vector<double> all = goal;
  for (size_t i = 0; i < varying.size(); ++i)
    all[varying[i]] = point[i];
  return measured.describe(all);
}

} // namespace gpufeat::scaling
