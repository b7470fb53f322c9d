// A recording as tables and as a timeline.
#pragma once

#include "models/formats/recording/Recording.h"
#include "utils/gpufeat/query/RecordedLaunches.h"
#include "utils/gpufeat/views/SheetPrinter.h"
#include "utils/gpufeat/views/Trace.h"

namespace gpufeat {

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

} // namespace gpufeat
