// register-occupancy and shared-occupancy: a kernel waits, and needs so much of
// either that too few warps fit a multiprocessor to fill the time.
#include "models/analyses/advice/Checks.h"

namespace gpufeat {
namespace {

/// Cuts beyond these would cost more, in spills or lost reuse, than the model
/// can see.
constexpr double kKeptRegisters = 0.6, kKeptSharedMemory = 0.25;

struct Cut {
  std::uint64_t amount = 0;
  double occupancyPercent = 0, speedUp = 1;
};

bool isHeldBackBy(const Inspection &at, std::string_view limiter) {
  // Above this, more warps seldom help on a real GPU.
  constexpr double kEnoughPercent = 50;
  return at.features.occupancy <= kEnoughPercent &&
         at.features.occupancyLimiter == limiter && at.features.waves > 1 &&
         limitOf(*at.answer.prediction) == "latency";
}

/// Tries the amounts at which one more block fits. A deeper cut must be worth
/// showing on its own.
Cut findCut(const Inspection &at, std::uint64_t amount, double kept,
            std::uint64_t step,
            const std::function<bool(WhatIf &, std::uint64_t)> &apply) {
  Cut best;
  WhatIf whatIf(at);
  unsigned blocks = at.evidence.occupancy.blocksPerSm;
  for (std::uint64_t less = (amount - 1) / step * step;
       less >= step &&
       static_cast<double>(less) >= kept * static_cast<double>(amount);
       less -= step) {
    if (!apply(whatIf, less) || whatIf.evidence.occupancy.blocksPerSm == blocks)
      continue;
    blocks = whatIf.evidence.occupancy.blocksPerSm;
    if (const double speedUp = whatIf.speedUp();
        speedUp >= kLeastSpeedUp * best.speedUp)
      best = {less, at.features.occupancy * blocks / at.features.blocksPerSm,
              speedUp};
  }
  return best;
}

} // namespace

Finding findRegisterOccupancy(const Inspection &at) {
  constexpr unsigned kAllocationUnit = 8;
  // A kernel that spills already has no registers to give.
  if (!isHeldBackBy(at, "registers") || !at.kernel.resources ||
      std::ranges::any_of(at.plan.costs.blocks, &BlockCost::spillStoreWords))
    return std::nullopt;
  const unsigned registers = at.evidence.occupancy.registers;
  const auto sharedBytes = static_cast<std::uint64_t>(at.features.sharedBytes);
  const Cut cut = findCut(at, registers, kKeptRegisters, kAllocationUnit,
                          [&](WhatIf &whatIf, std::uint64_t less) {
                            return whatIf.setResources(less, sharedBytes);
                          });
  return Advice{
      .location = at.kernel.location,
      .fault = fmt::format("{} registers a thread hold occupancy to {:.0f}%, "
                           "too little to hide latency",
                           registers, at.features.occupancy),
      .remedy = fmt::format(
          "{} would allow {:.0f}%: keep fewer values live, or try "
          "__launch_bounds__({:.0f}, {:.0f}) and see that nothing spills",
          cut.amount, cut.occupancyPercent, at.features.threadsPerBlock,
          at.features.blocksPerSm * cut.occupancyPercent /
              at.features.occupancy),
      .speedUp = cut.speedUp};
}

Finding findSharedOccupancy(const Inspection &at) {
  constexpr unsigned kStepBytes = 1024;
  if (!isHeldBackBy(at, "shared"))
    return std::nullopt;
  const auto sharedBytes = static_cast<std::uint64_t>(at.features.sharedBytes);
  const Cut cut = findCut(at, sharedBytes, kKeptSharedMemory, kStepBytes,
                          [&](WhatIf &whatIf, std::uint64_t less) {
                            return whatIf.setResources(
                                at.evidence.occupancy.registers, less);
                          });
  return Advice{
      .location = 2 * at.launch.dynamicSharedBytes > sharedBytes
                      ? placeOfLaunch(at.answer)
                      : at.kernel.location,
      .fault =
          fmt::format("{} bytes of shared memory a block hold occupancy to "
                      "{:.0f}%, too little to hide latency",
                      sharedBytes, at.features.occupancy),
      .remedy = fmt::format("{} bytes would allow {:.0f}%: use a smaller tile, "
                            "or more threads for this one",
                            cut.amount, cut.occupancyPercent),
      .speedUp = cut.speedUp};
}

} // namespace gpufeat
