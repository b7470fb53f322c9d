// The budget of the executor.
#pragma once

#include <cstdint>

namespace gpufeat {

/// How much work the executor may spend, in steps of one warp.
struct Effort {
  /// Past this, in one thread block, loops are sampled as thinly as can be.
  std::uint64_t thoroughSteps = 40'000;
  /// Past this, in one thread block, loops and calls are cut short.
  std::uint64_t maxSteps = 3'000'000;
  /// Further thread blocks are sampled only until the launch has taken this.
  std::uint64_t samplingSteps = 60'000;
  /// Runs every iteration of every block: the reference for tests.
  bool exhaustive = false;
  /// Notes which blocks and iterations were run, for `dumpSamples`.
  bool notesSamples = false;
};

} // namespace gpufeat
