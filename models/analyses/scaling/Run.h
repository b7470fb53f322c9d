// One measured run, whichever tool measured it.
#pragma once

#include "models/formats/program/Kernel.h"
#include "models/formats/recording/Recording.h"

#include <functional>
#include <unordered_map>

namespace gpufeat::scaling {

/// The metrics that gpufeat's own readers give. Times are microseconds.
namespace metric {
constexpr const char *kCalls = "calls", *kTime = "time", *kBytes = "bytes",
                     *kWallTime = "wall_time", *kInstructions = "instructions",
                     *kDataAccesses = "data_accesses", *kL1Misses = "l1_misses",
                     *kL2Misses = "l2_misses", *kLastLevelMisses = "ll_misses";
/// The ending of the misses of the instruction caches.
constexpr const char *kOfInstructions = "_instruction_misses";
} // namespace metric

/// The call path of `wall_time`.
constexpr const char *kWholeRun = "(run)";

using Labels = std::map<std::string, std::string>;

/// Equal launches of one kernel.
struct CountedLaunch {
  std::string kernel, callpath, source, gpu;
  double count = 0, totalUs = 0;
  /// Throws where the launch does not fit the kernel.
  std::function<Launch(const Kernel &)> launchOf;
};

struct Run {
  std::string source; ///< For messages.
  Labels labels;
  size_t processes = 1;
  std::vector<std::string> metrics;
  /// By call path, in the order of `metrics`. Past the end, or NaN: unknown.
  std::unordered_map<std::string, std::vector<double>> values;
  /// A call path that is absent never ran, rather than was not measured.
  bool isComplete = true;
  /// In the order of their first starts. Of the first rank that has any.
  std::vector<CountedLaunch> launches;
  std::shared_ptr<const Recording> recording;
  /// Set where `gpufeat run` predicted the times.
  std::optional<Manifest::Emulation> emulation;

  /// Nothing for a label that is absent or no number.
  std::optional<double> numberOf(const std::string &label) const;
  /// NaN where there is none.
  double valueOf(const std::string &callpath, std::string_view metric) const;
  /// Adds to what is there.
  void add(const std::string &callpath, std::string_view metric, double value);
  void add(const Run &process);
};

/// Calls, time and bytes of each kernel, kind of copy and MPI function.
Run runOfRecording(std::shared_ptr<const Recording> recording,
                   bool withLaunches);

} // namespace gpufeat::scaling
