// Times the benchmarks or reads their times, fits a system to them, and shows
// its error on each function while that function is left out.
#include "utils/gpufeat/learn/CalibrateSystem.h"

#include "models/base/Error.h"
#include "models/base/Files.h"
#include "models/base/Parallel.h"
#include "models/base/Quantile.h"
#include "models/formats/report/OpenAccGeometry.h"
#include "models/training/fit/SystemFit.h"
#include "utils/gpufeat/compile/Analyze.h"
#include "utils/gpufeat/learn/Benchmarks.h"
#include "utils/gpufeat/learn/Learn.h"
#include "utils/gpufeat/learn/Probes.h"

#include <numeric>

namespace gpufeat {
namespace {

namespace fs = std::filesystem;
using namespace offload;

/// A choice counts as right where it costs no more than this.
constexpr double kGoodChoice = 1.25;

void useDevice(System &system, const std::string &name) {
  system.device = findDevice(name);
  system.deviceName =
      fs::is_regular_file(name) ? absolutePath(name) : system.device.id;
}

/// Where the GPU could not be timed, the start's times of it stay.
void keepDeviceTimes(std::vector<Timing> &timings, const System &start) {
  for (Timing old : start.timings) {
    if (!old.benchmark || !old.deviceUs ||
        std::ranges::count(timings, old.function, &Timing::function) == 0)
      continue;
    const auto same = std::ranges::find_if(timings, [&](const Timing &timing) {
      return timing.function == old.function && timing.sizes == old.sizes;
    });
    old.hostUs.reset();
    if (same == timings.end())
      timings.push_back(old);
    else
      same->deviceUs = old.deviceUs;
  }
}

std::vector<Timing> measure(System &system, const SystemOptions &options,
                            const std::vector<fs::path> &sources,
                            const fs::path &scratch) {
  const std::string obstacle = whyNoOffloading(options.deviceCommand, scratch);
  if (!obstacle.empty() && options.deviceRequired)
    throw Error("'{}' does not offload: {}", options.deviceCommand, obstacle);
  if (!obstacle.empty())
    progress(
        fmt::format("only the host is timed, and the GPU stays that of {}, "
                    "since '{}' does not offload: {}",
                    system.id, options.deviceCommand, obstacle));
  describeHost(system, options.hostCommand);
  system.threads = options.threads;
  std::vector<Timing> timings =
      runBenchmarks(sources, options.hostCommand,
                    obstacle.empty() ? options.deviceCommand : "", scratch);
  if (!obstacle.empty()) {
    keepDeviceTimes(timings, system);
    return timings;
  }
  const std::string program =
      fs::path(splitCommandLine(options.deviceCommand).front()).filename();
  system.compilerName = options.deviceCommand;
  system.mapping = program.starts_with("nvc") || program.starts_with("pgc")
                       ? Mapping::Nvhpc
                       : Mapping::Gcc;
  system.vectorLength =
      kUsualGeometry[static_cast<size_t>(system.mapping)].vectorLength;
  if (options.device.empty()) {
    useDevice(system, defaultDevice(architectureAtHand()).id);
    progress(fmt::format("the GPU is taken for {}; name another with --device",
                         system.device.name));
  }
  return timings;
}

ReportSet analyseBenchmarks(const std::vector<fs::path> &sources,
                            const fs::path &folder) {
  std::vector<CompileCommand> commands;
  for (const fs::path &source : sources)
    commands.push_back({.file = source});
  std::vector<Report> reports;
  for (const Analysis &analysis : analyze(commands, {.folder = folder})) {
    if (!analysis.error.empty())
      throw Error("{}: {}", analysis.source.string(), analysis.error);
    reports.push_back(loadReport(analysis.report));
  }
  return ReportSet(std::move(reports));
}

std::vector<Benchmark> join(const std::vector<Offloadable> &subjects,
                            std::vector<Timing> &timings,
                            const System &system) {
  std::vector<Benchmark> benchmarks;
  for (const Offloadable &subject : subjects)
    benchmarks.push_back({subject});
  for (Timing &timing : timings) {
    const auto own =
        std::ranges::find_if(benchmarks, [&](const Benchmark &one) {
          return isTimingOf(timing, one.subject);
        });
    if (own == benchmarks.end())
      throw Error("{} is no benchmark: add the timings of your own functions "
                  "with --add",
                  timing.function);
    timing.benchmark = true;
    own->points.push_back({timing});
  }
  std::erase_if(benchmarks, [](auto &one) { return one.points.empty(); });
  parallelFor(benchmarks.size(), [&](size_t i) {
    auto &[subject, points] = benchmarks[i];
    std::ranges::stable_sort(points, {},
                             [](auto &point) { return point.timing.sizes; });
    for (auto &[timing, demand] : points)
      try {
        demand =
            demandOf(subject, system, settingsOf(timing, *subject.function));
      } catch (const Error &error) {
        throw Error("a timing of {}: {}", timing.function, error.what());
      }
  });
  return benchmarks;
}

Cell share(double part, double whole) {
  return whole > 0 ? fmt::format("{:.1f}%", 100 * part / whole) : Cell();
}

Cell percent(const std::vector<double> &errors) {
  return share(quantile(errors, 0.5), !errors.empty());
}

std::vector<double> errorsOf(std::vector<double> ratios) {
  for (double &ratio : ratios)
    ratio = std::abs(ratio - 1);
  return ratios;
}

Sheet describe(const std::vector<Validation> &validations) {
  Sheet sheet{.title = "Each function, with the figures fitted to the others",
              .columns = {"function", "host error", "device error",
                          "good choices", "mean loss", "measured crossover",
                          "predicted", "crossover error"}};
  const auto addRow = [&](const Validation &one, Cell measured, Cell predicted,
                          const std::vector<double> &crossoverErrors) {
    const auto count = static_cast<double>(one.choice.size());
    const auto good = std::ranges::count_if(
        one.choice, [](double cost) { return cost <= kGoodChoice; });
    const double total = std::reduce(one.choice.begin(), one.choice.end());
    sheet.rows.push_back({{one.function, percent(errorsOf(one.host)),
                           percent(errorsOf(one.device)), share(good, count),
                           share(total - count, count), std::move(measured),
                           std::move(predicted), percent(crossoverErrors)}});
  };
  Validation all{"all"};
  std::vector<double> crossoverErrors;
  for (const Validation &one : validations) {
    for (const auto part :
         {&Validation::host, &Validation::device, &Validation::choice})
      (all.*part).insert((all.*part).end(), (one.*part).begin(),
                         (one.*part).end());
    std::vector<double> own;
    if (one.measuredCrossover)
      crossoverErrors.push_back(own.emplace_back(
          one.crossover ? std::abs(*one.crossover / *one.measuredCrossover - 1)
                        : 1));
    addRow(one,
           one.measuredCrossover
               ? fmt::format("{:.0f}", *one.measuredCrossover)
               : fmt::format("none up to {:.0f}", one.largestMeasured),
           !one.crossover ? "none"
           : one.high > 0 ? fmt::format("{:.0f} ({:.0f} to {:.0f})",
                                        *one.crossover, one.low, one.high)
                          : fmt::format("{:.0f} ({:.0f} to never)",
                                        *one.crossover, one.low),
           own);
  }
  addRow(all, {}, {}, crossoverErrors);
  return sheet;
}

void fit(System &system, const SystemOptions &options,
         const fs::path &scratch) {
  std::vector<fs::path> sources = benchmarkSources(options.sources);
  std::vector<Timing> timings = options.table.empty()
                                    ? measure(system, options, sources, scratch)
                                    : readTimings(options.table);
  progress(fmt::format("fitting to {} timings", timings.size()));
  const ReportSet reports = analyseBenchmarks(sources, scratch / "reports");
  const Question question{system.device, chooseModel(options.model)};
  const Answerer answerer(reports, question);
  const std::vector<Benchmark> benchmarks =
      join(findFunctions(answerer, ""), timings, system);
  writeOutput("", render(describe(validate(system, benchmarks)), Format::Text));
  system = fitSystem(std::move(system), benchmarks);
  // What was timed on another machine says nothing about this one.
  system.timings = std::move(timings);
}

} // namespace

void calibrateSystem(const SystemOptions &options, const fs::path &scratch) {
  System system =
      findSystem(options.start.empty() ? kDefaultSystem : options.start);
  if (!options.device.empty())
    useDevice(system, options.device);
  else if (system.deviceName.ends_with(".json"))
    useDevice(system,
              fs::path(options.start).parent_path() / system.deviceName);
  const std::vector<Timing> own = options.ownTimings.empty()
                                      ? std::vector<Timing>()
                                      : readTimings(options.ownTimings);
  if (own.empty() || !options.table.empty())
    fit(system, options, scratch);
  system.timings.insert(system.timings.end(), own.begin(), own.end());
  system.id = fs::path(options.output).stem();
  writeFileAtomically(options.output, formatSystem(system));
  progress(fmt::format("wrote {0}; use it with --system {0}", options.output));
}

} // namespace gpufeat
