// Times that no launch can beat, whatever was learned from others.
#pragma once

#include "models/base/Ranged.h"
#include "models/kernel/bounds/Limits.h"

namespace gpufeat {

/// In microseconds.
struct Floors {
  double physical = 0; ///< Its flops and its bytes, at the GPU's peak rates.
  double link = 0;     ///< What it reads or writes in the host's memory.
  double retries = 0; ///< The successes of a swap or a lock, one after another.

  /// Where the work is a guess, the true time may lie below them.
  Ranged raise(Ranged timeUs, bool workIsKnown) const;
};

/// Whether its tensor instructions are `wgmma` or `tcgen05`. They run in the
/// background, and faster than the `mma.sync` that a device's figures are of.
bool usesAsynchronousTensorCores(const Features &features);

Floors findFloors(const Features &features, const Device &device, Cache cache);

} // namespace gpufeat
