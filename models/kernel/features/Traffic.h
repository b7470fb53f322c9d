// The global-memory traffic of a launch at each cache level, from cold caches.
#pragma once

#include "models/kernel/features/Occupancy.h"
#include "models/kernel/features/Reuse.h"

namespace gpufeat {

/// All amounts are in sectors.
struct Traffic {
  /// Where one access finds its data.
  struct Access {
    double l1Misses = 0,
           l2Sectors = 0; ///< The latter once requests are joined.
    /// The shares of its requests that wait for L2 or further, for a first read
    /// from DRAM, and for a repeated one.
    double pastL1 = 0, firstFromDram = 0, againFromDram = 0;
    /// The share that are the first of their round to miss in their own block.
    double leading = 1;
    /// For a store or an atomic: the lines that its updates are spread over.
    double targetLines = 1;
    /// Of `l1Misses`, those for sectors that had left L1 or never fitted.
    double refetched = 0;
    /// Its part of what is read from DRAM or, for a store, written to it.
    ByGranule first{}, again{};
  };

  std::vector<Access> accesses;
  double footprint = 0, room = 0; ///< The latter in whole lines.
  ByGranule read{}, written{}, readAgain{}, writtenAgain{}; ///< At DRAM.
  double sharedFootprint = 0; ///< Of the footprint, what many blocks read.
  double blockFootprint = 0, waveFootprint = 0;
  double blockRoom = 0;     ///< A block's footprint in whole lines.
  double partlyWritten = 0; ///< Never filled by the launch's own stores.
};

Traffic findTraffic(const Plan &plan, const Execution &execution,
                    const Launch &launch, const Occupancy &occupancy,
                    const Device &device);

} // namespace gpufeat
