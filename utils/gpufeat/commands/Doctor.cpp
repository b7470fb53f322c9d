// gpufeat doctor: tries each part of the installation, and says what to do
// about the ones that do not work.
#include "models/base/Error.h"
#include "models/base/Files.h"
#include "models/base/Process.h"
#include "models/base/Text.h"
#include "utils/gpufeat/commands/Commands.h"
#include "utils/gpufeat/commands/ProgramOptions.h"
#include "utils/gpufeat/compile/Analyze.h"
#include "utils/gpufeat/compile/Toolchain.h"

#include <dlfcn.h>

namespace gpufeat {
namespace {

namespace fs = std::filesystem;

std::string versionOfClang(const fs::path &clang) {
  const std::string text = runProcess({clang, "--version"}).output;
  constexpr std::string_view kMarker = "clang version ";
  const size_t start = text.find(kMarker);
  if (start == std::string::npos)
    throw Error("{} is not Clang", clang.string());
  const std::string rest = text.substr(start + kMarker.size());
  return rest.substr(0, rest.find_first_not_of("0123456789."));
}

std::string checkClang(const fs::path &clang) {
  if (clang.empty())
    throw Error("not found");
  const std::string version = versionOfClang(clang);
  if (!version.starts_with("22."))
    throw Error("{} is Clang {}, but the plugin is for Clang 22",
                clang.string(), version);
  return fmt::format("{} at {}", version, clang.string());
}

std::string checkPlugin() {
  const fs::path plugin = pluginPath();
  if (!fs::exists(plugin))
    throw Error("{} is missing", plugin.string());
  const ProcessResult loaded =
      runProcess({findClang(), "-fplugin=" + plugin.string(), "-fsyntax-only",
                  "-x", "c++", "/dev/null"});
  if (!loaded.succeeded)
    throw Error("Clang cannot load it: {:.300}", trim(loaded.output));
  return plugin;
}

std::string checkToolkit() {
  for (const char *name : {"CUDA_PATH", "CUDA_HOME"})
    if (const char *folder = std::getenv(name);
        folder && *folder &&
        findCudaToolkit(folder).folder != fs::absolute(folder))
      throw Error("{} is {}, which holds no toolkit", name, folder);
  const CudaToolkit toolkit = findCudaToolkit({});
  if (toolkit.folder.empty())
    throw Error("not found");
  for (const char *part : {"bin/ptxas", "bin/fatbinary", "nvvm/libdevice",
                           "include/curand_mtgp32_kernel.h"})
    if (!fs::exists(toolkit.folder / part))
      throw Error("{} is missing", (toolkit.folder / part).string());
  return fmt::format("{}.{} at {}", toolkit.version / 1000,
                     toolkit.version % 1000 / 10, toolkit.folder.string());
}

std::string checkCompile() {
  std::string folder = fs::temp_directory_path() / "gpufeat-doctor-XXXXXX";
  if (!mkdtemp(folder.data()))
    throw Error("cannot write to {}", fs::temp_directory_path().string());
  const std::shared_ptr<void> cleanUp(nullptr, [&](void *) {
    std::error_code ignored;
    fs::remove_all(folder, ignored);
  });
  const fs::path source = fs::path(folder) / "trial.cu";
  writeFileAtomically(source, "__global__ void k(int *p) { *p = 1; }\n");
  const Analysis analysis = analyze({{.file = source}}, {.folder = folder})[0];
  if (!analysis.error.empty())
    throw Error("{}", analysis.error);
  const Report report = loadReport(analysis.report);
  if (report.kernels.empty() || !report.kernels[0].resources)
    throw Error("this toolkit's machine code cannot be read");
  return "a kernel compiles and is analysed";
}

std::string checkRecorder() {
  const fs::path recorder = recorderPath();
  if (!fs::exists(recorder))
    throw Error("gpufeat was built without CUPTI");
  if (!dlopen(recorder.c_str(), RTLD_LAZY))
    throw Error("{}", dlerror());
  return "the recorder loads";
}

std::string checkStandIn() {
  requireStandIn();
  if (!fs::exists(standInFolder() / "libcuda.so.1"))
    throw Error("{} lacks libcuda.so.1", standInFolder().string());
  void *library = dlopen(standInPath().c_str(), RTLD_NOW);
  if (!library || !dlsym(library, "cudaLaunchKernel"))
    throw Error("{}", dlerror());
  return "the stand-in for CUDA loads";
}

class Examination {
public:
  /// Where a part that is not `needed` fails, predictions still work.
  bool check(const std::string &part, bool needed, const std::string &remedy,
             const std::function<std::string()> &examine) {
    try {
      sheet.rows.push_back({{"ok", part, examine(), Cell()}});
      return true;
    } catch (const std::exception &error) {
      sheet.rows.push_back(
          {{needed ? "problem" : "warning", part, error.what(), remedy}});
      if (needed)
        reportFailure(fmt::format("{}: {}", part, error.what()));
      return false;
    }
  }

  std::string render(Format format) const {
    Sheet shown = sheet;
    if (!isForPrograms(format)) {
      shown.columns.pop_back();
      for (Sheet::Row &row : shown.rows) {
        if (const auto *remedy = std::get_if<std::string>(&row.cells.back()))
          row.notes.push_back(*remedy);
        row.cells.pop_back();
      }
    }
    return gpufeat::render(shown, format);
  }

private:
  Sheet sheet{.kind = "gpufeat-doctor",
              .columns = {"status", "part", "found", "remedy"}};
};

void examine(const OutputOptions &output) {
  Examination all;
  all.check("model", true, "Unset GPUFEAT_MODEL, or train that model again.",
            [] {
              chooseModel("");
              return "loads";
            });
  const bool compiles =
      all.check("Clang", true,
                "Install Clang 22 (clangxx=22 on conda-forge, clang-22 on "
                "Debian), or name its clang++ in GPUFEAT_CLANG.",
                [] { return checkClang(findClang()); }) &&
      all.check("plugin", true,
                "Build gpufeat against this Clang, with GPUFEAT_PLUGIN on.",
                checkPlugin);
  if (const fs::path usual = findProgram("clang++"); !usual.empty())
    all.check("clang++ on the path", false,
              "For -fplugin, put Clang 22 first on the path. gpufeat analyze "
              "does not need that.",
              [&] { return checkClang(usual); });
  const bool hasToolkit = all.check(
      "CUDA toolkit", true,
      "Install a CUDA 12 or 13 toolkit with cuRAND's headers, and name "
      "its folder in CUDA_PATH.",
      checkToolkit);
  if (compiles && hasToolkit)
    all.check("trial", true, "Try gpufeat analyze -v on a small file.",
              checkCompile);
  all.check("stand-in", false,
            "Only gpufeat run needs it: build gpufeat with a CUDA toolkit, and "
            "install it under a path without spaces or colons.",
            checkStandIn);
  all.check("CUPTI", false,
            "Only gpufeat record needs it: add CUPTI's folder (CUDA 12.4 or "
            "later) to LD_LIBRARY_PATH, or build gpufeat with it.",
            checkRecorder);
  output.write(all.render(output.format()));
}

} // namespace

void addDoctor(CLI::App &app) {
  const auto output = std::make_shared<OutputOptions>();
  CLI::App &command = addSubcommand(
      app, "doctor", "What is wrong with this installation", "gpufeat doctor");
  addOutputOptions(command, *output);
  command.callback([output] { examine(*output); });
}

} // namespace gpufeat
