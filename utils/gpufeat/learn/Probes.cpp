// The probes are ordinary CUDA programs, so Clang builds them and
// `gpufeat record` times them.
#include "utils/gpufeat/learn/Probes.h"

#include "models/base/Error.h"
#include "models/base/Files.h"
#include "models/base/Parallel.h"
#include "models/base/Quantile.h"
#include "models/training/fit/Scores.h"
#include "utils/gpufeat/compile/Process.h"
#include "utils/gpufeat/compile/Toolchain.h"
#include "utils/gpufeat/learn/Learn.h"
#include "utils/gpufeat/query/RecordedLaunches.h"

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

unsigned architectureAtHand() {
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
  throw Error(
      "this machine has no usable GPU. For one elsewhere, build the probes "
      "with --build DIR --arch sm_NN, run 'gpufeat record -o RUN -- DIR/run' "
      "there, and fit with --from RUN --probes DIR");
}

void buildProbes(const fs::path &sources, unsigned architecture,
                 const fs::path &folder) {
  const fs::path clang = findClang(), cuda = findCudaToolkit({}).folder;
  if (clang.empty() || cuda.empty() || !fs::exists(pluginPath()))
    throw Error(
        "building the probes needs Clang 22, the plugin and a CUDA "
        "toolkit: run 'gpufeat doctor', or name built ones with --probes");
  std::vector<fs::path> files;
  std::error_code absent;
  for (const auto &entry : fs::directory_iterator(sources, absent))
    if (entry.path().extension() == ".cu")
      files.push_back(entry.path());
  if (files.empty())
    throw Error("there are no probes in {}", sources.string());
  fs::create_directories(folder);
  // The script comes last, and so marks a folder as complete.
  fs::remove(folder / kScriptName);
  progress(
      fmt::format("building {} probes for sm_{}", files.size(), architecture));
  parallelFor(files.size(), [&](std::size_t index) {
    const std::string stem = folder / files[index].stem();
    // Statically linked, for a machine that has only a driver.
    const ProcessResult result =
        runProcess({clang,
                    "-std=c++20",
                    "-O3",
                    "-Wno-everything",
                    "--cuda-path=" + cuda.string(),
                    "-isystem",
                    cuda / "include/cccl",
                    fmt::format("--offload-arch=sm_{}", architecture),
                    "-fplugin=" + pluginPath().string(),
                    "-fplugin-arg-gpufeat-quiet",
                    "-fplugin-arg-gpufeat-report=" + stem + ".gpufeat.json",
                    files[index],
                    "-o",
                    stem + ".probe",
                    "-L",
                    cuda / "lib64",
                    "-L",
                    cuda / "lib",
                    "-lcudart_static",
                    "-static-libstdc++",
                    "-static-libgcc",
                    "-ldl",
                    "-lrt",
                    "-lpthread"});
    if (!result.succeeded)
      throw Error("cannot build {}:\n{:.1000}", files[index].string(),
                  result.output);
  });
  writeFileAtomically(folder / kScriptName, kScript);
  fs::permissions(folder / kScriptName,
                  fs::perms::owner_exec | fs::perms::group_exec |
                      fs::perms::others_exec,
                  fs::perm_options::add);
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

Table probeTimes(const Recording &recording) {
  std::vector<std::vector<double>> warm(recording.launches.size()), cold(warm);
  std::map<unsigned, unsigned> lastOfProcess;
  for (const Recording::KernelRun &run : recording.runs) {
    const double timeUs = static_cast<double>(run.span.durationNs) / 1e3;
    const auto [last, isFirst] =
        lastOfProcess.try_emplace(run.span.process, run.launch);
    const unsigned before = std::exchange(last->second, run.launch);
    if (!isFirst && before == run.launch)
      warm[run.launch].push_back(timeUs);
    else if (recording.buildOf(before).name == "corpus::harness::evictL2")
      cold[run.launch].push_back(timeUs);
  }
  Sheet sheet = DistinctLaunches(recording).sheet(0, recording.launches.size());
  std::ranges::replace(sheet.columns, std::string("measured_us"),
                       std::string("median_us"));
  sheet.columns.insert(sheet.columns.end(), {"measured_us", "cold_us"});
  for (std::size_t launch = 0; launch < sheet.rows.size(); ++launch)
    for (const auto *times : {&warm, &cold})
      sheet.rows[launch].cells.emplace_back(quantile((*times)[launch], 0.5));
  return tableOf(sheet);
}

} // namespace gpufeat
