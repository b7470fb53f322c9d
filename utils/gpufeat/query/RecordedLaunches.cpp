#include "utils/gpufeat/query/RecordedLaunches.h"

#include "models/base/Quantile.h"
#include "utils/gpufeat/console/Console.h"

#include <fmt/format.h>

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
  Sheet sheet{.kind = "gpufeat-recorded-launches",
              .columns = recordedLaunchColumns(recording)};
  sheet.columns.insert(sheet.columns.end(), {"count", "measured_us", "min_us",
                                             "max_us", "total_us"});
  for (size_t launch = first; launch < end; ++launch) {
    const auto ns = durationsOf(launch);
    std::vector<Cell> &cells =
        sheet.rows.emplace_back(recordedLaunchCells(recording, launch)).cells;
    cells.insert(cells.end(),
                 {Count{ns.size()}, medianUs(launch), microseconds(ns.front()),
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

} // namespace gpufeat
