// How a typical thread block reuses the global memory it touches, and how much
// of that it shares with its neighbours.
#pragma once

#include "models/kernel/execute/Execution.h"

namespace gpufeat {

/// Caches move sectors, DRAM reads them in pairs, and room is taken by lines.
enum Granule : std::uint8_t { BySector, ByPair, ByLine };
constexpr unsigned kGranules = 3;
/// An amount in sectors, when rounded up to whole granules of each size.
using ByGranule = std::array<double, kGranules>;

struct Reuse {
  /// Distances are kept by their power of two in bytes.
  static constexpr unsigned kDistances = 40;

  /// Weighted counts from the block's log; only their ratios have meaning.
  struct Access {
    double sectors = 0;
    ByGranule first{};        ///< What the block had not touched before.
    ByGranule firstWritten{}; ///< What it had not written before.
    double merged = 0; ///< Stored sectors that join those of the last store.
    /// Sectors that had left L1, by how much the block brought in meanwhile.
    std::array<float, kDistances> evicted{};
    bool sameAsNext = false; ///< The next block makes the very same requests.
    double requests = 0;
    /// Those that wait for a first or an evicted sector, and of both the ones
    /// that are the first of their round to wait.
    double firstRequests = 0, evictedRequests = 0, leadingRequests = 0;
  };
  struct Region {
    /// By granule and axis: the share of the block's data that its neighbour
    /// has.
    std::array<std::array<double, 3>, kGranules> overlap{};
  };

  std::vector<Access> accesses;
  std::vector<Region> regions;
  bool evicts = false;
};

/// `l1Bytes` is the block's own share of the cache.
Reuse findReuse(const Plan &plan, const Execution &execution, double l1Bytes);

/// The chance that data has left a cache once so much else has come in.
double evictionChance(double distanceBytes, double capacityBytes);

} // namespace gpufeat
