// What running one thread block leaves behind.
#pragma once

#include "models/formats/program/ControlFlow.h"
#include "models/kernel/execute/Lanes.h"

#include <map>

namespace gpufeat {

constexpr unsigned kSectorBytes = 32, kLineBytes = 128;

/// The lowest and highest address reached in a region.
struct Extent {
  Word low = ~Word{0}, high = 0;

  void add(const Extent &other) {
    low = std::min(low, other.low);
    high = std::max(high, other.high);
  }
  double sectors() const {
    const Word count = high / kSectorBytes - low / kSectorBytes + 1;
    return low > high ? 0 : static_cast<double>(count);
  }
};

/// Totals for one load, store, atomic or texture fetch. A request is one
/// warp's.
struct AccessCounts {
  double requests = 0, lanes = 0;
  double sectors = 0, lines = 0;
  /// Passes through the data banks; for constant memory, distinct addresses.
  double wavefronts = 0;
  /// For an atomic: over each line, the most lanes that share an address.
  double collisions = 0;
  double sameAddress = 0; ///< For an atomic: the most lanes on one address.
  Space space = Space::Unknown;
  std::uint32_t region = 0;
  Extent reach; ///< For an atomic on global memory.

  void add(const AccessCounts &other, double times);
};

/// A line's number, then one bit for each of its four sectors that is touched.
using Touch = Word;
constexpr unsigned kSectorBits = 4;

/// The global accesses of a block in the order they happen, over the first few
/// iterations of each loop. Those after a loop's first form a window, which
/// stands for all the iterations that are not in the log.
struct Event {
  enum Kind : std::uint8_t { Request, WindowBegin, WindowEnd };

  Kind kind = Request;
  std::uint8_t warp = 0;
  std::uint32_t access = 0;
  std::uint32_t end = 0;   ///< Of its touches, which follow the last event's.
  std::uint32_t visit = 0; ///< Equal within one execution of a basic block.
  Word address = 0;        ///< Of the first lane.
  double repeats = 1;      ///< How many times a window counts.
};

/// How a loop was sampled, the first time that a thread block skipped in it.
struct LoopSample {
  unsigned firstIterations = 0; ///< These were all run, as is the last.
  double skipped = 0;           ///< How many lie between those.
  std::vector<double> standIns; ///< The ones among them that were run, from 0.
};

struct Trace {
  std::vector<double> executions; ///< By basic block, then by warp.
  std::vector<double> lanes;      ///< By basic block: threads that ran it.
  std::vector<double>
      divergent; ///< By basic block: warps that its branch split.
  std::vector<AccessCounts> accesses;
  std::array<double, kMaxWarps> sleptNs{}; ///< By warp.
  /// By region. The last is for constant and local memory.
  std::vector<Extent> read, written, onChip;
  std::vector<Event> events;
  std::vector<Touch> touches;
  std::map<std::uint32_t, LoopSample> loopSamples; ///< By loop, if asked for.
  /// What all its warps would take one by one, as a measure of work; and by
  /// uneven loop, the variance that sampling its iterations adds to that.
  double cycles = 0;
  std::map<std::uint32_t, double> loopVariances;
  /// The budget ran out, so some loops or calls were cut short.
  bool truncated = false;

  static Trace blank(std::size_t blocks, unsigned warps, std::size_t accesses,
                     std::size_t regions) {
    return {.executions = std::vector<double>(blocks * warps),
            .lanes = std::vector<double>(blocks),
            .divergent = std::vector<double>(blocks),
            .accesses = std::vector<AccessCounts>(accesses),
            .read = std::vector<Extent>(regions),
            .written = std::vector<Extent>(regions),
            .onChip = std::vector<Extent>(regions)};
  }

  void count(BlockId block, unsigned warps, const Mask &mask, double weight) {
    unsigned threads = 0;
    for (const unsigned warp : SetBits{mask.warps}) {
      executions[std::size_t{block} * warps + warp] += weight;
      threads += countLanes(mask.lanes[warp]);
    }
    lanes[block] += weight * threads;
  }

  /// Counts all that was done since `earlier` so many more times.
  void repeatSince(const Trace &earlier, double times) {
    const auto extend = [&](auto member) {
      for (std::size_t at = 0; at < (this->*member).size(); ++at)
        (this->*member)[at] +=
            times * ((this->*member)[at] - (earlier.*member)[at]);
    };
    for (const auto member :
         {&Trace::executions, &Trace::lanes, &Trace::divergent})
      extend(member);
    extend(&Trace::sleptNs);
    for (std::size_t at = 0; at < accesses.size(); ++at) {
      AccessCounts since = accesses[at];
      since.add(earlier.accesses[at], -1);
      accesses[at].add(since, times);
    }
    cycles += times * (cycles - earlier.cycles);
  }

  /// PTX promises between none and twice the time, up to a millisecond.
  void sleep(const Lanes &nanoseconds, const Mask &mask, double weight) {
    constexpr Word kLongestSleepNs = 1'000'000;
    for (const unsigned warp : SetBits{mask.warps}) {
      Word longest = 0;
      for (const unsigned lane : SetBits{mask.lanes[warp]})
        longest = std::max(longest, nanoseconds.warp(warp)[lane]);
      sleptNs[warp] +=
          weight * static_cast<double>(std::min(longest, kLongestSleepNs));
    }
  }
};

} // namespace gpufeat
