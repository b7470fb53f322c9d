// Each benchmark prints a line for each size: name, size, seconds, checksum.
#include "utils/gpufeat/learn/Benchmarks.h"

#include "models/base/Error.h"
#include "models/base/Files.h"
#include "models/base/Process.h"
#include "models/base/Text.h"
#include "utils/gpufeat/compile/CompileCommand.h"
#include "utils/gpufeat/compile/Toolchain.h"
#include "utils/gpufeat/learn/Learn.h"

#include <fstream>
#include <unistd.h>

namespace gpufeat::offload {
namespace {

namespace fs = std::filesystem;

/// Sums in another order, in single precision.
constexpr double kChecksumTolerance = 1e-2;
constexpr double kSseBytes = 16, kAvxBytes = 32;

ProcessResult compile(const std::string &command,
                      const std::vector<std::string> &more) {
  std::vector<std::string> words = splitCommandLine(command);
  const fs::path program = words.empty() ? "" : findProgram(words[0]);
  if (program.empty())
    return {false,
            fmt::format("the compiler of '{}' is not installed", command)};
  words[0] = program;
  words.insert(words.end(), more.begin(), more.end());
  return runProcess(words);
}

ProcessResult buildAndRun(const std::string &command, const fs::path &source,
                          const fs::path &scratch) {
  const fs::path program = scratch / "benchmark";
  const ProcessResult built = compile(command, {source, "-o", program, "-lm"});
  return built.succeeded ? runProcess({program}) : built;
}

struct Measured {
  double us, checksum;
};

/// By function and size.
std::map<std::pair<std::string, double>, Measured>
measure(const std::string &command, const fs::path &source,
        const fs::path &scratch) {
  const ProcessResult result = buildAndRun(command, source, scratch);
  std::map<std::pair<std::string, double>, Measured> times;
  for (const std::string_view line : splitWords(result.output, "\n"))
    if (const auto cells = splitWords(line, ",");
        cells.size() == 4 && parseNumber(cells[1]) && parseNumber(cells[2]) > 0)
      times[{std::string(cells[0]), *parseNumber(cells[1])}] = {
          // The clock counts nanoseconds.
          std::round(static_cast<double>(*parseNumber(cells[2])) * 1e9) / 1e3,
          static_cast<double>(parseNumber(cells[3]).value_or(NAN))};
  if (!result.succeeded || times.empty())
    throw Error("{} gave no times with '{}': {:.400}", source.string(), command,
                trim(result.output));
  return times;
}

} // namespace

std::vector<fs::path> benchmarkSources(const fs::path &folder) {
  std::vector<fs::path> sources;
  std::error_code absent;
  for (const fs::path &path : fs::directory_iterator(folder, absent))
    if (path.extension() == ".c")
      sources.push_back(path);
  if (sources.empty())
    throw Error("there are no benchmarks in {}", folder.string());
  std::ranges::sort(sources);
  return sources;
}

void describeHost(System &system, const std::string &command) {
  system.hostName = "This machine";
  std::ifstream processors("/proc/cpuinfo");
  for (std::string line; std::getline(processors, line);)
    if (line.starts_with("model name"))
      system.hostName = trim(line.substr(line.find(':') + 1));
  system.hostName += ", " + command;
  for (const auto &[name, bytes] :
       {std::pair(_SC_LEVEL1_DCACHE_SIZE, &System::l1Bytes),
        std::pair(_SC_LEVEL2_CACHE_SIZE, &System::l2Bytes)})
    if (const long size = sysconf(name); size > 0)
      system.*bytes = size;
  const bool hasAvx = compile(command, {"-dM", "-E", "-x", "c", "/dev/null"})
                          .output.find("__AVX__") != std::string::npos;
  system.vectorBytes = hasAvx ? kAvxBytes : kSseBytes;
}

std::string whyNoOffloading(const std::string &command,
                            const fs::path &scratch) {
  const fs::path source = scratch / "probe.c";
  writeFileAtomically(source, R"(#include <openacc.h>
#include <stdio.h>
int main(void) {
  int onHost = 1;
#pragma acc parallel copy(onHost)
  onHost = acc_on_device(acc_device_host);
  if (onHost)
    puts("its regions run on the host");
  return onHost;
}
)");
  const ProcessResult result = buildAndRun(command, source, scratch);
  const auto lines = splitWords(result.output, "\n");
  return result.succeeded ? ""
                          : std::string(lines.empty() ? "it fails" : lines[0]);
}

std::vector<Timing> runBenchmarks(const std::vector<fs::path> &sources,
                                  const std::string &hostCommand,
                                  const std::string &deviceCommand,
                                  const fs::path &scratch) {
  std::vector<Timing> timings;
  for (const fs::path &source : sources) {
    progress("running " + source.filename().string());
    const auto host = measure(hostCommand, source, scratch);
    const auto device = deviceCommand.empty()
                            ? decltype(host)()
                            : measure(deviceCommand, source, scratch);
    auto both = host;
    both.insert(device.begin(), device.end());
    for (const auto &[key, first] : both) {
      Timing &timing = timings.emplace_back(key.first, source.filename(),
                                            Settings{{"n", key.second}});
      if (host.contains(key))
        timing.hostUs = first.us;
      if (!device.contains(key))
        continue;
      const auto [us, checksum] = device.at(key);
      timing.deviceUs = us;
      if (!(std::abs(checksum - first.checksum) <=
            kChecksumTolerance * std::abs(first.checksum)))
        throw Error("{} at n={} gives {} on the host, but {} on the GPU",
                    key.first, key.second, first.checksum, checksum);
    }
  }
  return timings;
}

} // namespace gpufeat::offload
