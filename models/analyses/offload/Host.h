// The CPU model: what each loop asks of a core and its caches, and how long
// that takes.
#pragma once

#include "models/formats/hardware/System.h"
#include "models/launches/openacc/Counter.h"

namespace gpufeat::offload {

constexpr double kLineBytes = 64, kHostPageBytes = 4096;

/// `count` lines or pages are used again after `distance` others.
struct Reuse {
  double count = 0, distance = 0;
  /// The same, for a cache of which a stride uses only some sets.
  double crowdedDistance = 0;
};

/// Totals over all iterations, with the short loops in it unrolled.
struct LoopDemand {
  double iterations = 0, entries = 0;
  Operations operations;
  Operations chain; ///< Of one iteration.
  double adjacentAccesses = 0, stridedAccesses = 0, fixedAccesses = 0;
  unsigned width = 0;
  bool innermost = true, vectorisable = true, offloaded = false;
  /// The loop around it is what gets vectorised, and so its chain is too.
  bool vectorisedOutside = false;
  bool fixedTrips = false;
  double parallelTrips = 1;
  std::vector<Reuse> streamedLines, stridedLines, pages;
};

/// The same for every system. One for each of the function's loops.
std::vector<LoopDemand> hostDemand(Counter &counter);

/// Adds each access's reuse to the loop `owners` names for its own.
void addReuse(Counter &counter, const std::vector<unsigned> &owners,
              std::vector<LoopDemand> &loops);

struct HostTime {
  double us = 0;
  double memoryUs = 0; ///< What the caches and the memory alone would allow.
};

HostTime hostTime(const LoopDemand &loop, const System &system);

} // namespace gpufeat::offload
