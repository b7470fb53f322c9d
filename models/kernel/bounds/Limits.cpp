#include "models/kernel/bounds/Limits.h"

#include <algorithm>
#include <cmath>

namespace gpufeat {
namespace {

constexpr double kLanes = 32, kSchedulers = 4, kSectorBytes = 32;
constexpr double kUsualWarps = 32;
/// The FP64 pipe that the latency features were worked out for.
constexpr double kNominalFp64Interval = 2, kNominalFp64Cycles = 8.2;

/// The GPU whose pipes and L1 the latency features already allow for.
const Device &nominalDevice() {
  static const Device &device = bundledDevice("h100");
  return device;
}

/// Between the sum (power 1) and the largest: work on several resources
/// overlaps, but not perfectly.
double overlap(std::initializer_list<double> times, double power) {
  const double largest = std::max(times);
  if (!(largest > 0))
    return 0;
  double sum = 0;
  for (const double time : times)
    sum += time == largest         ? 1
           : time > 0.02 * largest ? std::pow(time / largest, power)
                                   : 0;
  return largest * std::pow(sum, 1 / power);
}

/// Works in cycles, and for the whole grid until it comes to waves.
class Model {
public:
  Model(const Features &f, const Device &device, const Constants &c,
        Cache cache)
      : f(f), device(device), c(c), cold(cache == Cache::Cold),
        cyclesPerNs(device.clockMhz / 1000), warps(f.blocks * f.warpsPerBlock) {
  }

  Limits run() {
    findMissShare();
    const double nominalCore = coreCycles(nominalDevice());
    const double core = coreCycles(device), port = l1Cycles(),
                 memory = memoryCycles();
    const double latency = latencyCycles(core, port);
    const double sms = device.multiprocessors, slots = f.blocksPerSm * sms;
    const double fullWaves = std::floor(f.blocks / slots),
                 rest = f.blocks - fullWaves * slots;
    // Warps that start together and wait only once or twice stay in step, so
    // their phases follow each other instead of overlapping.
    const double inStep =
        1 / (1 + std::max(1.0, f.waves) * f.l2Waits / c.stepWaits);
    const double fewBlocks = f.barriers > 0 ? 1 / f.residentBlocks : 0;
    const double random = out.memoryLatencyShare;
    const double corePower =
        1 + c.coreLatencyOverlap * std::pow(c.randomWaitOverlap, random) *
                std::pow(c.fewBlocksOverlap, fewBlocks) *
                std::pow(c.inStepOverlap, inStep * random) *
                crowd(c.crowdLatency);
    const double memoryPower =
        1 + c.memoryLatencyOverlap * std::pow(c.inStepMemoryOverlap, inStep) *
                std::pow(c.fewBlocksMemoryOverlap, fewBlocks) *
                crowd(c.crowdMemory) *
                std::pow(c.busyMemoryOverlap, 1 - random);
    // A warp's latency includes its own turn at the scheduler.
    const double turnInLatency =
        nominalCore * kSchedulers / warps + slowerFp64Cycles();
    const auto wave = [&](double blocks) {
      const double resident = std::ceil(blocks / sms);
      // The busiest scheduler sets the pace.
      const double turns = std::ceil(resident * f.warpsPerBlock / kSchedulers);
      const double busy = overlap(
          {core * kSchedulers / warps * turns, port * resident / f.blocks},
          1 + c.resourceOverlap * crowd(c.crowdResource) *
                  std::pow(c.fewBlocksResourceOverlap, fewBlocks));
      const double ownTurn = std::min({turnInLatency, latency, busy});
      return overlap(
          {ownTurn + overlap({latency - ownTurn, busy - ownTurn}, corePower),
           memory * blocks / f.blocks},
          memoryPower);
    };
    // Blocks of a later wave start as others end, so only part of it is lost.
    const double full = fullWaves > 0 ? wave(slots) : 0,
                 last = rest > 0 ? wave(rest) : 0;
    double body = fullWaves * full + last;
    if (fullWaves > 0)
      body += (c.tail - 1) * (last - full * rest / slots);
    // Warps that compete end one after another, the last with no others to hide
    // its latency; and uneven blocks leave some multiprocessors more to do.
    const double first = fullWaves > 0 ? full : last;
    body += c.drain * latency * (1 - latency / first) +
            c.unevenness * first * (std::min(f.blockImbalance, 4.0) - 1) /
                std::sqrt(f.residentBlocks);
    const double blockCycles =
        device.blockDispatchNs * cyclesPerNs *
        std::max(c.dispatch, c.warpDispatch * f.warpsPerBlock);
    body += c.ramp * std::min(f.blocks, slots) * blockCycles;
    const double slowestLatency =
        latency + (latency - fixedLatency()) * (f.latencyImbalance - 1);
    const double slowest =
        overlap({slowestLatency,
                 std::max(core * std::ceil(f.warpsPerBlock / kSchedulers) *
                              kSchedulers / warps,
                          port / f.blocks) *
                     f.blockImbalance},
                corePower);
    const double dispatch = f.blocks * blockCycles;
    const double launch = device.emptyKernelUs * device.clockMhz *
                              (c.launch + (cold ? c.coldStart : 0)) +
                          f.hotInstructions * c.codeFetch * (cold ? 4 : 1);

    const double busiest = std::ceil(f.blocks / sms) / f.blocks;
    for (unsigned limit = 0; limit <= static_cast<unsigned>(Limit::L1); ++limit)
      out.boundsUs[limit] *= busiest;
    bound(Limit::L2) = std::max(bound(Limit::L2), l2Port * busiest);
    bound(Limit::Dispatch) = dispatch;
    bound(Limit::Latency) =
        std::max(latency * std::ceil(f.waves), slowestLatency);
    bound(Limit::Launch) = launch;
    for (double &time : out.boundsUs)
      time /= device.clockMhz;
    // Light blocks wait to be dispatched while heavy ones are not running.
    out.timeUs = (launch + overlap({std::max(body, slowest), dispatch},
                                   1 + c.dispatchOverlap /
                                           std::pow(f.blockImbalance, 1.5))) /
                 device.clockMhz;
    return out;
  }

private:
  double &bound(Limit limit) {
    return out.boundsUs[static_cast<unsigned>(limit)];
  }

