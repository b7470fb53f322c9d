// Replays the log against a clock that counts the bytes brought into L1. The
// distance of a reuse is then the difference of two readings.
#include "models/kernel/features/Reuse.h"

#include <cmath>

namespace gpufeat {
namespace {

/// L1 holds back a store until the next, and joins the two where they touch
/// the same sectors: always for a few lines, never for many.
constexpr double kMergedLines = 7, kUnmergedLines = 8;

struct Line {
  Word number = 0;
  double clock = 0;
  float absence = 0; ///< The distance at which it last left L1.
  std::array<float, kGranules> weight{}; ///< Of its first touches.
  std::uint32_t moment = 0, region = 0;
  std::uint8_t seen = 0, written = 0, cached = 0, warp = 0;
  std::uint8_t recent = 0; ///< Asked for or stored at `moment`.
  std::array<std::uint8_t, 3> shared{};
};

/// The sectors of the granules that `sectors` lie in.
unsigned widen(unsigned sectors, unsigned granule) {
  if (granule == ByPair)
    return ((sectors & 3) != 0 ? 3 : 0) | ((sectors & 12) != 0 ? 12 : 0);
  return granule == ByLine && sectors != 0 ? 15 : sectors;
}

int countOf(unsigned sectors) { return std::popcount(sectors & 15); }

class Lines {
public:
  explicit Lines(std::size_t touches) : slots(std::bit_ceil(2 * touches + 2)) {
    lines.reserve(touches);
  }

  Line *find(Word number, bool create) {
    for (std::size_t slot = scramble(number >> 3) * 8 + (number & 7);; ++slot) {
      std::uint32_t &index = slots[slot & (slots.size() - 1)];
      if (index == 0 && !create)
        return nullptr;
      if (index == 0) {
        lines.push_back({number});
        index = lines.size();
      }
      if (lines[index - 1].number == number)
        return &lines[index - 1];
    }
  }

  std::vector<Line> lines;

private:
  std::vector<std::uint32_t> slots;
};

class Replay {
public:
  Replay(const Plan &plan, const Execution &execution, double l1Bytes)
      : plan(plan), execution(execution), trace(execution.typical),
        l1Bytes(l1Bytes), lines(trace.touches.size()) {
    reuse.accesses.resize(execution.accesses.size());
    reuse.regions.resize(execution.regions.size());
  }

  Reuse run() {
    struct Window {
      double weight, clock, sectors, repeats;
    };
    std::vector<Window> windows;
    std::uint32_t begin = 0;
    for (const Event &event : trace.events) {
      if (event.kind == Event::WindowBegin) {
        windows.push_back({weight, clock, fetchedSectors, event.repeats});
        weight *= event.repeats;
      } else if (event.kind == Event::WindowEnd) {
        // The iterations that were skipped brought in as much, each.
        const Window window = windows.back();
        windows.pop_back();
        const double sectors = fetchedSectors - window.sectors;
        clock += (window.repeats - 1) *
                 std::max(clock - window.clock, sectors * kSectorBytes);
        fetchedSectors += (window.repeats - 1) * sectors;
        weight = window.weight;
      } else {
        request(event, {trace.touches.data() + begin,
                        trace.touches.data() + event.end});
      }
      begin = event.end;
    }
    for (unsigned axis = 0; axis < 3; ++axis)
      if (const std::optional<Trace> &neighbour = execution.neighbours[axis])
        findOverlap(axis, *neighbour);
    return std::move(reuse);
  }

private:
  /// A moment lasts while warps issue accesses without waiting for any.
  void advanceMoment(const Event &event, ValueId id, bool stores) {
    const std::uint32_t round = stores ? kNone : plan.costs.roundOf[id];
    if (event.visit == visit && round == lastRound)
      return;
    ++moment;
    visit = event.visit;
    lastRound = round;
    waiting.fill(0);
  }

  void addFirstTouches(Line &line, unsigned sectors, bool writes,
                       Reuse::Access &access) const {
    for (unsigned granule = 0; granule < kGranules; ++granule) {
      const unsigned wide = widen(sectors, granule);
      const double first = weight * countOf(wide & ~widen(line.seen, granule));
      access.first[granule] += first;
      line.weight[granule] += static_cast<float>(first);
      if (writes)
        access.firstWritten[granule] +=
            weight * countOf(wide & ~widen(line.written, granule));
    }
  }

