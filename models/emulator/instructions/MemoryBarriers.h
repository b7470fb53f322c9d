// An mbarrier is 8 bytes of shared memory that count what its current *phase*
// still waits for: arrivals of threads, and bytes of asynchronous copies. When
// both are down to zero, the next phase begins.
//
// A cluster runs on one host thread, so nothing here needs to be atomic.
#pragma once

#include "models/emulator/memory/BlockMemory.h"

namespace gpufeat::emulator::tiles {

/// What one instruction does to an mbarrier.
struct BarrierChange {
  unsigned arrivals = 0;
  std::int64_t bytes = 0; ///< Positive to expect them, negative once they came.
  bool drops = false;     ///< Later phases expect that many fewer arrivals.
};

/// `address` is generic. Returns the state before the change.
Word changeBarrier(BlockMemory &memory, Word address, BarrierChange change);

} // namespace gpufeat::emulator::tiles
