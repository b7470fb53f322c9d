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
  /// Where work is uneven, so many times the usual samples are taken.
  unsigned density = 1;
  /// Runs every iteration of every block: the reference for tests.
  bool exhaustive = false;
  /// Notes which blocks and iterations were run, for `dumpSamples`.
  bool notesSamples = false;
};

/// How many times wider than usual the search for strata is. At the most, it
/// judges each of 65,536 places, which takes tens of milliseconds.
inline unsigned searchFactor(const Effort &effort) {
  return effort.density < 16 ? effort.density : 32;
}

} // namespace gpufeat