  /// The more warps there are to choose from, the better their work overlaps.
  double crowd(double power) const {
    return std::pow(power, std::log2(f.residentWarps / kUsualWarps));
  }

  double codeMisses() const {
    return f.warpInstructions *
           std::max(0.0, 1 - 1 / std::max(f.codePressure, 1.0));
  }

  void findMissShare() {
    const double held = f.l2RoomBytes + c.l2Replica * f.sharedFootprintBytes +
                        (c.l2WriteRoom - 1) * f.writeFootprintBytes;
    const double excess =
        held > 0
            ? std::pow(held / (c.l2Capacity * device.l2UsableBytes), c.l2Edge)
            : 0;
    out.missShare = cold ? 1 : 1 - 1 / (1 + excess);
  }

  /// As if one multiprocessor ran the whole grid.
  double coreCycles(const Device &gpu) {
    const auto pipe = [](double instructions, double lanes) {
      return lanes > 0 ? instructions * kLanes / lanes : 0;
    };
    bound(Limit::Issue) =
        (c.issue * f.warpInstructions + c.codeMiss * codeMisses() +
         c.fp64Issue * f.fp64Instructions + c.wideIssue * f.wideMultiplies +
         c.memorySlot * (f.lsuInstructions - warps)) /
        kSchedulers;
    bound(Limit::Fp32) =
        c.fp32 * pipe(f.fmaInstructions - f.halfInstructions, gpu.fp32Lanes);
    bound(Limit::Integer) =
        std::max(c.integer * pipe(f.aluInstructions, gpu.integerLanes),
                 c.multiply * pipe(f.multiplyInstructions +
                                       c.wideMultiply * f.wideMultiplies,
                                   gpu.integerLanes));
    bound(Limit::Fp64) = c.fp64 * pipe(f.fp64Instructions, gpu.fp64Lanes);
    bound(Limit::Half) = c.half * pipe(f.halfInstructions, gpu.halfLanes);
    bound(Limit::Special) =
        c.special * pipe(f.xuInstructions, gpu.specialLanes);
    bound(Limit::Tensor) =
        gpu.tensorFlops > 0 ? c.tensor * f.tensorFlops / gpu.tensorFlops : 0;
    const double control =
        (c.branch * f.branchInstructions + c.divergence * f.divergentBranches) /
        kSchedulers;
    // FP32 instructions are issued too, so those two bounds do not add up.
    return overlap({std::max(bound(Limit::Issue), bound(Limit::Fp32)),
                    bound(Limit::Integer), bound(Limit::Fp64),
                    bound(Limit::Half), bound(Limit::Special),
                    bound(Limit::Tensor), control},
                   1 + c.coreOverlap * crowd(c.crowdCore));
  }

  /// Likewise, for the path through L1 and shared memory and on to L2.
  double l1Cycles() {
    const double pass = 128 / device.l1Bytes;
    const double shared =
        pass * (c.wavefront * f.sharedPasses + c.shuffle * f.shuffles) +
        c.sharedAtomic * f.sharedAtomicPasses +
        c.sharedSwap * f.sharedSwapPasses + c.barrier * f.barriers;
    const double cached = std::max(pass * c.wavefront * f.globalWavefronts,
                                   c.line * f.globalLines) +
                          c.storeSector * f.globalStoreSectors +
                          pass * c.localLine * f.localLines +
                          c.texture * f.textureRequests;
    bound(Limit::Shared) = shared;
    // Blocks that start at different times push each other's constants out.
    const double constants =
        c.constant * f.constantPasses +
        f.constantMisses * (f.waves > 1 ? c.constantThrash : c.constantMiss);
    bound(Limit::L1) = std::max(cached, constants);
    l2Port = std::max({c.portRead * f.l1MissSectors,
                       c.portWrite * (f.l2WriteSectors + f.atomicSectors),
                       c.portLine * (f.l2ReadLines + f.storeLines)});
    return overlap({shared + cached,
                    c.memoryIssue * (f.lsuInstructions - warps), constants,
                    l2Port},
                   c.portOverlap);
  }

