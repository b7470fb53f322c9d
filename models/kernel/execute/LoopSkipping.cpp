// Runs the first iterations of a loop, works out from them how many remain, and
// then runs a few of the rest, each counting for its neighbours.
#include "models/kernel/execute/LoopRun.h"

#include <cassert>
#include <cmath>
#include <utility>

namespace gpufeat {
namespace {

/// Iterations that are watched for threads leaving a loop before its limit.
constexpr unsigned kWatchedIterations = 48, kWatchedInHaste = 6;
/// A loop over guessed data that lasts this long has no end in that data, and
/// is taken to run the assumed number of times.
constexpr unsigned kEndlessIterations = 96, kAssumedIterations = 8;
constexpr unsigned kEndlessOnHints = 4096;
constexpr double kImplausibleIterations = 1 << 16;
/// A loop this short that fills a table in the slice is run whole.
constexpr double kShortFillIterations = 64;
/// One that sets another's length is run whole within this share of the budget,
/// and else sampled so many times more densely than usual.
constexpr double kWholeShareOfBudget = 0.125;
constexpr unsigned kDenserSamples = 8;
/// One that keeps a schedule is run in order until the block has spent this
/// share.
constexpr double kScheduleShareOfBudget = 0.6;

} // namespace

/// An address that moves by less than a sector needs a sector's worth of
/// iterations to show how often it misses.
unsigned Executor::windowFor(const LoopRun &run) const {
  Word smallest = kSectorBytes;
  std::size_t later = run.firstEvents[1];
  const std::vector<Event> &events = trace.events;
  for (std::size_t earlier = run.firstEvents[0];
       earlier < run.firstEvents[1] && later < events.size();
       ++earlier, ++later) {
    if (events[earlier].kind != events[later].kind ||
        events[earlier].access != events[later].access)
      break;
    const Word stride =
        std::abs(static_cast<std::int64_t>(
                     (events[later].address - events[earlier].address) << 1) >>
                 1);
    if (events[later].kind == Event::Request && stride != 0)
      smallest = std::min(smallest, stride);
  }
  const unsigned period = (kSectorBytes + smallest - 1) / smallest;
  return 1 + (run.loop.innermost || !overThorough() ? period
                                                    : std::min(period, 2U));
}

/// Sets each induction to its value after so many further iterations, or to
/// that of the thread's last iteration where that comes sooner.
void Executor::jump(LoopRun &run, double iterations) {
  for (std::size_t index = 0; index < run.counters.size(); ++index)
    memory.counters[index] =
        run.counters[index] +
        static_cast<Word>(iterations) * run.counterStrides[index];
  const bool together = std::ranges::all_of(
      run.remaining.values, [&](double left) { return left > iterations; });
  for (std::size_t index = 0; index < run.starts.size(); ++index) {
    const ValueId phi = run.shape.inductions[index];
    const auto &start = run.starts[index], &stride = run.strides[index];
    if (start.values.empty())
      continue;
    const Type type = plan.data.code[phi].type;
    const std::size_t size = std::max(
        stride.values.size(), together ? 1 : run.remaining.values.size());
    Lanes &result = value(phi);
    result.shape = size > kWarpSize ? Lanes::Varying : Lanes::SameInEachWarp;
    if (together && type.kind != Type::Float) {
      const auto count = static_cast<Word>(iterations);
      const Word *from = start.values.data(), *by = stride.values.data();
      const Word keep = type.mask();
      for (std::size_t thread = 0; thread < size; ++thread)
        result.data[thread] = (from[thread] + count * by[thread]) & keep;
    } else {
      for (unsigned thread = 0; thread < size; ++thread) {
        const double count = run.iterationsOf(thread, iterations);
        result.data[thread] =
            type.kind == Type::Float
                ? fromReal(toReal(start[thread], type.bits) +
                               count * std::bit_cast<double>(stride[thread]),
                           type.bits)
                : (start[thread] + static_cast<Word>(count) * stride[thread]) &
                      type.mask();
      }
    }
    if (size == 1)
      result.fill(result.data[0]);
    steps += size / 16;
  }
  for (SampledSum &sum : run.sums) {
    sum.place(
        [&](unsigned thread) { return run.iterationsOf(thread, iterations); });
    steps += 8 * warps;
  }
}

/// From how the last iteration moved each induction and counter.
void Executor::measureStrides(LoopRun &run) {
  if (std::exchange(run.measuredAt, run.done) == run.done)
    return;
  run.counterStrides.clear();
  for (std::size_t index = 0; index < run.starts.size(); ++index) {
    auto &start = run.starts[index], &stride = run.strides[index];
    if (start.values.empty())
      continue;
    const ValueId phi = run.shape.inductions[index];
    const Type type = plan.data.code[phi].type;
    const Lanes &now = value(phi);
    const PerThread<Word> before = start;
    const std::size_t size = std::max(
        before.values.size(), PerThread<Word>::sizeFor(now.shape, warps));
    start.values.resize(size);
    stride.values.resize(size);
    for (unsigned thread = 0; thread < size; ++thread) {
      start.values[thread] = now.warp(thread / kWarpSize)[thread % kWarpSize];
      stride.values[thread] =
          type.kind == Type::Float
              ? std::bit_cast<Word>(toReal(start[thread], type.bits) -
                                    toReal(before[thread], type.bits))
              : start[thread] - before[thread];
    }
  }

  for (std::size_t index = 0; index < run.counters.size(); ++index) {
    run.counterStrides.push_back(memory.counters[index] - run.counters[index]);
    run.counters[index] = memory.counters[index];
  }
}

/// Ends the log, whose last iterations stand for the `remaining` ones too.
void Executor::closeWindow(const LoopRun &run, double remaining) {
  if (logging && run.firstEvents[1] > 0) {
    trace.events[run.firstEvents[1] - 1].repeats =
        (run.done - 1 + remaining) / (run.done - 1);
    trace.events.push_back({Event::WindowEnd, 0, 0,
                            static_cast<std::uint32_t>(trace.touches.size())});
  }
  logging = false;
}

void Executor::skipAhead(LoopRun &run) {
  Mask &running = pending(run.loop.header);
  const double most = mostRemaining(run);
  double fewest = most;
  for (const unsigned warp :
       SetBits{run.remaining.values.size() == 1 ? 0 : running.warps})
    for (const unsigned lane : SetBits{running.lanes[warp]})
      fewest = std::min(fewest, run.remaining[warp * kWarpSize + lane]);
  const bool ragged = most - fewest > 1;
  const Guards &guards = plan.guards[run.number];
  const bool varies = run.shape.varies || !guards.guards.empty() ||
                      guards.isUneven || run.shape.leavesEarly || ragged ||
                      !run.shape.sums.empty();
  const unsigned usual = !varies              ? 1
                         : overThorough()     ? 2
                         : run.loop.innermost ? 8
                                              : 4;
  const unsigned wanted = usual * (run.shape.setsLength ? kDenserSamples : 1);
  // Each thread's last iteration is run as it is, so that it leaves as it
  // would.
  const double span = (ragged ? most : fewest) - 1;
  if (span <= wanted)
    return;
  measureStrides(run);
  // A jump would leave a schedule's next event overdue in every stand-in. So
  // the iterations that were run in order stand for the rest.
  constexpr unsigned kFewestInOrder = 256;
  if (run.beforeOrder && run.done - run.orderedFrom >= kFewestInOrder &&
      !ragged && run.shape.sums.empty()) {
    trace.repeatSince(*run.beforeOrder, span / (run.done - run.orderedFrom));
    coarseLoops[run.number] = true;
    jump(run, span);
    run.done += static_cast<unsigned>(std::min(span, 1e9));
    return;
  }
  std::vector<StandIn> standIns = chooseStandIns(run, span, wanted, ragged);
  if (standIns.empty())
    return;

  closeWindow(run, most);
  if (run.needsOrder)
    coarseLoops[run.number] = true;
  for (const ValueId phi : run.shape.sums)
    run.sums.emplace_back(value(phi), plan.data.code[phi].type, warps);
  if (run.shape.setsLength)
    estimatedLengths[run.number] = true;

  LoopSample *note = nullptr;
  if (effort.notesSamples && !trace.loopSamples.contains(run.number))
    note = &(trace.loopSamples[run.number] = {run.done, span});
  const double outerWeight = weight;
  for (auto &[iteration, share, stratum, cycles] : standIns) {
    const double cyclesBefore = trace.cycles;
    weight = outerWeight * share;
    if (note)
      note->standIns.push_back(run.done + iteration);
    Mask going;
    for (const unsigned warp : SetBits{running.warps}) {
      std::uint32_t ending = 0;
      for (const unsigned lane : SetBits{ragged ? running.lanes[warp] : 0})
        ending |= run.remaining[warp * kWarpSize + lane] - 1 <= iteration
                      ? 1U << lane
                      : 0;
      run.parked.add(warp, ending);
      going.add(warp, running.lanes[warp] & ~ending);
    }
    running = going;
    jump(run, iteration);
    if (!running.empty())
      runBlocks(run.loop.header, run.loop.latch, true);
    for (SampledSum &sum : run.sums)
      sum.observe(running, share);
    cycles = (trace.cycles - cyclesBefore) / weight;
  }
  weight = outerWeight;
  if (guards.isUneven)
    addVariance(run, standIns);
  running.add(std::exchange(run.parked, {}));
  jump(run, span);
  run.sums.clear();
  run.done += static_cast<unsigned>(std::min(span, 1e9));
}

bool Executor::isWorthRunningWhole(const LoopRun &run) {
  if (!run.shape.fillsTable && !run.shape.setsLength)
    return false;
  const double iterations = mostRemaining(run);
  const double stepsAfter =
      static_cast<double>(steps - stepsBefore) +
      iterations * static_cast<double>(steps - run.stepsBefore) / run.done;
  return (run.shape.fillsTable && !overThorough() &&
          iterations <= kShortFillIterations) ||
         (run.shape.setsLength &&
          stepsAfter < kWholeShareOfBudget * effort.maxSteps);
}

void Executor::runLoop(std::uint32_t number) {
  const LoopShape &shape = plan.loops[number];
  LoopRun run{number, plan.data.flow.loops[number], shape, loopRun};
  loopRun = &run;
  run.stepsBefore = steps;
  const bool wasLogging = logging;
  const bool guessed = std::ranges::any_of(shape.exits, [&](ValueId exit) {
    return plan.dependence.taint[exit] != 0;
  });
  // Where a buffer gives the loop's ends, the hint has gone into those.
  const bool guessedEnds =
      std::ranges::any_of(shape.limits, [&](const auto &limit) {
        return plan.dependence.taint[limit.compare] != 0;
      });
  if (const double trips = memory.hintedTrips[number];
      trips > 0 && !guessedEnds)
    run.hintedTrips =
        std::max(1.0, std::floor(trips + unitInterval(scramble(visits))));
  if ((endless[number] || shape.waits) && run.hintedTrips == 0)
    run.hintedTrips = kAssumedIterations;
  bool skippable =
      !effort.exhaustive && (!shape.limits.empty() || run.hintedTrips > 0);
  const unsigned watched = !shape.leavesEarly || run.hintedTrips > 0 ? 0
                           : overThorough() ? kWatchedInHaste
                                            : kWatchedIterations;
  run.window = std::max(run.window, watched);
  run.limits.resize(skippable ? shape.limits.size() : 0);
  run.firstEvents[0] = trace.events.size();
  bool windowOpen = false;

  while (!pending(run.loop.header).empty()) {
    if (run.done == 1 && logging && skippable) {
      trace.events.push_back(
          {Event::WindowBegin, 0, 0,
           static_cast<std::uint32_t>(trace.touches.size())});
      run.firstEvents[1] = trace.events.size();
      windowOpen = true;
    }
    using enum LoopRun::Imposed;
    run.imposed = run.hintedTrips == 0                             ? Nothing
                  : run.done + 1 >= std::min(run.hintedTrips, 1e9) ? Leave
                                                                   : Stay;
    if (guessed && run.hintedTrips == 0 &&
        run.done >=
            (memory.hasGuessed ? kEndlessIterations : kEndlessOnHints) &&
        (skippable || shape.limits.empty()) && !effort.exhaustive) {
      foundEndless = endless[number] = true;
      run.imposed = Leave;
    }
    if (overBudget())
      run.imposed = Leave;
    run.observing = skippable && run.done + 2 >= run.window;
    if (skippable && run.done + 1 >= run.window) {
      if (shape.counts)
        run.counters = memory.counters;
      run.starts.resize(shape.inductions.size());
      run.strides.resize(shape.inductions.size());
      for (std::size_t index = 0; index < run.starts.size(); ++index)
        if (const ValueId phi = shape.inductions[index];
            plan.dependence.inSlice[phi])
          run.starts[index].values.assign(
              value(phi).data, value(phi).data + PerThread<Word>::sizeFor(
                                                     value(phi).shape, warps));
    }
    runBlocks(run.loop.header, run.loop.latch, true);
    ++run.done;
    if (run.imposed == Leave)
      pending(run.loop.header).warps = 0;
    if (run.done == 2 && windowOpen)
      run.window = std::max(run.window, windowFor(run));
    if (!skippable || run.done < run.window || pending(run.loop.header).empty())
      continue;
    if (!countRemaining(run)) {
      run.window = 2 * run.done;
      continue;
    }
    run.needsOrder = !findEarlyExits(run) || shape.keepsSchedule;
    if (run.needsOrder &&
        static_cast<double>(steps - stepsBefore) +
                static_cast<double>(steps - run.stepsBefore) / 4 <
            kScheduleShareOfBudget * effort.maxSteps) {
      run.window = run.done + 2 + run.done / 4;
      // The log has seen enough.
      closeWindow(run, mostRemaining(run));
      windowOpen = false;
      if (shape.keepsSchedule && !run.beforeOrder) {
        run.beforeOrder = std::make_unique<Trace>(trace);
        run.orderedFrom = run.done;
      }
      continue;
    }
    skippable = run.observing = false;
    // Guessed ends that lie this far apart have passed each other.
    if (guessedEnds && !shape.counts && memory.hasGuessed &&
        run.hintedTrips == 0 && memory.hintedTrips[number] == 0 &&
        mostRemaining(run) > kImplausibleIterations) {
      foundEndless = endless[number] = true;
      run.hintedTrips = run.done;
      continue;
    }
    if (!isWorthRunningWhole(run)) {
      skipAhead(run);
      windowOpen &= logging;
      // An exit that was foreseen may lie on a path that is not taken.
      skippable = !plan.guards[number].exits.empty();
      run.window = run.done + 3;
    }
  }
  if (windowOpen)
    trace.events.push_back({Event::WindowEnd, 0, 0,
                            static_cast<std::uint32_t>(trace.touches.size())});
  assert(run.parked.empty() && "every thread has left the loop");
  logging = wasLogging;
  loopRun = run.outer;
}

int Executor::imposedSide(ValueId branch) const {
  if (!loopRun || loopRun->imposed == LoopRun::Imposed::Nothing)
    return -1;
  const LoopRun &run = *loopRun;
  if (!std::ranges::binary_search(run.shape.exits, branch))
    return -1;
  const int staying =
      run.loop.contains(plan.data.code[branch].immediate) ? 0 : 1;
  // The last exit is the one taken, so that the whole body runs.
  const bool leaves = run.imposed == LoopRun::Imposed::Leave &&
                      branch == run.shape.exits.back();
  return leaves ? 1 - staying : staying;
}

bool Executor::hasParkedThreads(BlockId header) const {
  return loopRun && loopRun->loop.header == header && !loopRun->parked.empty();
}

} // namespace gpufeat
