// From a loop nest to events with timestamps.
#pragma once

#include "models/analyses/scaling/Tracks.h"

#include <functional>

namespace gpufeat::scaling {

/// An event, or the rest of a loop's repeats as one.
struct Slice {
  const Part *part = nullptr;
  double startNs = 0, durationNs = 0, bytes = 0;
  double foldedRepeats = 0; ///< 0 for a single event.
};

/// No loop is followed for more than `maxRepeats`.
void unroll(const std::vector<Part> &track, double maxRepeats,
            const std::function<void(const Slice &)> &use);

/// About as many slices as `unroll` gives.
double eventsIn(const std::vector<Part> &track, double maxRepeats = 1e300);

double lengthNs(const std::vector<Part> &track);

} // namespace gpufeat::scaling
