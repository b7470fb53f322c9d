// Watches how a loop's exit tests move from one iteration to the next, and
// works out how many iterations each thread has left.
#include "models/kernel/execute/LoopRun.h"

#include "models/kernel/execute/Arithmetic.h"

#include <cmath>
#include <limits>

namespace gpufeat {
namespace {

constexpr double kNever = std::numeric_limits<double>::infinity();

/// The first number of further iterations after which a difference that changes
/// by `slope` no longer stands in one of the `relations` to zero.
GPUFEAT_INLINE inline double
iterationsUntilExit(double difference, double slope, unsigned relations) {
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

/// Lowers `remaining` to what one limit allows. A difference that moves away
/// from zero comes back after `range`.
GPUFEAT_VECTORISED void applyLimit(const PerThread<double> &before,
                                   const PerThread<double> &now, double range,
                                   unsigned relations, double *remaining,
                                   std::size_t threads) {
  for (unsigned thread = 0; thread < threads; ++thread) {
    const double slope = now[thread] - before[thread];
    const double turn =
        now[thread] * slope > 0 ? std::copysign(range, slope) : 0;
    remaining[thread] =
        std::min(remaining[thread],
                 iterationsUntilExit(now[thread] - turn, slope, relations));
  }
}

/// For an `equality`, the difference wraps as the integers do.
GPUFEAT_VECTORISED void subtractIntegers(const Word *left, const Word *right,
                                         unsigned bits, bool equality,
                                         double *__restrict differences,
                                         std::size_t lanes) {
  for (std::size_t lane = 0; lane < lanes; ++lane)
    differences[lane] =
        equality
            ? static_cast<double>(signExtend(left[lane] - right[lane], bits))
            : static_cast<double>(signExtend(left[lane], bits)) -
                  static_cast<double>(signExtend(right[lane], bits));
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
  const auto number = [&](Word bits) {
    const double plain = type.kind == Type::Float
                             ? toReal(bits, type.bits)
                             : static_cast<double>(signExtend(bits, extension));
    return found->squared ? std::sqrt(std::max(plain, 0.0)) : plain;
  };
  const std::size_t lanes = std::min<std::size_t>(now.values.size(), kWarpSize);
  for (unsigned warp = 0; warp * lanes < now.values.size(); ++warp) {
    const Word *a = left.warp(warp), *b = right.warp(warp);
    double *differences = &now.values[warp * lanes];
    if (type.kind != Type::Float && !found->squared)
      subtractIntegers(a, b, extension, equality, differences, lanes);
    else
      for (unsigned lane = 0; lane < lanes; ++lane)
        differences[lane] = number(a[lane]) - number(b[lane]);
  }
  steps += now.values.size() / 16;
}

void Executor::observeChoice(ValueId select, const Mask &mask) {
  constexpr std::int64_t kFarLarger = 8;
  const Instruction &each = plan.data.code[select];
  if (each.type.kind != Type::Integer || plan.dependence.taint[select] != 0)
    return;
  const unsigned first = *SetBits{mask.warps};
  const auto valueOn = [&](bool side) {
    return signExtend(value(each.operands[side ? 1 : 2])
                          .warp(first)[*SetBits{mask.lanes[first]}],
                      each.type.bits);
  };
  const bool side = valueOn(true) > valueOn(false);
  if (valueOn(side) / kFarLarger <= std::max<std::int64_t>(valueOn(!side), 1))
    return;
  Choice &choice = choices.try_emplace(select, side).first->second;
  for (const unsigned warp : SetBits{choice.taken ? 0 : mask.warps}) {
    const std::uint32_t truth = truthOf(value(each.operands[0]).warp(warp));
    choice.taken |= ((side ? truth : ~truth) & mask.lanes[warp]) != 0;
  }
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
    if (!before.values.empty())
      applyLimit(before, now, wraps ? std::ldexp(1, type.bits) : 0,
                 stay ? holds : ~holds, run.remaining.values.data(), size);
  }
  steps += size / 8;
  const Mask &running = pending(run.loop.header);
  for (const unsigned warp : SetBits{running.warps})
    for (const unsigned lane : SetBits{size == 1 ? 1 : running.lanes[warp]})
      if (!(run.remaining[warp * kWarpSize + lane] < 0x1p53))
        return false;
  return true;
}

double Executor::mostRemaining(const LoopRun &run) {
  const Mask &running = pending(run.loop.header);
  double most = 0;
  for (const unsigned warp : SetBits{running.warps})
    for (const unsigned lane :
         SetBits{run.remaining.values.size() == 1 ? 1 : running.lanes[warp]})
      most = std::max(most, run.remaining[warp * kWarpSize + lane]);
  return most;
}

} // namespace gpufeat
