// Runs with the same parameters are repetitions.
#include "models/analyses/scaling/Measurements.h"

#include "models/analyses/scaling/Labels.h"
#include "models/base/Error.h"
#include "models/base/Quantile.h"
#include "models/base/Text.h"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace gpufeat::scaling {
namespace {

constexpr size_t kMaxValues = 200'000'000;

std::vector<double> pointOf(const Run &run,
                            const std::vector<std::string> &parameters) {
  std::vector<double> point;
  for (const std::string &name : parameters) {
    if (const auto number = run.numberOf(name)) {
      point.push_back(*number);
      continue;
    }
    if (run.labels.contains(name))
      throw Error("{}: {} is '{}', not a number", run.source, name,
                  run.labels.at(name));
    std::vector<std::string> names;
    for (const auto &label : run.labels)
      names.push_back(label.first);
    throw Error(
        "{}: the value of {} is not known{}. Record with --param {}=VALUE, put "
        "{}=VALUE into the path, write PATH:{}=VALUE, or name the numbers on a "
        "callgrind file's command line with --args",
        run.source, name, names.empty() ? "" : ", only of " + listSome(names),
        name, name, name);
  }
  return point;
}

void checkRepeats(const Run &first, const Run &second,
                  const std::vector<std::string> &parameters) {
  for (const auto &[name, value] : second.labels)
    if (const auto other = first.labels.find(name);
        other != first.labels.end() && other->second != value &&
        !namesRepetition(name) && std::ranges::count(parameters, name) == 0)
      throw Error("{} and {} differ only in {} ({} and {}); give it with --at, "
                  "or leave one out",
                  first.source, second.source, name, other->second, value);
}

/// By call path, with the metrics in the order that they came in.
std::vector<Series> seriesOf(std::vector<Run> &runs) {
  std::unordered_map<std::string, std::vector<Series>> byCallpath;
  size_t values = 0;
  for (size_t r = 0; r < runs.size(); ++r) {
    for (const auto &[callpath, row] : runs[r].values) {
      std::vector<Series> &own = byCallpath[callpath];
      for (size_t m = 0; m < row.size(); ++m) {
        if (std::isnan(row[m]))
          continue;
        auto series =
            std::ranges::find(own, runs[r].metrics[m], &Series::metric);
        if (series == own.end()) {
          values += runs.size();
          if (values > kMaxValues)
            throw Error("runs times call paths times metrics is more than {}",
                        kMaxValues);
          series = own.insert(series, {callpath, runs[r].metrics[m]});
          for (const Run &run : runs)
            series->byRun.push_back(
                run.isComplete &&
                        std::ranges::count(run.metrics, series->metric)
                    ? 0
                    : NAN);
        }
        series->byRun[r] = row[m];
      }
    }
    runs[r].values = decltype(Run::values)();
  }
  std::vector<Series> all;
  for (auto &[callpath, own] : byCallpath)
    std::ranges::move(own, std::back_inserter(all));
  std::ranges::stable_sort(all, {}, &Series::callpath);
  return all;
}

} // namespace

std::vector<double> Measurements::byPoint(std::span<const double> byRun) const {
  std::vector<std::vector<double>> values(points.size());
  for (size_t run = 0; run < byRun.size(); ++run)
    if (!std::isnan(byRun[run]))
      values[pointOfRun[run]].push_back(byRun[run]);
  std::vector<double> medians;
  for (std::vector<double> &own : values)
    medians.push_back(own.empty() ? NAN : quantile(std::move(own), 0.5));
  return medians;
}

std::string Measurements::describe(std::span<const double> point) const {
  std::string text;
  for (size_t i = 0; i < parameters.size(); ++i)
    text += fmt::format("{}{}={}", i ? " " : "", parameters[i], point[i]);
  return text;
}

std::vector<std::string> parametersOf(const std::vector<Run> &runs) {
  std::vector<std::string> all, varying;
  for (const auto &[name, value] : runs.front().labels) {
    if (namesRepetition(name) ||
        !std::ranges::all_of(runs, [&](const Run &run) {
          return run.numberOf(name).has_value();
        }))
      continue;
    all.push_back(name);
    if (std::ranges::any_of(runs, [&](const Run &run) {
          return run.numberOf(name) != parseLabel(value);
        }))
      varying.push_back(name);
  }
  return varying.empty() ? all : varying;
}

Measurements tabulate(std::vector<Run> runs,
                      std::vector<std::string> parameters) {
  if (runs.size() > kMaxRuns)
    throw Error("more than {} runs", kMaxRuns);
  Measurements all{.parameters = std::move(parameters)};
  std::map<std::vector<double>, std::vector<size_t>> runsOfPoint;
  for (size_t run = 0; run < runs.size(); ++run)
    runsOfPoint[pointOf(runs[run], all.parameters)].push_back(run);
  for (const auto &[point, repeats] : runsOfPoint) {
    for (const size_t run : repeats)
      checkRepeats(runs[repeats.front()], runs[run], all.parameters);
    for (const size_t run : repeats) {
      all.runs.push_back(std::move(runs[run]));
      all.pointOfRun.push_back(all.points.size());
    }
    all.points.push_back(point);
  }
  all.series = seriesOf(all.runs);
  return all;
}

} // namespace gpufeat::scaling