  void request(const Event &event, std::span<const Touch> touches) {
    const ValueId id = plan.steps.accesses[event.access];
    const Instruction &each = plan.data.code[id];
    const bool stores = each.op == Op::Store,
               writes = stores || each.op == Op::Atomic;
    const bool bypasses = each.op == Op::Atomic || each.has(BypassL1);
    const double merging =
        plan.costs.blocks[plan.data.flow.blockOf[id]].adjacentStores *
        std::clamp((kUnmergedLines - static_cast<double>(touches.size())) /
                       (kUnmergedLines - kMergedLines),
                   0.0, 1.0);
    advanceMoment(event, id, stores);
    Reuse::Access &access = reuse.accesses[event.access];
    bool waitsForFirst = false;
    double waitsForEvicted = 0;
    for (const Touch touch : touches) {
      Line &line = *lines.find(touch >> kSectorBits, true);
      const unsigned sectors = touch & 15, first = sectors & ~line.seen;
      const double distance = clock - line.clock;
      const double gone =
          line.seen == 0 ? 1 : evictionChance(distance, l1Bytes);
      if (line.moment != moment)
        line.recent = 0;
      // Sectors of a line that came back one by one are as stale as it was.
      const unsigned again = sectors & line.seen,
                     stale = bypasses ? again : again & ~line.cached;
      if (gone > 0 || bypasses)
        line.absence = static_cast<float>(distance);
      const double evicted = countOf(stale) + gone * countOf(again & ~stale);
      if (evicted > 0) {
        access.evicted[std::clamp(std::ilogb(line.absence + 1), 0,
                                  static_cast<int>(Reuse::kDistances) - 1)] +=
            static_cast<float>(weight * evicted);
        waitsForEvicted = std::max(waitsForEvicted, stale != 0 ? 1 : gone);
        reuse.evicts |= !bypasses;
      }
      access.sectors += weight * countOf(sectors);
      if (first != 0 || writes)
        addFirstTouches(line, sectors, writes, access);
      if (stores && line.warp == event.warp)
        access.merged += weight * merging * countOf(sectors & line.recent);
      // A warp also waits for what another has asked for and not yet received.
      line.recent |= stores ? sectors : first;
      waitsForFirst |= (line.recent & sectors) != 0;
      clock += gone * kLineBytes;
      fetchedSectors += countOf(first) + evicted;
      line.cached = (gone > 0.5 ? 0 : line.cached) | sectors;
      line.seen |= sectors;
      line.written |= writes ? sectors : 0;
      line.clock = clock;
      line.moment = moment;
      line.warp = event.warp;
      line.region = execution.accesses[event.access].region;
    }
    const double waits = waitsForFirst ? 1 : waitsForEvicted;
    access.requests += weight;
    (waitsForFirst ? access.firstRequests : access.evictedRequests) +=
        weight * waits;
    access.leadingRequests +=
        weight * std::max(0.0, waits - waiting[event.warp]);
    waiting[event.warp] = std::max(waiting[event.warp], waits);
  }

  /// By access.
  static std::vector<Word> firstAddresses(const Trace &of) {
    std::vector<Word> addresses(of.accesses.size());
    for (const Event &event : of.events)
      if (event.kind == Event::Request && addresses[event.access] == 0)
        addresses[event.access] = event.address;
    return addresses;
  }

  /// By region: how far apart the two blocks are in its busiest access.
  std::vector<Word> findShifts(unsigned axis, const Trace &neighbour) {
    const std::vector<Word> own = firstAddresses(trace),
                            other = firstAddresses(neighbour);
    std::vector<Word> shifts(reuse.regions.size());
    std::vector<double> busiest(reuse.regions.size());
    for (std::size_t access = 0; access < own.size(); ++access) {
      if (own[access] == 0 || other[access] == 0)
        continue;
      const Word shift =
          std::min(own[access] - other[access], other[access] - own[access]);
      const AccessCounts &counts = execution.accesses[access];
      reuse.accesses[access].sameAsNext |= axis == 0 && shift == 0;
      if (counts.sectors > busiest[counts.region]) {
        busiest[counts.region] = counts.sectors;
        shifts[counts.region] = shift;
      }
    }
    return shifts;
  }

  void findOverlap(unsigned axis, const Trace &neighbour) {
    for (const Touch touch : neighbour.touches)
      if (Line *line = lines.find(touch >> kSectorBits, false))
        line->shared[axis] |= touch & 15;
    std::vector<ByGranule> all(reuse.regions.size()), shared(all);
    for (const Line &line : lines.lines)
      for (unsigned granule = 0; granule < kGranules; ++granule) {
        const unsigned own = widen(line.seen, granule);
        all[line.region][granule] += line.weight[granule];
        if (line.shared[axis] != 0)
          shared[line.region][granule] +=
              static_cast<double>(line.weight[granule]) *
              countOf(own & widen(line.shared[axis], granule)) / countOf(own);
      }
    const std::vector<Word> shifts = findShifts(axis, neighbour);
    for (std::size_t region = 0; region < all.size(); ++region)
      for (unsigned granule = 0; granule < kGranules; ++granule) {
        double &overlap = reuse.regions[region].overlap[granule][axis];
        overlap = all[region][granule] > 0
                      ? shared[region][granule] / all[region][granule]
                  : granule > 0
                      ? reuse.regions[region].overlap[granule - 1][axis]
                      : 0;
        // One neighbour is a poor sample of blocks less than a granule apart.
        const Word shift = shifts[region];
        const unsigned bytes = kSectorBytes << granule;
        if (shift != 0 && shift < bytes && (overlap == 0 || overlap > 0.99))
          overlap = 1 - static_cast<double>(shift) / bytes;
      }
  }

  const Plan &plan;
  const Execution &execution;
  const Trace &trace;
  double l1Bytes;
  Lines lines;
  Reuse reuse;
  double weight = 1, clock = 0, fetchedSectors = 0;
  std::uint32_t moment = 0, visit = 0, lastRound = kNone;
  std::array<double, kMaxWarps> waiting{}; ///< By warp, in this moment.
};

} // namespace

double evictionChance(double distanceBytes, double capacityBytes) {
  // Replacement is not exactly by age, and warps drift apart.
  constexpr double kFirstLoss = 0.9, kLastLoss = 2;
  return std::clamp((distanceBytes / capacityBytes - kFirstLoss) /
                        (kLastLoss - kFirstLoss),
                    0.0, 1.0);
}

Reuse findReuse(const Plan &plan, const Execution &execution, double l1Bytes) {
  return Replay(plan, execution, l1Bytes).run();
}

} // namespace gpufeat
