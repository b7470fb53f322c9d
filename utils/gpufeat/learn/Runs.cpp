#include "utils/gpufeat/learn/Runs.h"

#include "models/base/Demangle.h"
#include "models/base/Error.h"
#include "models/base/Parallel.h"
#include "models/base/Text.h"
#include "models/formats/hardware/DeviceFile.h"
#include "models/formats/recording/Manifest.h"
#include "models/kernel/predict/Predictor.h"
#include "models/launches/input/UserHint.h"
#include "utils/gpufeat/console/Console.h"

#include <set>

namespace gpufeat {

struct Runs::Row {
  const Run *run;
  std::size_t index;
  FoundKernel found;
  const Device *device;
  double measuredUs;
  PlanCache *plans;

  const Table::Row &cells() const { return run->input.table.rows[index]; }
};

namespace {

namespace fs = std::filesystem;

/// More launches of one kernel add time to each prediction, and no accuracy.
constexpr std::size_t kMostLaunchesOfKernel = 200;

bool holdsRecording(const fs::path &path) {
  return fs::is_directory(path) && !processFiles(path / "").empty();
}

bool holdsReports(const fs::path &folder) {
  std::error_code unreadable;
  for (fs::recursive_directory_iterator entry(
           folder, fs::directory_options::skip_permission_denied, unreadable),
       end;
       entry != end; entry.increment(unreadable))
    if (entry->path().native().ends_with(kReportSuffix))
      return true;
  return false;
}

std::optional<FoundKernel> findKernel(const ReportSet &reports,
                                      const Table &table, const Table::Row &row,
                                      unsigned architecture) {
  try {
    return reports.find(table.cell(row, "kernel"), table.cell(row, "source"),
                        architecture);
  } catch (const Error &) {
    return std::nullopt;
  }
}

/// Keeps launches that are evenly spread over the order of their times.
template <class Row> void thinOut(std::vector<Row> &rows) {
  std::ranges::stable_sort(rows, {}, &Row::measuredUs);
  if (rows.size() <= kMostLaunchesOfKernel)
    return;
  for (std::size_t kept = 0; kept < kMostLaunchesOfKernel; ++kept)
    rows[kept] = rows[kept * (rows.size() - 1) / (kMostLaunchesOfKernel - 1)];
  rows.resize(kMostLaunchesOfKernel);
}

} // namespace

Runs::Runs(const std::vector<std::string> &paths, const std::string &device) {
  if (!device.empty())
    givenDevice = findDevice(device);
  for (const std::string &path : paths) {
    if (std::error_code absent;
        fs::exists(fs::path(path) / kModelFileName, absent)) {
      addLessonsOf(path);
      continue;
    }
    if (path.ends_with(kReportSuffix) ||
        (fs::is_directory(path) && !holdsRecording(path) &&
         holdsReports(path))) {
      reportPaths.emplace_back(path);
      continue;
    }
    runs.push_back({path, LaunchInput(path)});
    refusePredictions(path, runs.back().input.table);
    if (!runs.back().input.table.findColumn("measured_us"))
      throw Error("{} has no column measured_us", path);
  }
  if (runs.empty() && !paths.empty())
    throw Error("only reports were given; add a recording, or a launch table "
                "with measured_us");
}

void Runs::addLessonsOf(const std::string &path) {
  const std::shared_ptr<const Model> model = loadModel(path);
  if (model->lessons.empty())
    throw Error("the model {} keeps no launches of yours: give the recordings "
                "that it was trained on",
                path);
  for (const auto &[report, device, launches] : model->lessons)
    runs.push_back(
        {path, LaunchInput(parseTable(launches, requiredLaunchColumns())),
         std::make_shared<const ReportSet>(std::vector{parseReport(report)}),
         std::make_shared<const Device>(parseDevice(device, path))});
}

/// `rows` are of one kernel and one GPU.
void Runs::keep(const std::vector<Row> &rows) {
  std::vector<std::string> columns = launchColumns();
  columns.emplace_back("measured_us");
  std::erase_if(columns, [&](const std::string &column) {
    return column != "kernel" && std::ranges::all_of(rows, [&](const Row &row) {
             return row.run->input.table.cell(row.cells(), column).empty();
           });
  });
  std::string launches = csvLine(columns);
  for (const Row &row : rows) {
    std::vector<std::string> cells;
    for (const std::string &column : columns)
      cells.push_back(
          column == "kernel" ? row.found.kernel->mangledName
          : column == "args"
              ? std::string(row.run->input.table.cell(row.cells(), column))
              : row.run->input.table.plainCell(row.cells(), column));
    launches += csvLine(cells);
  }
  const auto &[report, kernel] = rows.front().found;
  lessons.push_back(
      {serializeReport({.source = report->source,
                        .kernels = {*kernel},
                        .variables = report->variables,
                        .hints = report->hints,
                        .variablesOfHost = report->variablesOfHost}),
       formatDevice(*rows.front().device), std::move(launches)});
}

const ReportSet *Runs::reportsFor(const Run &run) {
  if (run.reports)
    return run.reports.get();
  const auto load =
      [&](const std::vector<fs::path> &paths) -> const ReportSet & {
    std::vector<std::string> errors;
    if (!loaded.contains(paths))
      loaded.emplace(paths, ReportSet::load(paths, errors));
    // A damaged report in a folder that was only searched is not the run's
    // fault.
    if (!reportPaths.empty())
      std::ranges::for_each(errors, reportFailure);
    return loaded.at(paths);
  };
  if (!reportPaths.empty())
    return &load(reportPaths);
  std::vector<fs::path> folders{
      fs::absolute(run.path).lexically_normal().parent_path()};
  if (holdsRecording(run.path))
    if (const Manifest manifest = readManifest(run.path);
        !manifest.command.empty())
      folders.push_back(fs::path(manifest.command.front()).parent_path());
  folders.push_back(fs::current_path());
  const Table &table = run.input.table;
  for (const fs::path &folder : folders)
    if (holdsReports(folder))
      if (const ReportSet &reports = load({folder});
          std::ranges::any_of(table.rows, [&](const Table::Row &row) {
            return findKernel(reports, table, row, 0).has_value();
          }))
        return &reports;
  return nullptr;
}

const Device &Runs::deviceOf(std::string_view gpu, const Kernel &kernel) {
  if (givenDevice)
    return *givenDevice;
  try {
    return gpu.empty() ? defaultDevice(kernel.architecture)
                       : bundledDevice(gpu);
  } catch (const Error &) {
    throw Error("the run was on {:?}, which is not a bundled GPU: name its "
                "file with --device ('gpufeat calibrate' makes one)",
                gpu);
  }
}

std::vector<Runs::Row> Runs::usableRows(const Run &run,
                                        const ReportSet &reports) {
  const Table &table = run.input.table;
  std::vector<Row> rows;
  std::set<std::string> unknown;
  for (std::size_t index = 0; index < table.rows.size(); ++index) {
    const Table::Row &row = table.rows[index];
    const auto any = findKernel(reports, table, row, 0);
    if (!any) {
      unknown.insert(demangle(std::string(table.cell(row, "kernel"))));
      continue;
    }
    const Device &device = run.device
                               ? *run.device
                               : deviceOf(table.cell(row, "gpu"), *any->kernel);
    try {
      if (const double timeUs = numberIn(table, row, "measured_us"); timeUs > 0)
        rows.push_back({&run, index,
                        findKernel(reports, table, row, device.architecture)
                            .value_or(*any),
                        &device, timeUs, &reports.plans()});
    } catch (const Error &error) {
      reportFailure(fmt::format("{}: {}", run.path, error.what()));
    }
  }
  const std::string names = listSome({unknown.begin(), unknown.end()});
  if (rows.empty() && unknown.empty())
    throw Error("{} has no launch with a time", run.path);
  if (rows.empty())
    throw Error("{}: no report defines its kernels ({}) exactly once; give "
                "their reports too, as in: gpufeat train -o DIR REPORT RUN",
                run.path, names);
  // A library's kernels have no report, and are nobody's fault.
  if (!unknown.empty())
    fmt::print(stderr,
               "gpufeat: {}: left out, as no one report defines them: {}\n",
               run.path, names);
  return rows;
}

std::vector<Sample> Runs::samples(const ReportSet &corpus) {
  // By names, so that the order is the same each time.
  std::map<std::array<std::string, 3>, std::vector<Row>> byKernel;
  for (const Run &run : runs) {
    const ReportSet *reports = reportsFor(run);
    for (const Row &row : usableRows(run, reports ? *reports : corpus))
      byKernel[{row.found.report->source, row.found.kernel->mangledName,
                row.device->id}]
          .push_back(row);
  }

  struct Variant {
    const Row *row;

    bool sampled; ///< With the buffers that the recorder sampled.
  };
  std::vector<Variant> variants;
  for (auto &[kernel, rows] : byKernel) {
    keep(rows);
    thinOut(rows);
    for (const Row &row : rows) {
      const LaunchInput &input = row.run->input;
      variants.push_back({&row, false});
      if (row.index < input.hints.size() &&
          !input.hints[row.index].buffers.empty())
        variants.push_back({&row, true});
    }
  }

  std::vector<Sample> samples(variants.size());
  parallelFor(samples.size(), [&](std::size_t index) {
    const auto &[row, sampled] = variants[index];
    const auto &[report, kernel] = row->found;
    Sample &sample =
        samples[index] = {.source = row->run->path,
                          .kernel = kernel->mangledName,
                          .arguments = std::string(
                              row->run->input.table.cell(row->cells(), "args")),
                          .measuredUs = row->measuredUs,
                          .ownDevice = row->device};
    try {
      Launch launch = row->run->input.launchOf(row->index, *kernel);
      if (!sampled)
        launch.hints = {};
      for (const StoredHint &hint : report->hints)
        UserHint(hint).addTo(launch, row->found, *row->plans, {});
      sample.examine(*kernel, row->plans->of(*kernel), launch, *row->device);
    } catch (const Error &error) {
      sample.error =
          fmt::format("line {}: {}", row->cells().line, error.what());
    }
  });
  return samples;
}

} // namespace gpufeat
