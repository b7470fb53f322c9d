// What the executor knows about a loop while it runs it.
#pragma once

#include "models/kernel/execute/Executor.h"
#include "models/kernel/execute/SampledSum.h"

namespace gpufeat {

/// A value for each thread, or one for all.
template <class Number> struct PerThread {
  std::vector<Number> values;

  Number operator[](unsigned thread) const {
    return values[thread &
                  (values.size() > kWarpSize ? ~0U : values.size() - 1)];
  }
  static std::size_t sizeFor(Lanes::Shape shape, unsigned warps) {
    return shape == Lanes::Uniform          ? 1
           : shape == Lanes::SameInEachWarp ? kWarpSize
                                            : warps * kWarpSize;
  }
};

struct Executor::LoopRun {
  enum class Imposed : std::uint8_t { Nothing, Stay, Leave };
  struct Limit {
    PerThread<double> before, now; ///< Left operand less right operand.
  };

  std::uint32_t number;
  const ControlFlow::Loop &loop;
  const LoopShape &shape;
  LoopRun *outer;
  unsigned done = 0, window = 2;
  unsigned measuredAt = 0; ///< `done`, when the strides were measured.
  std::uint64_t stepsBefore = 0;
  double hintedTrips = 0;
  Imposed imposed = Imposed::Nothing;
  bool observing = false;
  /// What an iteration does cannot be told without running those before it.
  bool needsOrder = false;
  /// Of a schedule: the trace and `done`, when it began to be run in order.
  std::unique_ptr<Trace> beforeOrder;
  unsigned orderedFrom = 0;
  std::vector<Limit> limits;
  std::vector<PerThread<Word>> starts, strides; ///< By induction.
  std::vector<Word> counters, counterStrides;
  std::array<std::size_t, 2> firstEvents{}; ///< Of iterations 0 and 1.
  PerThread<double> remaining; ///< Iterations after `done`, the last included.
  Mask parked;
  std::vector<SampledSum> sums;

  /// So many, or fewer where the thread's last iteration comes sooner.
  double iterationsOf(unsigned thread, double iterations) const {
    return std::clamp(std::min(iterations, remaining[thread] - 1), 0.0, 0x1p53);
  }
};

} // namespace gpufeat
