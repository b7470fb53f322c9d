// The probes are ordinary CUDA programs, so Clang builds them and
// `gpufeat record` times them.
#include "utils/gpufeat/learn/Probes.h"

#include "models/base/Error.h"
#include "models/base/Parallel.h"
#include "models/base/Process.h"
#include "utils/gpufeat/compile/Toolchain.h"
#include "utils/gpufeat/learn/Corpus.h"
#include "utils/gpufeat/learn/Learn.h"

#include <dlfcn.h>

namespace gpufeat {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kScriptName = "run";
constexpr std::string_view kScript = R"sh(#!/bin/sh
# Runs every probe. Use it as: gpufeat record -o RUN -- ./run
for probe in "$(dirname "$0")"/*.probe; do
  "$probe" || exit
done
)sh";

} // namespace

std::optional<unsigned> findGpu() {
  constexpr int kMajorAttribute = 75, kMinorAttribute = 76;
  int major = 0, minor = 0;
  if (void *driver = dlopen("libcuda.so.1", RTLD_LAZY)) {
    auto *initialise =
        reinterpret_cast<int (*)(unsigned)>(dlsym(driver, "cuInit"));
    auto *attribute = reinterpret_cast<int (*)(int *, int, int)>(
        dlsym(driver, "cuDeviceGetAttribute"));
    if (initialise && attribute && initialise(0) == 0 &&
        attribute(&major, kMajorAttribute, 0) == 0 &&
        attribute(&minor, kMinorAttribute, 0) == 0)
      return 10 * major + minor;
  }
  return std::nullopt;
}

unsigned architectureAtHand() {
  if (const auto architecture = findGpu())
    return *architecture;
  throw Error(
      "this machine has no usable GPU. For one elsewhere, build the probes "
      "with --build DIR --arch sm_NN, run 'gpufeat record -o RUN -- DIR/run' "
      "there, and fit with --from RUN --probes DIR");
}

void buildProbes(const fs::path &sources, unsigned architecture,
                 const fs::path &folder) {
  if (!fs::exists(pluginPath()))
    throw Error("building the probes needs the plugin: run 'gpufeat doctor', "
                "or name built ones with --probes");
  const std::vector<CorpusProgram> probes =
      corpusPrograms(sources, Compiler::Clang, architecture);
  if (probes.empty())
    throw Error("there are no probes in {}", sources.string());
  fs::create_directories(folder);
  // The script comes last, and so marks a folder as complete.
  fs::remove(folder / kScriptName);
  progress(
      fmt::format("building {} probes for sm_{}", probes.size(), architecture));
  parallelFor(probes.size(), [&](std::size_t index) {
    const std::string stem = folder / probes[index].source.stem();
    probes[index].build(
        stem + ".probe",
        {"-fplugin=" + pluginPath().string(), "-fplugin-arg-gpufeat-quiet",
         "-fplugin-arg-gpufeat-report=" + stem + ".gpufeat.json"});
  });
  writeScript(folder / kScriptName, kScript);
}

void measureProbes(const fs::path &folder, const fs::path &recording) {
  if (!fs::exists(folder / kScriptName))
    throw Error("{} was not made by 'gpufeat calibrate --build'",
                folder.string());
  progress("measuring; nothing else should use the GPU");
  const ProcessResult result =
      runProcess({executableFolder() / "gpufeat", "record", "-o", recording,
                  "--", fs::absolute(folder / kScriptName)});
  if (!result.succeeded || processFiles(recording / "").empty())
    throw Error("the probes could not be measured:\n{:.1000}", result.output);
}

const Recording::Gpu &measuredGpu(const Recording &recording) {
  if (recording.launches.empty())
    throw Error("the recording has no launches");
  const Recording::Gpu &gpu = recording.gpus[recording.buildOf(0).gpu];
  for (const Recording::Build &build : recording.builds)
    if (const Recording::Gpu &other = recording.gpus[build.gpu]; other != gpu)
      throw Error(
          "the recording is of both {} and {}; calibrate one GPU at a time",
          gpu.name, other.name);
  return gpu;
}

} // namespace gpufeat
