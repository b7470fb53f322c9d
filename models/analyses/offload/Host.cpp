// A loop is as slow as its instructions, its chain from one iteration to the
// next, or its traffic. What is unrolled and vectorised follows GCC at -O3.
#include "models/analyses/offload/Host.h"

#include <algorithm>
#include <cmath>

namespace gpufeat::offload {
namespace {

/// GCC's max-completely-peel-times.
constexpr double kMaxUnrolledTrips = 16;
/// Registers that are left for values which a loop does not change.
constexpr double kSpareRegisters = 8;
/// An increment, and a comparison fused with its branch.
constexpr double kLoopInstructions = 2;
/// A lane of a vector is reached through a shuffle.
constexpr double kShuffledFactor = 2;
/// How far a core looks ahead, which lets short chains overlap.
constexpr double kWindowInstructions = 150;
/// A divider's latency over its throughput; an integer's cost over a float's.
constexpr double kDivideDepth = 3.5, kQuotientFactor = 2;
/// A division in double precision over one in single.
constexpr double kWideDivideFactor = 1.4;
/// A longer chain of integers multiplies, which SSE2 cannot.
constexpr double kMaxVectorIntegerChain = 3;
/// A store feeds a load of up to this many iterations later.
constexpr double kMaxDependenceDistance = 8;

double weightOf(const Operations &chain) {
  return chain.count() + chain.flops() + 10 * (chain.divisions + chain.roots);
}

class DemandFinder {
public:
  explicit DemandFinder(Counter &counter)
      : counter(counter), function(counter.function),
        loops(function.loops.size()), owners(loops.size()),
        keptLoops(loops.size()) {}

  std::vector<LoopDemand> run() {
    findOwners();
    for (unsigned block = 0; block < function.blocks.size(); ++block)
      addBlock(block);
    for (const Access &access : function.accesses)
      addAccess(access);
    for (std::size_t index = 1; index < loops.size(); ++index) {
      LoopDemand &loop = loops[index];
      loop.fixedAccesses =
          std::max(0., loop.fixedAccesses - kSpareRegisters * loop.iterations);
      loop.vectorisable &= loop.innermost;
      loop.vectorisedOutside = isVectorisedOutside(index);
    }
    addReuse(counter, owners, loops);
    return std::move(loops);
  }

private:
  bool isFixed(unsigned loop) const {
    return function.expressions[function.loops[loop].trips].operation ==
           Operation::Constant;
  }

  /// A root sets errno, and so is a call as far as the vectoriser knows.
  static bool isPlain(const Operations &operations) {
    return operations.calls + operations.roots + operations.quotients == 0;
  }

  /// GCC prefers the outer of two loops where the inner has a fixed length and
  /// only reads.
  bool isVectorisedOutside(unsigned index) const {
    const LoopDemand &loop = loops[index];
    const unsigned parent = function.loops[index].parent;
    return loop.innermost && loop.fixedTrips && loop.chain.count() > 0 &&
           loop.chain.integers <= kMaxVectorIntegerChain &&
           isPlain(loop.operations) && parent != 0 && keptLoops[parent] == 1 &&
           !function.loops[parent].recurrent &&
           isPlain(loops[parent].operations) && !boundToOrder.contains(index);
  }

  /// An unrolled loop's code belongs to the loop around it.
  void findOwners() {
    std::vector<bool> kept(loops.size());
    for (unsigned index = loops.size(); index-- > 1;)
      if (kept[index] || !isFixed(index) ||
          counter.trips(index) > kMaxUnrolledTrips) {
        kept[index] = kept[function.loops[index].parent] = true;
        loops[function.loops[index].parent].innermost = false;
        ++keptLoops[function.loops[index].parent];
      }
    loops[0].vectorisable = false;
    for (unsigned index = 1; index < loops.size(); ++index) {
      const Loop &loop = function.loops[index];
      const LoopDemand &outer = loops[loop.parent];
      loops[index].parallelTrips =
          outer.parallelTrips * (loop.parallel ? counter.trips(index) : 1);
      owners[index] = kept[index] ? index : owners[loop.parent];
      loops[index].fixedTrips = isFixed(index);
      loops[index].chain = loop.chain;
      loops[index].vectorisable = !loop.recurrent;
    }
  }

