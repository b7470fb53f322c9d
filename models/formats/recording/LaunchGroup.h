// Sums up the launches of a `gpufeat run` that are shown as one row.
#pragma once

#include "models/base/Ranged.h"
#include "models/formats/recording/Recording.h"

namespace gpufeat {

struct LaunchGroup {
  /// The one of `Recording::launches` that stands for them: the longest whose
  /// real data was kept, or else the one that takes most time in all.
  unsigned launch = 0;
  std::uint64_t count = 0;
  Ranged totalUs;
  bool timesDiffer = false;
  std::string_view limit; ///< Of most of the time.
  bool dataDependent = false;
  /// How many were predicted from real data, and from guessed data.
  std::uint64_t onRealData = 0, onGuessedData = 0;
  std::uint64_t notComputed = 0; ///< How many gave the program no results.
  double coldShare = 0;          ///< Their mean, weighted by time.
  std::vector<std::string_view> unmodelled, notes;

  Ranged meanUs() const { return 1 / double(count) * totalUs; }
  /// "real", "guessed" or "partly guessed"; empty where no data mattered.
  std::string_view data() const;
};

/// Launches that depend on data are not split by their limits, since only a few
/// keep their data to stand for the others.
enum class GroupBy : std::uint8_t { Launch, KernelAndLimit, Kernel };

/// They borrow from the recording. Launches come by their first starts, and
/// kernels by their time, the longest first.
std::vector<LaunchGroup> groupLaunches(const Recording &recording, GroupBy by);

LaunchGroup groupOfOne(const Recording &recording,
                       const Recording::KernelRun &run);

} // namespace gpufeat
