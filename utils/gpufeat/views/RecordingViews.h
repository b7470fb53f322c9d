// A recording as tables and as a timeline.
#pragma once

#include "models/formats/recording/Recording.h"
#include "utils/gpufeat/views/SheetPrinter.h"
#include "utils/gpufeat/views/Trace.h"

namespace gpufeat {

/// A launch table with one row for each of `launches`, and its median time.
class DistinctLaunches {
public:
  /// Borrows `recording`.
  explicit DistinctLaunches(const Recording &recording);

  /// The rows from `first` up to `end`.
  Sheet sheet(size_t first, size_t end) const;

  /// In nanoseconds, the shortest first.
  std::span<const std::uint64_t> durationsOf(size_t launch) const;

private:
  const Recording &recording;
  std::vector<size_t> starts; ///< By launch, in `durations`.
  std::vector<std::uint64_t> durations;
};

void printDistinctLaunches(const Recording &recording, Format format,
                           const Print &print);

/// Calls, bytes and time of each MPI function; for programs, by rank.
Sheet mpiSheet(const Recording &recording, Format format);

/// These have a row for each event, in the order they started.
void printEveryLaunch(const Recording &recording, Format format,
                      const Print &print);
void printCopies(const Recording &recording, Format format, const Print &print);
void printEveryMpiCall(const Recording &recording, Format format,
                       const Print &print);

void printTrace(const Recording &recording, const Print &print);

/// "12 launches (3.40 ms in kernels) and 2 copies in 1 process"
std::string describeTotals(const Recording &recording);

/// Gaps go to standard error as warnings, and errors as failures.
void reportGapsAndErrors(const Recording &recording);

} // namespace gpufeat