  /// What all multiprocessors share.
  double memoryCycles() {
    const double perReadSector =
        kSectorBytes / device.l2ReadGbPerSecond * cyclesPerNs;
    const double perWriteSector =
        kSectorBytes / device.l2WriteGbPerSecond * cyclesPerNs;
    const double reads = perReadSector * std::max(c.l2Read * f.l2ReadSectors,
                                                  c.l2Line * f.l2ReadLines);
    const double writes =
        perWriteSector *
        (std::max(c.l2Write * (f.l2WriteSectors - f.localStoreSectors),
                  c.l2StoreLine * f.storeLines) +
         c.l2Partial * f.partialStoreSectors +
         c.l2LocalWrite * f.localStoreSectors);
    const double updates = perWriteSector * c.l2Atomic * f.atomicSectors;
    bound(Limit::L2) = overlap({reads, writes + updates}, 2);
    bound(Limit::Atomics) =
        device.sameAddressAtomicNs * cyclesPerNs *
        std::max({c.contended * f.contendedAtomics,
                  c.contendedFloat * f.contendedFloatAtomics,
                  c.fence * f.systemFences});

    const double kept =
        cold ? std::min(1.0, c.coldWrite / std::max(f.l2Pressure, 1e-9)) : 0;
    const double leaving = out.missShare * (1 - kept);
    const double read =
        out.missShare * f.readFootprintBytes + c.dramAgain * f.dramRereadBytes +
        c.dramFill * (leaving * f.partlyWrittenBytes +
                      f.dramRewriteBytes * (1 - f.storeCoalescing));
    const double written =
        leaving * f.writeFootprintBytes + c.dramAgain * f.dramRewriteBytes;
    const double gaps =
        c.readGap * (out.missShare * f.readGapBytes + f.rereadGapBytes) +
        c.writeGap * (leaving * f.writeGapBytes + f.rewriteGapBytes);
    bound(Limit::Dram) = (c.dramRead * read + c.dramWrite * written +
                          c.dramTurn * std::min(read, written) + gaps +
                          c.localDram * f.localDramBytes +
                          c.splitLine * (1 - f.lineUse) * (read + written)) /
                         device.dramGbPerSecond * cyclesPerNs;
    return overlap(
        {bound(Limit::L2), bound(Limit::Dram), bound(Limit::Atomics)},
        c.memoryOverlap);
  }

  /// What a narrower or slower FP64 pipe adds to the slowest warp.
  double slowerFp64Cycles() const {
    const double fp64Interval =
        device.fp64Lanes > 0 ? kLanes * kSchedulers / device.fp64Lanes : 0;
    return f.warpImbalance / warps * f.fp64Instructions *
           std::max({0.0, fp64Interval - kNominalFp64Interval,
                     (device.fp64LatencyCycles - kNominalFp64Cycles) / 2});
  }

  double storeLatency() const {
    return f.globalStoreRequests > 0 ? c.storeLatency * device.l2LatencyCycles
                                     : 0;
  }

  /// What a block waits once, however much work it has.
  double fixedLatency() const { return c.blockLatency + storeLatency(); }

  /// Of one block that has its multiprocessor to itself.
  double latencyCycles(double core, double port) {
    const double slowest = f.warpImbalance / warps;
    const double waiting =
        c.l2Latency * f.l2Waits *
            std::max(0.0,
                     device.l2LatencyCycles - nominalDevice().l1LatencyCycles) +
        c.dramLatency * (out.missShare * f.firstDramWaits + f.repeatDramWaits) *
            (device.dramLatencyCycles - device.l2LatencyCycles) +
        device.l2LatencyCycles * c.fenceLatency * f.fences * slowest +
        storeLatency();
    const double ownPasses = std::max(f.globalLines, f.globalWavefronts) -
                             f.globalLoadRequests - f.globalStoreRequests +
                             f.bankConflicts;
    const double cycles =
        c.latency * f.latencyCycles + c.codeLatency * codeMisses() * slowest +
        waiting + c.blockLatency + f.sleepNs * cyclesPerNs +
        slowest * (c.ownL1 * std::max(0.0, ownPasses) +
                   c.divergenceLatency * f.divergentBranches +
                   c.swapLatency * f.sharedSwapPasses +
                   c.constantLatency * f.constantMisses) +
        c.barrierLatency * f.warpBarriers * f.warpsPerBlock +
        (f.barriers > 0 ? c.blockService * std::max(core, port) / f.blocks : 0);
    out.memoryLatencyShare = waiting / cycles;
    return cycles + slowerFp64Cycles();
  }

  const Features &f;
  const Device &device;
  const Constants &c;
  bool cold;
  double cyclesPerNs, warps, l2Port = 0;
  Limits out;
};

} // namespace

Limits findLimits(const Features &features, const Device &device,
                  const Constants &constants, Cache cache) {
  return Model(features, device, constants, cache).run();
}

} // namespace gpufeat
