// gpufeat measure: times the corpus's programs that have no times yet, and adds
// them to the measurements. As in calibration, building, running and reading
// may be on different machines.
#include "models/base/Error.h"
#include "models/base/Files.h"
#include "models/base/Parallel.h"
#include "models/base/Process.h"
#include "models/formats/hardware/DeviceFile.h"
#include "models/launches/input/LaunchTable.h"
#include "utils/gpufeat/learn/Corpus.h"
#include "utils/gpufeat/learn/Learn.h"
#include "utils/gpufeat/learn/Probes.h"
#include "utils/gpufeat/query/LaunchInput.h"
#include "utils/gpufeat/query/RecordedLaunches.h"

#include <set>

namespace gpufeat {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kRecordAll = R"sh(#!/bin/sh
# Records each program into runs/. Its argument is the path of gpufeat.
cd "$(dirname "$0")" || exit
for program in *.program; do
  run=runs/${program%.program}
  rm -rf "$run"
  timeout 60 "${1:-gpufeat}" record -o "$run" -- "./$program" || rm -rf "$run"
done
)sh";

struct MeasureArguments {
  DataOptions data;
  std::string folder;
  bool onlyBuild = false, onlyAdd = false;
};

/// One compiler's measurements, and the programs that they lack.
struct Unmeasured {
  std::string_view compiler;
  fs::path file, corpus;
  Table table;
  std::vector<CorpusProgram> programs;

  std::string sourceOf(const CorpusProgram &program) const {
    return program.source.lexically_relative(corpus);
  }
  /// "clang-kernels-fft"
  std::string nameOf(const CorpusProgram &program) const {
    return fmt::format("{}-{}-{}", compiler,
                       program.source.parent_path().filename().string(),
                       program.source.stem().string());
  }
};

Unmeasured findUnmeasured(const DataOptions &data, Compiler compiler) {
  const Device device = data.measuredDevice();
  Unmeasured found{compiler == Compiler::Clang ? "clang" : "nvcc"};
  found.file =
      data.measurements(fmt::format("{}-{}.csv", device.id, found.compiler));
  found.corpus = fs::path(data.folder) / "corpus";
  if (fs::exists(found.file))
    found.table = readLaunchTable(found.file);
  found.table.columns = {"source",
                         "case",
                         "kernel",
                         "grid_x",
                         "grid_y",
                         "grid_z",
                         "block_x",
                         "block_y",
                         "block_z",
                         "dynamic_shared_bytes",
                         "args",
                         "registers",
                         "static_shared_bytes",
                         "measured_us",
                         "cold_us",
                         "spread",
                         "cluster_x",
                         "cluster_y",
                         "cluster_z"};
  std::set<std::string> measured;
  for (Table::Row &row : found.table.rows) {
    row.cells.resize(found.table.columns.size());
    measured.insert(row.cells.front());
  }
  found.programs = corpusPrograms(found.corpus, compiler, device.architecture);
  std::erase_if(found.programs, [&](const CorpusProgram &program) {
    return measured.contains(found.sourceOf(program));
  });
  return found;
}

void buildPrograms(const Unmeasured &unmeasured, const fs::path &folder) {
  progress(fmt::format("building {} programs with {}",
                       unmeasured.programs.size(), unmeasured.compiler));
  parallelFor(unmeasured.programs.size(), [&](size_t index) {
    const CorpusProgram &program = unmeasured.programs[index];
    program.build(folder / (unmeasured.nameOf(program) + ".program"), {});
    if (const fs::path ptx = program.ptxFolder(); !ptx.empty())
      fs::copy(ptx, folder / ptx.filename(),
               fs::copy_options::overwrite_existing |
                   fs::copy_options::recursive);
  });
}

void addRows(Table &table, const std::string &source, const Sheet &times) {
  for (const Sheet::Row &row : times.rows) {
    std::vector<std::string> &cells = table.rows.emplace_back().cells;
    for (const std::string &column : table.columns) {
      const auto at = std::ranges::find(times.columns, column);
      const Cell cell = at == times.columns.end()
                            ? Cell()
                            : row.cells[at - times.columns.begin()];
      const auto *real = std::get_if<double>(&cell);
      cells.push_back(real ? fmt::format("{:.3f}", *real) : textOf(cell));
    }
    cells.front() = source;
  }
}

void addTimes(Unmeasured &unmeasured, const fs::path &folder,
              const Device &device) {
  Table &table = unmeasured.table;
  const size_t before = table.rows.size();
  for (const CorpusProgram &program : unmeasured.programs)
    try {
      const fs::path run = folder / "runs" / unmeasured.nameOf(program);
      refusePredictions(run);
      const Recording recording = readRecording(run);
      reportGapsAndErrors(recording);
      if (const std::string &gpu = measuredGpu(recording).name;
          gpu != device.name)
        throw Error("it ran on the {}, not the {}: name that with --device",
                    gpu, device.name);
      addRows(table, unmeasured.sourceOf(program), caseTimes(recording));
    } catch (const Error &error) {
      reportFailure(fmt::format("{} has no times: {}",
                                unmeasured.nameOf(program), error.what()));
    }
  if (table.rows.size() == before)
    return;
  std::ranges::stable_sort(table.rows, {}, [](const Table::Row &row) {
    return std::string_view(row.cells.front());
  });
  std::string text = csvLine(table.columns);
  for (const Table::Row &row : table.rows)
    text += csvLine(row.cells);
  writeFileAtomically(unmeasured.file, text);
  progress(fmt::format("added {} launches to {}", table.rows.size() - before,
                       unmeasured.file.string()));
}

void runMeasure(const MeasureArguments &options) {
  std::array all{findUnmeasured(options.data, Compiler::Clang),
                 findUnmeasured(options.data, Compiler::Nvcc)};
  if (all[0].programs.empty() && all[1].programs.empty())
    return progress("every program has its times");
  const fs::path folder = fs::absolute(options.folder), script = folder / "run";
  if (!options.onlyAdd) {
    if (!options.onlyBuild && !findGpu())
      throw Error("this machine has no usable GPU: for one elsewhere, use "
                  "--build");
    fs::create_directories(folder);
    for (const Unmeasured &each : all)
      buildPrograms(each, folder);
    writeScript(script, kRecordAll);
    if (options.onlyBuild)
      return progress(fmt::format(
          "run {} on the GPU's machine, bring its runs/ back, and use --add",
          script.string()));
    progress("measuring; nothing else should use the GPU");
    fmt::print(stderr, "{}",
               runProcess({script, executableFolder() / "gpufeat"}).output);
  }
  for (Unmeasured &each : all)
    addTimes(each, folder, options.data.measuredDevice());
}

} // namespace

void addMeasure(CLI::App &app) {
  const auto options = std::make_shared<MeasureArguments>();
  CLI::App &command = addSubcommand(
      app, "measure", "Times the corpus's programs that have no times yet",
      "gpufeat measure /tmp/programs --device h100");
  command
      .add_option("folder", options->folder,
                  "Where the programs and their recordings go")
      ->type_name("DIR")
      ->required();
  addDataOptions(command, options->data);
  command.remove_option(command.get_option("--reports"));
  command
      .add_flag("--build", options->onlyBuild,
                "Only builds them, with the script DIR/run that records them")
      ->excludes(command.add_flag("--add", options->onlyAdd,
                                  "Only adds the times in DIR/runs"));
  command.callback([=] { runMeasure(*options); });
}

} // namespace gpufeat
