#include "utils/gpufeat/learn/Corpus.h"

#include "models/base/Error.h"
#include "models/base/Files.h"
#include "models/base/Process.h"
#include "models/base/Quantile.h"
#include "utils/gpufeat/compile/Toolchain.h"
#include "utils/gpufeat/query/RecordedLaunches.h"

namespace gpufeat {
namespace {

namespace fs = std::filesystem;

/// "sm90a", or empty for a program that suits every architecture.
std::string onlyArchitectureOf(const fs::path &source) {
  const std::string stem = source.stem();
  const size_t dash = stem.rfind("-sm");
  return dash == std::string::npos ? "" : stem.substr(dash + 1);
}

} // namespace

std::vector<std::string> CorpusProgram::flags() const {
  const std::string target = fmt::format(
      "{}{}", architecture, onlyArchitectureOf(source).empty() ? "" : "a");
  return {"-std=c++20", "-O3",
          compiler == Compiler::Clang
              ? "--offload-arch=sm_" + target
              : fmt::format("-gencode=arch=compute_{0},code=sm_{0}", target)};
}

fs::path CorpusProgram::ptxFolder() const {
  const fs::path folder = fs::path(source).replace_extension();
  return fs::is_directory(folder) ? folder : fs::path();
}

void CorpusProgram::build(const fs::path &executable,
                          const std::vector<std::string> &more) const {
  const fs::path cuda = findCudaToolkit({}).folder;
  const bool byClang = compiler == Compiler::Clang;
  const fs::path program = byClang ? findClang() : cuda / "bin/nvcc";
  if (cuda.empty() || !fs::exists(program))
    throw Error("building {} needs {} and a CUDA toolkit: run 'gpufeat doctor'",
                source.filename().string(), byClang ? "Clang 22" : "nvcc");
  std::vector<std::string> words = flags();
  words.insert(words.begin(), {program, source, "-o", executable});
  // Statically linked, for a machine that has only a driver.
  if (byClang)
    words.insert(words.end(),
                 {"-Wno-everything", "--cuda-path=" + cuda.string(), "-isystem",
                  cuda / "include/cccl", "-L", cuda / "lib64", "-L",
                  cuda / "lib", "-lcudart_static", "-static-libstdc++",
                  "-static-libgcc", "-ldl", "-lrt", "-lpthread"});
  words.insert(words.end(), more.begin(), more.end());
  if (const ProcessResult result = runProcess(words); !result.succeeded)
    throw Error("cannot build {}:\n{:.1000}", source.string(), result.output);
}

std::vector<CorpusProgram> corpusPrograms(const fs::path &folder,
                                          Compiler compiler,
                                          unsigned architecture) {
  std::vector<CorpusProgram> programs;
  std::error_code absent;
  for (const auto &entry : fs::recursive_directory_iterator(folder, absent)) {
    const CorpusProgram program{entry.path(), compiler, architecture};
    const std::string only = onlyArchitectureOf(program.source);
    if (program.source.extension() == ".cu" &&
        (only.empty() || only == fmt::format("sm{}a", architecture)) &&
        (compiler == Compiler::Nvcc || program.ptxFolder().empty()))
      programs.push_back(program);
  }
  std::ranges::sort(programs, {}, &CorpusProgram::source);
  return programs;
}

Sheet caseTimes(const Recording &recording) {
  struct Case {
    unsigned launch = 0;
    long long ordinal = 0;
    std::vector<double> warm, cold;
  };
  struct Progress {
    std::optional<unsigned> last;
    std::optional<size_t> current;
    long long ordinal = -1;
  };
  std::vector<Case> cases;
  std::map<unsigned, Progress> processes;
  for (const Recording::KernelRun &run : recording.runs) {
    Progress &process = processes[run.span.process];
    const std::optional<unsigned> before =
        std::exchange(process.last, run.launch);
    const double timeUs = microseconds(run.span.durationNs);
    if (recording.buildOf(run.launch).name == "corpus::harness::beginCase") {
      ++process.ordinal;
      process.current.reset();
    } else if (before == run.launch) {
      if (!process.current || cases[*process.current].launch != run.launch) {
        process.current = cases.size();
        cases.push_back({run.launch, process.ordinal});
      }
      cases[*process.current].warm.push_back(timeUs);
    } else if (process.current && before &&
               recording.buildOf(*before).name == "corpus::harness::evictL2") {
      cases[*process.current].cold.push_back(timeUs);
    }
  }
  Sheet sheet{.columns = recordedLaunchColumns(recording)};
  sheet.columns.insert(sheet.columns.end(),
                       {"case", "measured_us", "cold_us", "spread"});
  for (const Case &each : cases) {
    if (recording.buildOf(each.launch).name.starts_with("corpus::harness::"))
      continue;
    std::vector<Cell> cells = recordedLaunchCells(recording, each.launch);
    const double median = quantile(each.warm, 0.5);
    const auto [least, most] = std::ranges::minmax(each.warm);
    cells.insert(cells.end(), {each.ordinal, median, quantile(each.cold, 0.5),
                               (most - least) / median});
    sheet.rows.push_back({std::move(cells)});
  }
  return sheet;
}

void writeScript(const fs::path &path, std::string_view text) {
  writeFileAtomically(path, text);
  fs::permissions(path,
                  fs::perms::owner_exec | fs::perms::group_exec |
                      fs::perms::others_exec,
                  fs::perm_options::add);
}

} // namespace gpufeat