  void addBlock(unsigned index) {
    const Block &block = function.blocks[index];
    const double executions = counter.executions(index);
    const unsigned owner = owners[block.loop];
    LoopDemand &loop = loops[owner];
    if (executions == 0)
      return;
    loop.operations.add(block.operations, executions);
    loop.width = std::max(loop.width, block.width);
    loop.offloaded |= block.offloaded;
    // A branch that data decides may be all that keeps an operation from
    // trapping, so it cannot become a selection.
    loop.vectorisable &=
        isPlain(block.operations) &&
        !(isConditional(block) && block.operations.flops() > 0);
    // A loop behind a branch runs only as often as its code does.
    if (owner != 0) {
      const double share = executions / counter.iterations(block.loop);
      loop.iterations =
          std::max(loop.iterations, share * counter.iterations(owner));
      loop.entries = loop.iterations / counter.trips(owner);
    }
  }

  static bool isConditional(const Block &block) {
    return std::ranges::any_of(block.branches, &Branch::even);
  }

  void addAccess(const Access &access) {
    const Block &block = function.blocks[access.block];
    const unsigned owner = owners[block.loop];
    LoopDemand &loop = loops[owner];
    const double executions = counter.executions(access.block);
    counter.moveTo(block.loop, 0.5);
    const double stride = owner ? counter.step(access.offset, owner) : 0;
    if (const unsigned outer = function.loops[owner].parent;
        outer && (access.writes || access.scatter >= outer ||
                  (stride != 0 && std::abs(counter.step(access.offset, outer)) >
                                      access.bytes)))
      boundToOrder.insert(owner);
    if (access.scatter >= owner) {
      loop.stridedAccesses += executions;
      loop.vectorisable = false;
      return;
    }
    (stride == 0                        ? loop.fixedAccesses
     : std::abs(stride) == access.bytes ? loop.adjacentAccesses
                                        : loop.stridedAccesses) += executions;
    if (access.writes && isConditional(block))
      loop.vectorisable = false;
    for (const Feed &feed : access.feeds) {
      const Term source = function.accesses[feed.load].offset;
      const double lead = counter.value(access.offset) - counter.value(source);
      const double sourceStride = counter.step(source, owner);
      if (sourceStride == stride)
        addFeed(loop, feed, stride, lead);
      // The check for overlap, which GCC makes at run time, fails.
      else if (sourceStride == 0 &&
               std::abs(lead) <
                   std::abs(stride) *
                       (counter.value(function.loops[owner].trips) / 2 - 1))
        loop.vectorisable = false;
    }
  }

  /// A value that goes through memory to a later iteration is a chain too.
  static void addFeed(LoopDemand &loop, const Feed &feed, double stride,
                      double lead) {
    const double distance = stride == 0 ? lead == 0 : lead / stride;
    if (distance < 1 || distance > kMaxDependenceDistance ||
        distance != std::trunc(distance))
      return;
    Operations chain;
    chain.add(feed.chain, 1 / distance);
    if (weightOf(chain) > weightOf(loop.chain))
      loop.chain = chain;
    loop.vectorisable &= stride == 0 && chain.count() == chain.adds;
  }

