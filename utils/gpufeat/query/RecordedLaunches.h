// A recording's launches as the rows of a launch table.
#pragma once

#include "models/base/Sheet.h"
#include "models/formats/recording/LaunchGroup.h"

namespace gpufeat {

inline double microseconds(std::uint64_t nanoseconds) {
  return static_cast<double>(nanoseconds) / 1e3;
}

/// What a recording knows of one of its `launches`, but for the times.
std::vector<std::string> recordedLaunchColumns(const Recording &recording);
std::vector<Cell> recordedLaunchCells(const Recording &recording, size_t index);

/// What `gpufeat run` predicted for one launch of a group: the columns of
/// `predict`, then what the time rests on.
std::vector<std::string> outcomeColumns();
std::vector<Cell> outcomeCells(const LaunchGroup &group);

/// Adds a column for each of the recording's labels.
Sheet withParameters(Sheet sheet, const Recording &recording);

/// A launch table with one row for each of `launches`, and its median time, or
/// its mean where times are predicted.
class DistinctLaunches {
public:
  /// Borrows `recording`.
  explicit DistinctLaunches(const Recording &recording);

  /// The rows from `first` up to `end`.
  Sheet sheet(size_t first, size_t end) const;

  /// In nanoseconds, the shortest first.
  std::span<const std::uint64_t> durationsOf(size_t launch) const;
  double medianUs(size_t launch) const;
  std::uint64_t totalNs(size_t launch) const;

private:
  const Recording &recording;
  std::vector<size_t> starts; ///< By launch, in `durations`.
  std::vector<std::uint64_t> durations;
  std::vector<LaunchGroup> predicted; ///< By launch.
};

/// Gaps go to standard error as warnings, and errors as failures.
void reportGapsAndErrors(const Recording &recording);
/// Reads it, reports those, and warns where its program was stopped.
Recording openRecording(const std::string &path);

} // namespace gpufeat
