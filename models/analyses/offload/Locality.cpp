// Reuse distances from strides. What a loop touches less often than its
// iterations do, it uses again after all that one iteration touches.
#include "models/analyses/offload/Host.h"

#include <algorithm>
#include <cmath>

namespace gpufeat::offload {
namespace {

/// A prefetcher follows strides of up to this.
constexpr double kMaxStreamedStride = 2 * kLineBytes;
/// How many earlier accesses of an array are searched for the same data.
constexpr std::size_t kMaxMates = 64;
/// A second loop reuses what a first has touched if it touches no more than
/// this many times as much.
constexpr double kCoverTolerance = 1.5;

struct Walk {
  const Access *access;
  std::vector<unsigned> loops; ///< By depth; the first is the function.
  std::vector<double> strides, trips;
  double offset = 0, share = 0, arrayBytes = 0;
  unsigned scatterDepth = 0;

  /// Where another access has been before it: the depth of the loop in which,
  /// and from which depth on it still adds to a footprint.
  unsigned mateDepth = 0, firstDepth = 0;
  bool sameLine = false;

  unsigned depth() const { return loops.size() - 1; }

  /// The lines or pages of one run of the loop at `from`.
  double granules(unsigned from, double granule) const {
    std::vector<std::pair<double, double>> dimensions;
    double pieces = 1;
    for (unsigned level = std::max(from, 1U); level <= depth(); ++level)
      if (level <= scatterDepth)
        pieces *= trips[level];
      else if (strides[level] != 0)
        dimensions.emplace_back(std::abs(strides[level]), trips[level]);
    std::ranges::sort(dimensions);
    double run = 0, runs = 1, span = 0;
    for (const auto &[stride, count] : dimensions) {
      span += stride * (count - 1);
      if (runs == 1 && stride <= std::max(run + access->bytes, granule))
        run = span;
      else
        runs *= count;
    }
    const double each =
        std::min(runs * (run / granule + 1), span / granule + 1);
    return pieces > 1 ? std::clamp(arrayBytes / granule, each, pieces * each)
                      : each;
  }
};

class ReuseFinder {
public:
  explicit ReuseFinder(Counter &counter)
      : counter(counter), function(counter.function) {
    const double peakBytes = counter.peakBytes();
    std::vector<std::vector<std::size_t>> byArray(function.arrays.size());
    for (const Access &access : function.accesses)
      if (counter.executions(access.block) > 0) {
        walks.push_back(walkOf(access, peakBytes));
        std::vector<std::size_t> &earlier = byArray[access.array];
        for (std::size_t i =
                 earlier.size() - std::min(earlier.size(), kMaxMates);
             i < earlier.size(); ++i)
          considerMate(walks.back(), walks[earlier[i]]);
        if (walks.back().sameLine)
          walks.pop_back();
        else
          earlier.push_back(walks.size() - 1);
      }
  }

  void addTo(const std::vector<unsigned> &owners,
             std::vector<LoopDemand> &loops) {
    const std::vector<double> lines = footprints(kLineBytes);
    const std::vector<double> pages = footprints(kHostPageBytes);
    for (const Walk &walk : walks) {
      const unsigned owner = owners[walk.loops.back()];
      unsigned moving =
          std::ranges::find(walk.loops, owner) - walk.loops.begin();
      while (moving > walk.scatterDepth && walk.strides[moving] == 0)
        --moving;
      const double stride = std::abs(walk.strides[moving]);
      const bool scattered = moving > 0 && moving == walk.scatterDepth;
      LoopDemand &loop = loops[owner];
      addReuses(walk, kLineBytes, lines, scattered ? 1 : crowdingOf(stride),
                !scattered && stride <= kMaxStreamedStride ? loop.streamedLines
                                                           : loop.stridedLines);
      addReuses(walk, kHostPageBytes, pages, 1, loop.pages);
    }
  }

private:
  Walk walkOf(const Access &access, double peakBytes) {
    Walk walk{&access};
    const unsigned innermost = function.blocks[access.block].loop;
    for (unsigned loop = innermost; loop != 0;
         loop = function.loops[loop].parent)
      walk.loops.push_back(loop);
    walk.loops.push_back(0);
    std::ranges::reverse(walk.loops);
    walk.share =
        counter.executions(access.block) / counter.iterations(innermost);
    for (const unsigned loop : walk.loops)
      walk.trips.push_back(loop ? std::max(1., counter.trips(loop)) : 1);
    counter.moveTo(innermost, 0.5);
    for (const unsigned loop : walk.loops) {
      walk.strides.push_back(loop ? counter.step(access.offset, loop) : 0);
      if (loop == access.scatter)
        walk.scatterDepth = walk.strides.size() - 1;
    }
    walk.offset = counter.value(access.offset);
    const Term bytes = function.arrays[access.array].bytes;
    walk.arrayBytes = bytes ? counter.value(bytes) : peakBytes;
    return walk;
  }

