// Watches how a loop's exit tests move from one iteration to the next, and
// works out how many iterations each thread has left.
#include "models/execute/LoopRun.h"

#include <cmath>
#include <limits>

namespace gpufeat {
namespace {

constexpr double kNever = std::numeric_limits<double>::infinity();

/// The first number of further iterations after which a difference that changes
/// by `slope` no longer stands in one of the `relations` to zero.
double iterationsUntilExit(double difference, double slope,
                           unsigned relations) {
  if (slope < 0) {
    difference = -difference;
    slope = -slope;
    relations = (relations & Equal) | ((relations & Less) != 0 ? Greater : 0) |
                ((relations & Greater) != 0 ? Less : 0);
  }
  if (!(slope > 0))
    return kNever;
  const double crossing = -difference / slope;
  if ((relations & Greater) == 0)
    return std::max(1.0, (relations & Equal) != 0 ? std::floor(crossing) + 1
                                                  : std::ceil(crossing));
  return (relations & Equal) == 0 && crossing > 0 ? std::ceil(crossing)
                                                  : kNever;
}

} // namespace

void Executor::observeLimit(ValueId compare) {
  LoopRun &run = *loopRun;
  if (!run.observing)
    return;
  const auto found = std::ranges::lower_bound(run.shape.limits, compare, {},
                                              &LoopShape::Limit::compare);
  if (found == run.shape.limits.end() || found->compare != compare)
    return;
  const Instruction &each = plan.data.code[compare];
  const Lanes &left = value(each.operands[0]), &right = value(each.operands[1]);
  const Type type = plan.data.code[each.operands[0]].type;
  // Signed arithmetic also suits an unsigned count on its way to zero.
  const bool equality =
      ((each.immediate & Less) != 0) == ((each.immediate & Greater) != 0);
  const unsigned extension = each.has(Signed) || equality ? type.bits : 64;
  auto &[before, now] = run.limits[found - run.shape.limits.begin()];
  std::swap(before, now);
  now.values.resize(
      PerThread<double>::sizeFor(std::max(left.shape, right.shape), warps));
  for (unsigned thread = 0; thread < now.values.size(); ++thread) {
    const Word a = left.warp(thread / kWarpSize)[thread % kWarpSize];
    const Word b = right.warp(thread / kWarpSize)[thread % kWarpSize];
    const auto number = [&](Word bits) {
      const double plain =
          type.kind == Type::Float
              ? toReal(bits, type.bits)
              : static_cast<double>(signExtend(bits, extension));
      return found->squared ? std::sqrt(std::max(plain, 0.0)) : plain;
    };
    now.values[thread] = equality && type.kind != Type::Float && !found->squared
                             ? number(a - b)
                             : number(a) - number(b);
  }
  steps += now.values.size() / 16;
}

bool Executor::countRemaining(LoopRun &run) {
  std::size_t size = 1;
  for (const auto &[before, now] : run.limits)
    size = std::max({size, before.values.size(), now.values.size()});
  run.remaining.values.assign(
      size,
      run.hintedTrips > 0 ? std::max(1.0, run.hintedTrips - run.done) : kNever);
  for (std::size_t index = 0; run.hintedTrips == 0 && index < run.limits.size();
       ++index) {
    const auto &[before, now] = run.limits[index];
    const auto [compare, stay, squared] = run.shape.limits[index];
    const auto holds = static_cast<unsigned>(plan.data.code[compare].immediate);
    const Type type = plan.data.code[plan.data.code[compare].operands[0]].type;
    // An integer that moves away from its only end wraps around to it.
    const bool wraps = type.kind != Type::Float && !run.shape.leavesEarly &&
                       ((stay ? holds : ~holds) & 7) == (Less | Greater);
    const double range = wraps ? std::ldexp(1, type.bits) : 0;
    for (unsigned thread = 0; !before.values.empty() && thread < size;
         ++thread) {
      const double slope = now[thread] - before[thread];
      const double turn =
          now[thread] * slope > 0 ? std::copysign(range, slope) : 0;
      run.remaining.values[thread] = std::min(
          run.remaining[thread], iterationsUntilExit(now[thread] - turn, slope,
                                                     stay ? holds : ~holds));
    }
  }
  steps += size / 8;
  const Mask &running = pending(run.loop.header);
  for (const unsigned warp : Bits{running.warps})
    for (const unsigned lane : Bits{size == 1 ? 1 : running.lanes[warp]})
      if (!(run.remaining[warp * kWarpSize + lane] < 0x1p53))
        return false;
  return true;
}

double Executor::mostRemaining(const LoopRun &run) {
  const Mask &running = pending(run.loop.header);
  double most = 0;
  for (const unsigned warp : Bits{running.warps})
    for (const unsigned lane :
         Bits{run.remaining.values.size() == 1 ? 1 : running.lanes[warp]})
      most = std::max(most, run.remaining[warp * kWarpSize + lane]);
  return most;
}

} // namespace gpufeat
