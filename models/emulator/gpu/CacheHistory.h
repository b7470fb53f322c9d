// What earlier launches and copies have left in L2.
//
// The model gives a launch two times: *warm*, where it repeats itself, and
// *cold*, where L2 holds none of its data. A real launch lies between the two,
// by the share of its reads that a repetition would find in L2 and it does not.
// Stretches of addresses are kept from the latest to the oldest. One is gone if
// the bytes of later ones, which are not the launch's own, overfill L2 together
// with the launch's own.
#pragma once

#include "models/emulator/memory/BlockMemory.h"

#include <deque>

namespace gpufeat::emulator {

/// The addresses that a launch or a copy has touched.
struct Footprint {
  std::vector<Extent> read, written;
};

Footprint footprintOf(const TouchedAllocations &touched);

class CacheHistory {
public:
  explicit CacheHistory(double capacityBytes) : capacityBytes(capacityBytes) {}

  /// Gives the cold share, and takes the footprint for the latest. `bytes` of
  /// it are really touched.
  double visit(const Footprint &footprint, double bytes);

private:
  struct Stretch {
    Extent extent;
    double density;
  };

  double capacityBytes;
  std::deque<Stretch> stretches;
};

} // namespace gpufeat::emulator
