// gpufeat calibrate: a device file, from the probes' times on that GPU.
#include "models/base/Error.h"
#include "models/base/Files.h"
#include "models/formats/hardware/DeviceFile.h"
#include "models/training/fit/Calibration.h"
#include "utils/gpufeat/learn/CalibrateSystem.h"
#include "utils/gpufeat/learn/Corpus.h"
#include "utils/gpufeat/learn/Learn.h"
#include "utils/gpufeat/learn/Probes.h"
#include "utils/gpufeat/query/LaunchInput.h"
#include "utils/gpufeat/query/RecordedLaunches.h"

#include <regex>
#include <unistd.h>

namespace gpufeat {
namespace {

namespace fs = std::filesystem;

struct CalibrateArguments {
  std::string output, from, probes, device, model, build, architecture, sources;
  bool forSystem = false;
  SystemOptions system;
};

/// Holds the probes and the recording, where the user has named neither.
class Scratch {
public:
  Scratch() {
    if (!mkdtemp(folder.data()))
      throw Error("cannot make a folder in {}",
                  fs::temp_directory_path().string());
  }
  Scratch(const Scratch &) = delete;
  Scratch &operator=(const Scratch &) = delete;
  ~Scratch() {
    std::error_code ignored;
    fs::remove_all(folder, ignored);
  }
  fs::path operator/(const char *name) const { return fs::path(folder) / name; }

private:
  std::string folder = fs::temp_directory_path() / "gpufeat-calibrate-XXXXXX";
};

unsigned chosenArchitecture(const CalibrateArguments &options) {
  if (options.architecture.empty())
    return architectureAtHand();
  std::smatch parts;
  if (!std::regex_match(options.architecture, parts,
                        std::regex("(sm_)?([0-9]{2,3})", std::regex::icase)))
    throw Error("--arch is '{}', not like sm_86", options.architecture);
  return std::stoul(parts[2]);
}

struct Measurements {
  Table table;
  Device start;
};

Measurements readMeasurements(const fs::path &path, const std::string &device) {
  refusePredictions(path);
  if (!fs::is_directory(path)) {
    Table table = readMeasuredTable(path);
    if (!table.findColumn("measured_us"))
      throw Error("{} has no column measured_us", path.string());
    if (device.empty())
      throw Error("a table does not tell the GPU's SMs and caches: name a "
                  "device that has the same with --device");
    return {std::move(table), findDevice(device)};
  }
  const Recording recording = readRecording(path);
  reportGapsAndErrors(recording);
  const Recording::Gpu &gpu = measuredGpu(recording);
  return {tableOf(caseTimes(recording)),
          withProperties(
              device.empty() ? nearestDevice(gpu) : findDevice(device), gpu)};
}

ReportSet loadProbes(const fs::path &folder) {
  std::vector<std::string> errors;
  ReportSet reports = ReportSet::load({folder}, errors);
  if (!errors.empty())
    throw Error("{}", errors.front());
  return reports;
}

/// Drops other kernels, and refuses measurements that lack a whole program.
void keepProbes(Table &table, const ReportSet &reports, unsigned architecture) {
  std::set<const Report *> measured;
  std::erase_if(table.rows, [&](const Table::Row &row) {
    const std::string_view source = table.cell(row, "source");
    try {
      const FoundKernel found =
          reports.find(table.cell(row, "kernel"), source, architecture);
      if (found.kernel->name.starts_with("corpus::harness::") ||
          (!source.empty() &&
           sharedPathTail(source, found.report->source) == 0))
        return true;
      measured.insert(found.report);
      return false;
    } catch (const Error &) {
      return true;
    }
  });
  for (const Report &report : reports.reports())
    if (!measured.contains(&report))
      throw Error("there are no times of the probes in {}; record all that "
                  "'gpufeat calibrate --build' makes",
                  fs::path(report.source).filename().string());
}

Sheet describe(const Device &start, const Calibration &result) {
  Sheet sheet{.title = fmt::format(
                  "{}: median error on {} probes {:.1f}% before, {:.1f}% after",
                  start.name, result.after.count, 100 * result.before.median,
                  100 * result.after.median),
              .columns = {"figure", "start", "fitted"}};
  for (const DeviceFigure &figure : deviceFigures())
    if (std::ranges::count(result.fitted, figure.key) > 0)
      sheet.rows.push_back({{std::string(figure.key), figure.of(start),
                             figure.of(result.device)}});
  return sheet;
}

void fitAndWrite(const CalibrateArguments &options, const Model &model,
                 Measurements measured, const fs::path &probes) {
  const ReportSet reports = loadProbes(probes);
  keepProbes(measured.table, reports, measured.start.architecture);
  progress(fmt::format("fitting to {} launches", measured.table.rows.size()));
  bool first = true;
  Calibration result =
      calibrate(measured.start, model, [&](const Device &device) {
        std::vector<Sample> samples =
            makeSamples(measured.table, reports, device, {});
        if (std::exchange(first, false))
          usableSamples(samples);
        return samples;
      });
  result.device.id = fs::path(options.output).stem();
  writeFileAtomically(options.output, formatDevice(result.device));
  writeOutput("", render(describe(measured.start, result), Format::Text));
  if (!result.device.calibrated)
    reportFailure("no figures explain these times, so the file is not marked "
                  "as calibrated; was the GPU busy with other work?");
  progress(fmt::format("wrote {0}; use it with --device {0}", options.output));
}

void runCalibrate(CalibrateArguments options) {
  if (options.sources.empty())
    options.sources = executableFolder().parent_path() /
                      "share/gpufeat/corpus" /
                      (options.forSystem ? "openacc" : "probes");
  if (!options.build.empty()) {
    buildProbes(options.sources, chosenArchitecture(options), options.build);
    return progress(
        fmt::format("on the GPU's machine, run: gpufeat record -o RUN -- {}",
                    (fs::path(options.build) / "run").string()));
  }
  // What can be refused is refused before the minutes of work.
  if (options.output.empty())
    throw Error(
        "name the file to write with -o FILE, or only build with --build DIR");
  if (const fs::path file = fs::absolute(options.output);
      fs::is_directory(file) || access(file.parent_path().c_str(), W_OK) != 0)
    throw Error("cannot write the file {}", options.output);
  if (!options.device.empty())
    findDevice(options.device);
  const auto model = chooseModel(options.model);

  const Scratch scratch;
  if (SystemOptions &system = options.system; options.forSystem) {
    std::tie(system.output, system.table, system.device, system.model,
             system.sources) =
        std::tie(options.output, options.from, options.device, options.model,
                 options.sources);
    return calibrateSystem(system, scratch / "");
  }
  const fs::path probes =
      options.probes.empty() ? scratch / "probes" : fs::path(options.probes);
  const auto buildUnlessGiven = [&](unsigned architecture) {
    if (options.probes.empty())
      buildProbes(options.sources, architecture, probes);
  };
  if (options.from.empty()) {
    buildUnlessGiven(architectureAtHand());
    measureProbes(probes, scratch / "run");
    return fitAndWrite(options, *model,
                       readMeasurements(scratch / "run", options.device),
                       probes);
  }
  Measurements measured = readMeasurements(options.from, options.device);
  buildUnlessGiven(measured.start.architecture);
  fitAndWrite(options, *model, std::move(measured), probes);
}

} // namespace

void addCalibrate(CLI::App &app) {
  const auto options = std::make_shared<CalibrateArguments>();
  CLI::App &command = addSubcommand(
      app, "calibrate", "A device or system file for the machine at hand",
      "gpufeat calibrate -o my-gpu.json\n"
      "         gpufeat calibrate --system -o my-system.json");
  const auto add = [&](const char *name, std::string &value, const char *type,
                       const char *description) {
    return command.add_option(name, value, description)->type_name(type);
  };
  const std::array fitting{
      add("-o,--output", options->output, "FILE", "The file to write"),
      add("--from", options->from, "RUN",
          "Fits to this recording of the probes, or table with times, "
          "and needs no GPU"),
      add("--probes", options->probes, "DIR",
          "Probes from --build; by default they are built anew"),
      add("--device", options->device, "GPU",
          "The device to start from; by default the nearest bundled one"),
      add("--model", options->model, "DIR",
          "The model to fit for. Default: GPUFEAT_MODEL, else the bundled "
          "one")};
  CLI::Option *build = add("--build", options->build, "DIR",
                           "Only builds the probes, into this folder");
  for (CLI::Option *option : fitting)
    build->excludes(option);
  add("--arch", options->architecture, "sm_NN",
      "What to build for; by default the GPU at hand")
      ->needs(build);
  add("--sources", options->sources, "DIR",
      "The probes' or benchmarks' sources; the bundled ones by default");

  SystemOptions &system = options->system;
  CLI::Option *forSystem =
      add("--system", system.start, "[START]",
          "A system for 'gpufeat offload', from the OpenACC benchmarks. What "
          "cannot be timed stays as in START, by default xeon-h100-gcc")
          ->expected(0, 1)
          ->excludes(build)
          ->excludes("--probes");
  CLI::Option *offloading = add("--device-command", system.deviceCommand,
                                "COMMAND", "Builds for the GPU")
                                ->capture_default_str();
  for (CLI::Option *option :
       {offloading,
        add("--host-command", system.hostCommand, "COMMAND",
            "Builds for the host")
            ->capture_default_str(),
        command
            .add_option("--threads", system.threads,
                        "That the host's build uses")
            ->type_name("N")
            ->check(CLI::Range(1, 4096)),
        add("--add", system.ownTimings, "TABLE",
            "Only adds timings of your own functions to START")})
    option->needs(forSystem);
  command.callback([=] {
    options->forSystem = forSystem->count() > 0;
    options->system.deviceRequired = offloading->count() > 0;
    runCalibrate(*options);
  });
}

} // namespace gpufeat