  static void considerMate(Walk &walk, const Walk &mate) {
    const unsigned common = std::ranges::mismatch(walk.loops, mate.loops).in1 -
                            walk.loops.begin() - 1;
    if (!std::equal(walk.strides.begin(), walk.strides.begin() + common + 1,
                    mate.strides.begin()) ||
        walk.scatterDepth != mate.scatterDepth)
      return;
    unsigned depth = common, first = common + 1;
    if (walk.loops != mate.loops) {
      if (walk.granules(first, kLineBytes) >
          kCoverTolerance * mate.granules(first, kLineBytes))
        return;
    } else if (const double gap = std::abs(walk.offset - mate.offset);
               gap < kLineBytes) {
      walk.sameLine = true;
    } else {
      // The loop that takes one of them to where the other has been.
      depth = 0;
      for (unsigned level = 1; level <= common; ++level)
        if (const double stride = std::abs(walk.strides[level]);
            stride <= gap + kLineBytes &&
            gap < stride * walk.trips[level] / 2 &&
            stride > std::abs(walk.strides[depth]))
          depth = level;
      first = depth;
    }
    if (std::pair(depth, first) > std::pair(walk.mateDepth, walk.firstDepth))
      std::tie(walk.mateDepth, walk.firstDepth) = std::pair(depth, first);
  }

  /// For each loop, what one of its iterations touches.
  std::vector<double> footprints(double granule) const {
    std::map<std::pair<unsigned, unsigned>, double> byArray;
    for (const Walk &walk : walks)
      for (unsigned level = walk.firstDepth; level <= walk.depth(); ++level) {
        double &sum = byArray[{walk.loops[level], walk.access->array}];
        const double own = walk.granules(level + 1, granule);
        sum = std::min(sum + own, std::max(walk.arrayBytes / granule + 1, own));
      }
    std::vector<double> totals(function.loops.size());
    for (const auto &[place, count] : byArray)
      totals[place.first] += count;
    return totals;
  }

  /// A stride with many factors of two reaches only some of a cache's sets.
  /// Pages lie anywhere, so factors beyond their size do no more harm.
  static double crowdingOf(double stride) {
    const auto bytes = static_cast<std::uint64_t>(std::min(stride, 0x1p62));
    return std::clamp(static_cast<double>(bytes & -bytes), kLineBytes,
                      kHostPageBytes) /
           kLineBytes;
  }

  void addReuses(const Walk &walk, double granule,
                 const std::vector<double> &footprints, double crowding,
                 std::vector<Reuse> &reuses) {
    const auto touched = [&](unsigned level) {
      return walk.share * counter.iterations(walk.loops[level]) *
             walk.granules(level + 1, granule);
    };
    for (unsigned level = walk.mateDepth; level <= walk.depth(); ++level) {
      const double count =
          touched(level) - (level > walk.mateDepth ? touched(level - 1) : 0);
      // An index that data decides comes back after a round of its array.
      const double distance =
          level > walk.mateDepth && level <= walk.scatterDepth
              ? std::max(footprints[walk.loops[level]],
                         walk.arrayBytes / granule)
              : footprints[walk.loops[level]];
      if (count > 0)
        reuses.push_back(
            {count, distance,
             std::max(distance, crowding * walk.granules(level + 1, granule))});
    }
  }

  Counter &counter;
  const Function &function;
  std::vector<Walk> walks;
};

} // namespace

void addReuse(Counter &counter, const std::vector<unsigned> &owners,
              std::vector<LoopDemand> &loops) {
  ReuseFinder(counter).addTo(owners, loops);
}

} // namespace gpufeat::offload
