#include "utils/gpufeat/query/RecordedLaunches.h"

#include "models/base/Quantile.h"
#include "utils/gpufeat/console/Console.h"

#include <fmt/ranges.h>

#include <numeric>

namespace gpufeat {

using Count = std::uint64_t;

std::vector<std::string> recordedLaunchColumns(const Recording &recording) {
  std::vector<std::string> columns{
      "kernel",      "name",      "grid_x",
      "grid_y",      "grid_z",    "block_x",
      "block_y",     "block_z",   "dynamic_shared_bytes",
      "args",        "registers", "static_shared_bytes",
      "local_bytes", "gpu"};
  if (recording.hasClusters)
    columns.insert(columns.end(), {"cluster_x", "cluster_y", "cluster_z"});
  return columns;
}

std::vector<Cell> recordedLaunchCells(const Recording &recording,
                                      size_t index) {
  const Recording::DistinctLaunch &launch = recording.launches[index];
  const Recording::Build &build = recording.buildOf(index);
  std::vector<Cell> cells{build.kernel,
                          build.name,
                          launch.grid.x,
                          launch.grid.y,
                          launch.grid.z,
                          launch.block.x,
                          launch.block.y,
                          launch.block.z,
                          Count{launch.dynamicSharedBytes},
                          launch.args,
                          Count{build.registers},
                          Count{build.staticSharedBytes},
                          Count{build.localBytes},
                          recording.gpus[build.gpu].name};
  if (recording.hasClusters)
    for (const Count extent : launch.cluster)
      cells.emplace_back(extent);
  return cells;
}

std::vector<std::string> outcomeColumns() {
  return {"predicted_us", "low_us", "high_us", "limit",    "data_dependent",
          "unmodelled",   "error",  "data",    "computed", "notes"};
}

std::vector<Cell> outcomeCells(const LaunchGroup &group) {
  const Ranged timeUs = group.meanUs();
  const auto list = [](const std::vector<std::string_view> &items) {
    return textCell(fmt::to_string(fmt::join(items, "; ")));
  };
  return {timeUs.value,
          timeUs.low,
          timeUs.isBounded() ? Cell(timeUs.high) : Cell(),
          std::string(group.limit),
          group.dataDependent,
          list(group.unmodelled),
          Cell(),
          textCell(std::string(group.data())),
          group.notComputed == 0,
          list(group.notes)};
}

/// The prefix keeps a label named `count` or `source` from being read as such.
Sheet withParameters(Sheet sheet, const Recording &recording) {
  for (const auto &[name, text] : recording.manifest.parameters) {
    sheet.columns.push_back("param_" + name);
    for (Sheet::Row &row : sheet.rows)
      row.cells.emplace_back(text);
  }
  return sheet;
}

DistinctLaunches::DistinctLaunches(const Recording &recording)
    : recording(recording), starts(recording.launches.size() + 1),
      durations(recording.runs.size()) {
  for (const Recording::KernelRun &run : recording.runs)
    ++starts[run.launch];
  std::partial_sum(starts.begin(), starts.end(), starts.begin());
  for (const Recording::KernelRun &run : recording.runs)
    durations[--starts[run.launch]] = run.span.durationNs;
  for (size_t launch = 0; launch < recording.launches.size(); ++launch)
    std::sort(durations.data() + starts[launch],
              durations.data() + starts[launch + 1]);
  if (recording.isPredicted())
    predicted = groupLaunches(recording, GroupBy::Launch);
}

std::span<const Count> DistinctLaunches::durationsOf(size_t launch) const {
  return {durations.data() + starts[launch],
          durations.data() + starts[launch + 1]};
}

double DistinctLaunches::medianUs(size_t launch) const {
  return quantileOfSorted(durationsOf(launch), 0.5) / 1e3;
}

Count DistinctLaunches::totalNs(size_t launch) const {
  const auto ns = durationsOf(launch);
  return std::reduce(ns.begin(), ns.end());
}

Sheet DistinctLaunches::sheet(size_t first, size_t end) const {
  const bool isPredicted = recording.isPredicted();
  Sheet sheet{.kind = isPredicted ? "gpufeat-predicted-launches"
                                  : "gpufeat-recorded-launches",
              .columns = recordedLaunchColumns(recording)};
  sheet.columns.emplace_back("count");
  std::ranges::move(isPredicted
                        ? outcomeColumns()
                        : std::vector<std::string>{"measured_us", "min_us",
                                                   "max_us", "total_us"},
                    std::back_inserter(sheet.columns));
  for (size_t launch = first; launch < end; ++launch) {
    const auto ns = durationsOf(launch);
    std::vector<Cell> &cells =
        sheet.rows.emplace_back(recordedLaunchCells(recording, launch)).cells;
    cells.emplace_back(Count{ns.size()});
    if (isPredicted)
      std::ranges::move(outcomeCells(predicted[launch]),
                        std::back_inserter(cells));
    else
      cells.insert(cells.end(),
                   {medianUs(launch), microseconds(ns.front()),
                    microseconds(ns.back()), microseconds(totalNs(launch))});
  }
  return withParameters(std::move(sheet), recording);
}

void reportGapsAndErrors(const Recording &recording) {
  for (const std::string &gap : recording.gaps)
    fmt::print(stderr, "gpufeat: warning: {}\n", gap);
  for (const std::string &error : recording.errors)
    reportFailure(error);
}

Recording openRecording(const std::string &path) {
  Recording recording = readRecording(path);
  reportGapsAndErrors(recording);
  if (!recording.stops.empty())
    fmt::print(stderr,
               "gpufeat: warning: {} holds only the launches until its program "
               "was stopped\n",
               path);
  return recording;
}

} // namespace gpufeat
