// tail-wave: a few blocks are left over after the full waves, and the GPU is
// mostly idle while they run.
#include "models/analyses/advice/Checks.h"

namespace gpufeat {

Finding findTailWave(const Inspection &at) {
  const std::uint64_t blocks = at.launch.grid.volume();
  const std::uint64_t multiprocessors = at.device.multiprocessors;
  // Below one wave, it is the multiprocessors that get unequal numbers.
  const std::uint64_t wave =
      multiprocessors *
      (at.features.waves > 1 ? at.evidence.occupancy.blocksPerSm : 1);
  const std::uint64_t rest = blocks % wave, whole = blocks - rest;
  if (whole == 0 || rest == 0 || 2 * rest > wave || isFleeting(at) ||
      static_cast<double>(whole + wave) < kLeastSpeedUp * at.features.blocks)
    return std::nullopt;
  // Each block that is left takes its part of the others' work.
  WhatIf whatIf(at);
  if (!whatIf.setGeometry(whole, at.launch.block.volume()))
    return std::nullopt;
  const double growth = at.features.blocks / static_cast<double>(whole);
  for (auto *counts :
       {&whatIf.execution.slowestWarp, &whatIf.execution.slowestBlock})
    for (double &count : *counts)
      count *= growth;
  return Advice{
      .location = placeOfLaunch(at.answer),
      .fault =
          fmt::format("{} blocks run in waves of {}, and the last wave has "
                      "only {}",
                      blocks, wave, rest),
      .remedy = fmt::format("divide the work evenly among {} blocks, or among "
                            "many smaller ones",
                            whole),
      .speedUp = whatIf.speedUp()};
}

} // namespace gpufeat
