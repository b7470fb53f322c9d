// Sums up events and processes.
#include "models/analyses/scaling/Run.h"

#include "models/analyses/scaling/Labels.h"
#include "models/base/Error.h"

#include <algorithm>
#include <cmath>

namespace gpufeat::scaling {
namespace {

constexpr size_t kMaxMetrics = 256, kMaxCallpaths = 1'000'000;

struct Sum {
  double calls = 0, ns = 0, bytes = 0;

  void add(const Recording::Span &span, std::uint64_t moreBytes = 0) {
    calls += 1;
    ns += double(span.durationNs);
    bytes += double(moreBytes);
  }
};

std::vector<CountedLaunch>
launchesOfFirstRank(const std::shared_ptr<const Recording> &recording) {
  const auto place = [&](const Recording::KernelRun &run) {
    return std::pair(recording->processes[run.span.process].rank,
                     run.span.process);
  };
  const unsigned first =
      std::ranges::min(recording->runs, {}, place).span.process;
  std::vector<CountedLaunch> launches;
  std::vector<size_t> places(recording->launches.size(), SIZE_MAX);
  for (const Recording::KernelRun &run : recording->runs) {
    if (run.span.process != first)
      continue;
    if (places[run.launch] == SIZE_MAX) {
      places[run.launch] = launches.size();
      const Recording::DistinctLaunch &distinct =
          recording->launches[run.launch];
      const Recording::Build &build = recording->buildOf(run.launch);
      launches.push_back({.kernel = build.kernel,
                          .callpath = build.name,
                          .gpu = recording->gpus[build.gpu].name,
                          .launchOf = [&distinct](const Kernel &kernel) {
                            return recordedLaunch(distinct, kernel);
                          }});
    }
    launches[places[run.launch]].count += 1;
    launches[places[run.launch]].totalUs += double(run.span.durationNs) / 1e3;
  }
  return launches;
}

} // namespace

std::optional<double> Run::numberOf(const std::string &label) const {
  const auto found = labels.find(label);
  return found == labels.end() ? std::nullopt : parseLabel(found->second);
}

double Run::valueOf(const std::string &callpath,
                    std::string_view metric) const {
  const size_t place = std::ranges::find(metrics, metric) - metrics.begin();
  const auto row = values.find(callpath);
  return row != values.end() && place < row->second.size() ? row->second[place]
                                                           : NAN;
}

void Run::add(const std::string &callpath, std::string_view metric,
              double value) {
  const size_t place = std::ranges::find(metrics, metric) - metrics.begin();
  if (place == kMaxMetrics || values.size() > kMaxCallpaths)
    throw Error("more than {} metrics or {} call paths", kMaxMetrics,
                kMaxCallpaths);
  if (place == metrics.size())
    metrics.emplace_back(metric);
  std::vector<double> &row = values[callpath];
  if (row.size() <= place)
    row.resize(place + 1, NAN);
  row[place] = std::isnan(row[place]) ? value : row[place] + value;
}

void Run::add(const Run &process) {
  for (const auto &[callpath, row] : process.values)
    for (size_t i = 0; i < row.size(); ++i)
      if (!std::isnan(row[i]))
        add(callpath, process.metrics[i], row[i]);
}

Run runOfRecording(std::shared_ptr<const Recording> recording,
                   bool withLaunches) {
  Run run{.labels = recording->manifest.parameters,
          .metrics = {metric::kCalls, metric::kTime, metric::kBytes},
          .emulation = recording->manifest.emulation};
  std::uint64_t endNs = recording->originNs;
  std::vector<bool> isActive(recording->processes.size());
  // The run ends where MPI_Finalize begins, as it begins where MPI_Init ends.
  const auto isShutdown = [&](const auto &event) {
    if constexpr (requires { event.function; })
      return recording->mpiFunctions[event.function] == "MPI_Finalize";
    return false;
  };
  const auto sum = [&](const auto &events, auto keyOf, auto bytesOf,
                       auto nameOf) {
    std::vector<Sum> sums;
    for (const auto &event : events) {
      sums.resize(std::max<size_t>(sums.size(), keyOf(event) + 1));
      sums[keyOf(event)].add(event.span, bytesOf(event));
      endNs =
          std::max(endNs, event.span.startNs +
                              (isShutdown(event) ? 0 : event.span.durationNs));
      isActive[event.span.process] = true;
    }
    for (size_t key = 0; key < sums.size(); ++key) {
      if (sums[key].calls == 0)
        continue;
      const std::string name = nameOf(key);
      run.add(name, metric::kCalls, sums[key].calls);
      if (sums[key].ns > 0 || !run.emulation)
        run.add(name, metric::kTime, sums[key].ns / 1e3);
      if (sums[key].bytes > 0)
        run.add(name, metric::kBytes, sums[key].bytes);
    }
  };
  const auto bytes = [](const auto &event) { return event.bytes; };
  sum(
      recording->runs,
      [&](const auto &kernel) {
        return recording->launches[kernel.launch].build;
      },
      [](const auto &) { return 0; },
      [&](size_t build) { return recording->builds[build].name; });
  sum(
      recording->copies, [](const auto &copy) { return size_t(copy.kind); },
      bytes,
      [](size_t kind) { return describeCopy(process_file::CopyKind(kind)); });
  sum(
      recording->mpiCalls, [](const auto &call) { return call.function; },
      bytes,
      [&](size_t function) { return recording->mpiFunctions[function]; });
  // The host's time is not predicted.
  if (!run.emulation)
    run.add(kWholeRun, metric::kWallTime,
            double(endNs - recording->originNs) / 1e3);
  run.processes = std::max<size_t>(1, std::ranges::count(isActive, true));
  if (withLaunches && !recording->runs.empty())
    run.launches = launchesOfFirstRank(recording);
  run.recording = std::move(recording);
  return run;
}

} // namespace gpufeat::scaling