  Counter &counter;
  const Function &function;
  std::vector<LoopDemand> loops;
  std::vector<unsigned> owners;
  std::vector<unsigned> keptLoops; ///< Directly inside each.
  /// Loops whose accesses keep the loop around them from being vectorised.
  std::set<unsigned> boundToOrder;
};

/// No cache is a perfect LRU, so a miss grows likely around its size. One that
/// goes by virtual addresses, as a TLB does, fills its sets more evenly.
double missShare(double distance, double capacity, bool sharp = false) {
  const double ratio = distance / capacity, cube = ratio * ratio * ratio;
  const double power = sharp ? cube * cube : cube;
  return power / (1 + power);
}

double coreCycles(const LoopDemand &loop, const System &system) {
  const Operations &all = loop.operations, &chain = loop.chain;
  const double trips = loop.entries > 0 ? loop.iterations / loop.entries : 1;
  const double widest =
      std::max(1., system.vectorBytes / std::max(loop.width, 1U));
  const double lanes = loop.vectorisedOutside ? widest
                       : loop.vectorisable ? std::clamp(trips / 2, 1., widest)
                                           : 1;
  // What is short once it is vectorised is unrolled too.
  const double looping =
      !loop.fixedTrips || !loop.innermost || trips / lanes > kMaxUnrolledTrips;
  const double overhead = looping * loop.iterations *
                          (kLoopInstructions + (loop.stridedAccesses > 0));
  const double packed =
      all.count() + loop.adjacentAccesses + loop.fixedAccesses + overhead;
  // A vector is gathered lane by lane, and a float sum still adds in order.
  const double unpacked =
      loop.stridedAccesses +
      (loop.vectorisedOutside ? 0 : chain.adds * loop.iterations);
  const double instructions =
      std::min(packed + loop.stridedAccesses,
               packed / lanes + kShuffledFactor * unpacked);
  const double throughput =
      std::max({instructions / system.instructionsPerCycle,
                all.flops() / lanes / system.flopsPerCycle,
                (all.divisions + all.roots + kQuotientFactor * all.quotients) /
                    lanes * system.divideCycles *
                    (loop.width > sizeof(float) ? kWideDivideFactor : 1)}) +
      all.library * system.libraryCycles;
  const double chainCycles =
      chain.adds * system.addCycles + chain.multiplies * system.multiplyCycles +
      (chain.divisions + chain.roots + chain.quotients) * kDivideDepth *
          system.divideCycles +
      (lanes > 1 && !loop.vectorisedOutside ? 0 : chain.integers);
  const double overlap =
      loop.entries > 1 && instructions > 0
          ? 1 + kWindowInstructions * loop.entries / instructions
          : 1;
  return std::max(throughput, chainCycles * loop.iterations / overlap /
                                  (loop.vectorisedOutside ? lanes : 1)) +
         looping * loop.entries * system.loopCycles;
}

} // namespace

std::vector<LoopDemand> hostDemand(Counter &counter) {
  return DemandFinder(counter).run();
}

HostTime hostTime(const LoopDemand &loop, const System &system) {
  const double threads = std::clamp(loop.parallelTrips, 1., system.threads);
  double memoryNs = 0, dramLines = 0;
  const auto addLines = [&](const std::vector<Reuse> &reuses,
                            std::array<double, 3> lineNs) {
    for (const Reuse &reuse : reuses) {
      const double crowded = reuse.crowdedDistance * kLineBytes;
      const double pastL1 = missShare(crowded, system.l1Bytes);
      const double pastL2 =
          std::min(pastL1, missShare(crowded, system.l2Bytes));
      const double pastL3 = std::min(
          pastL2, missShare(reuse.distance * kLineBytes, system.l3Bytes));
      memoryNs +=
          reuse.count * ((pastL1 - pastL2) * lineNs[0] +
                         (pastL2 - pastL3) * lineNs[1] + pastL3 * lineNs[2]);
      dramLines += reuse.count * pastL3;
    }
  };
  addLines(loop.streamedLines, {kLineBytes / system.l2GbPerSecond,
                                kLineBytes / system.l3GbPerSecond,
                                kLineBytes / system.dramGbPerSecond});
  addLines(loop.stridedLines,
           {system.l2StrideNs, system.l3StrideNs, system.dramStrideNs});
  for (const Reuse &reuse : loop.pages)
    memoryNs += reuse.count *
                missShare(reuse.distance, system.tlbPages, /*sharp=*/true) *
                system.pageWalkNs;
  memoryNs = std::max(memoryNs / threads,
                      dramLines * kLineBytes / system.allThreadsGbPerSecond);
  const double memoryUs = memoryNs / 1000;
  return {std::hypot(coreCycles(loop, system) / system.clockMhz / threads,
                     memoryUs),
          memoryUs};
}

} // namespace gpufeat::offload
