// Finds the bundled measurements, and the reports of the corpus they belong to.
#include "models/base/Error.h"
#include "models/base/Text.h"
#include "models/launches/input/LaunchTable.h"
#include "utils/gpufeat/compile/Analyze.h"
#include "utils/gpufeat/learn/Corpus.h"
#include "utils/gpufeat/learn/Learn.h"

#include <set>

namespace gpufeat {
namespace {

std::filesystem::path cacheFolder() {
  if (const char *cache = std::getenv("XDG_CACHE_HOME"); cache && *cache != 0)
    return cache;
  if (const char *home = std::getenv("HOME"); home && *home != 0)
    return std::filesystem::path(home) / ".cache";
  throw Error("there is no folder for the corpus's reports: set HOME or "
              "XDG_CACHE_HOME");
}

/// Builds the corpus as it was built for measuring, and only what has changed.
std::vector<std::filesystem::path>
compileCorpus(const std::filesystem::path &data, bool byNvcc) {
  if (!std::filesystem::is_directory(data / "corpus"))
    throw Error("{} has no corpus folder", data.string());
  const std::filesystem::path corpus =
      std::filesystem::canonical(data / "corpus");
  std::vector<CompileCommand> commands;
  constexpr unsigned kArchitecture = 90;
  for (const CorpusProgram &program : corpusPrograms(
           byNvcc ? corpus / "kernels" : corpus,
           byNvcc ? Compiler::Nvcc : Compiler::Clang, kArchitecture)) {
    if (program.ptxFolder().empty()) {
      commands.push_back({.file = program.source,
                          .compiler = program.compiler,
                          .flags = program.flags()});
      continue;
    }
    for (const auto &entry :
         std::filesystem::directory_iterator(program.ptxFolder()))
      if (entry.path().extension() == ".ptx")
        commands.push_back({.file = entry.path()});
  }
  std::ranges::sort(commands, {}, &CompileCommand::file);
  std::size_t done = 0;
  const auto show = [&](const Analysis &each) {
    ++done;
    if (!each.reused)
      progress(fmt::format("[{}/{}] compiled {}{}", done, commands.size(),
                           each.source.filename().string(),
                           byNvcc ? " with nvcc" : ""));
  };
  std::vector<std::filesystem::path> reports;
  for (const Analysis &each : analyze(
           commands, {.folder = cacheFolder() / "gpufeat" /
                                fmt::format("{}-{}", byNvcc ? "nvcc" : "corpus",
                                            shortHash(corpus.string())),
                      .progress = show})) {
    if (!each.error.empty())
      throw Error("cannot compile {}: {}", each.source.string(), each.error);
    reports.push_back(each.report);
  }
  return reports;
}

ReportSet load(const std::vector<std::filesystem::path> &paths) {
  std::vector<std::string> errors;
  ReportSet set = ReportSet::load(paths, errors);
  for (const std::string &error : errors)
    reportFailure(error);
  return set;
}

} // namespace

void addDataOptions(CLI::App &command, DataOptions &options) {
  options.folder = executableFolder().parent_path() / "share/gpufeat";
  command
      .add_option("--data", options.folder,
                  "The folder with corpus/ and measurements/; the bundled one "
                  "by default")
      ->type_name("DIR");
  command
      .add_option(
          "--reports", options.reports,
          "Reports of the measured kernels; by default the corpus is compiled")
      ->type_name("REPORT");
  command
      .add_option("--device", options.device,
                  "The GPU that was measured. Default: the one that a run "
                  "names, else h100")
      ->type_name("GPU");
}

std::filesystem::path DataOptions::measurements(std::string_view file) const {
  return std::filesystem::path(folder) / "measurements" / file;
}

Device DataOptions::measuredDevice() const {
  return findDevice(device.empty() ? "h100" : device);
}

ReportSet DataOptions::loadReports() const {
  return load(reports.empty() ? compileCorpus(folder, false)
                              : std::vector<std::filesystem::path>(
                                    reports.begin(), reports.end()));
}

MeasuredLaunches measure(Table table, const ReportSet &reports,
                         const DataOptions &data,
                         const SampleOptions &options) {
  progress(fmt::format("working out the features of {} launches",
                       table.rows.size()));
  std::vector<Sample> samples =
      makeSamples(table, reports, data.measuredDevice(), options);
  return {std::move(table), std::move(samples)};
}

MeasuredLaunches measureNvccCorpus(const DataOptions &data,
                                   const SampleOptions &options) {
  Table table = readLaunchTable(data.measurements("h100-nvcc.csv"));
  std::erase_if(table.rows, [&](const Table::Row &row) {
    return !table.cell(row, "source").starts_with("kernels/");
  });
  MeasuredLaunches measured = measure(
      std::move(table), load(compileCorpus(data.folder, true)), data, options);
  for (Sample &sample : measured.samples)
    sample.byNvcc = true;
  return measured;
}

std::vector<const Sample *> usableSamples(const std::vector<Sample> &samples) {
  std::vector<const Sample *> usable;
  constexpr std::size_t kMaxCauses = 10;
  std::set<std::string> causes;
  for (const Sample &sample : samples)
    if (sample.error.empty())
      usable.push_back(&sample);
    else if (causes.size() < kMaxCauses && causes.insert(sample.error).second)
      reportFailure(fmt::format("{}: {}", sample.source, sample.error));
  if (usable.size() < samples.size())
    progress(fmt::format("{} of {} launches have no features",
                         samples.size() - usable.size(), samples.size()));
  return usable;
}

void progress(std::string_view step) {
  fmt::print(stderr, "gpufeat: {}\n", step);
}

} // namespace gpufeat
