// Features that count requests, passes and traffic in each kind of memory.
#include "models/kernel/features/Extractor.h"

#include <cmath>

namespace gpufeat {

/// A launch also reads its parameters and its code.
constexpr double kLaunchBytes = 2400;

/// The compiler adds up a warp's integers first where it sees one address.
bool Extractor::isSummedInWarp(const Instruction &each) const {
  return each.op == Op::Atomic && each.type.kind != Type::Float &&
         each.operands.size() == 2 && !each.has(EachLane) &&
         !plan.dependence.perThread[each.operands[0]];
}

const Retry *Extractor::retryAt(ValueId id) const {
  const auto found = std::ranges::find(plan.retries, id, &Retry::atomic);
  return found == plan.retries.end() ? nullptr : &*found;
}

/// A swap succeeds only with the value that the last success left, which takes
/// a round trip to L2 to learn. A lock also takes one for the data that it
/// guards, and one to be given back. The addresses are taken to be equally
/// busy.
void Extractor::addRetries(ValueId id, const AccessCounts &counts) {
  constexpr double kRoundsOfLock = 3;
  const Instruction &each = plan.data.code[id];
  const Retry *retry = retryAt(id);
  // There is no atomic of 16 bits: ptxas swaps the word around it.
  constexpr unsigned kWordBytes = 4;
  if (!retry && (each.size >= kWordBytes || each.operands.size() > 2))
    return;
  const ControlFlow &flow = plan.data.flow;
  const double successes =
      retry && retry->loop != kNone
          ? execution.lanes[flow.blocks[flow.loops[retry->loop].header]
                                .predecessors.front()]
          : counts.lanes;
  const double addresses =
      std::ceil(static_cast<double>(counts.reach.high - counts.reach.low + 1) /
                std::max(each.size, kWordBytes));
  const double atOne = std::max(successes / addresses,
                                ratio(counts.sameAddress, counts.requests));
  f.retryRounds =
      std::max(f.retryRounds,
               (atOne - 1) * (retry && retry->isLock ? kRoundsOfLock : 1));
}

void Extractor::addSharedAccess(ValueId id, const AccessCounts &counts,
                                const BlockCost &cost) {
  const Instruction &each = plan.data.code[id];
  const double kept = each.op == Op::Load ? cost.sharedLoadShare : 1;
  const double needed = counts.requests * std::max(1U, each.size / 4);
  // Merged loads keep their passes, unless every lane reads the same.
  const double passes =
      isSummedInWarp(each)
          ? counts.requests
          : counts.wavefronts *
                (counts.wavefronts > counts.requests ? 1 : std::sqrt(kept));
  f.sharedRequests += kept * counts.requests;
  f.bankConflicts += std::max(0.0, passes - needed);
  f.sharedPasses += passes;
  f.sharedWavefronts += passes;
  // Each round of a float's loop lets one lane of each address through, and
  // other warps take their turns too.
  if (each.op == Op::Atomic && (each.type.kind == Type::Float || retryAt(id)))
    f.sharedSwapPasses += passes + 3 * (counts.sameAddress - counts.requests);
  else if (each.op == Op::Atomic)
    f.sharedAtomicPasses += passes;
}

/// Updates queue where they meet: four lines in a row belong to one slice of
/// L2, and such groups fall on the slices at random.
void Extractor::addContention(bool real, const AccessCounts &counts,
                              const Traffic::Access &path, double passes) {
  constexpr double kLinesInGroup = 4, kSlices = 40, kSectorsInPass = 1.3;
  const double groups = std::max(1.0, path.targetLines / kLinesInGroup);
  const double parallel = std::max(1.0, groups / (1 + groups / kSlices));
  const double length =
      std::max(1.0, ratio(counts.sectors, counts.lines) / kSectorsInPass);
  if (groups > 4 * kSlices)
    return;
  queued[0][counts.region] += passes * length / parallel;
  queued[1][counts.region] += real ? passes / parallel : 0;
}

void Extractor::addGlobalAccess(ValueId id, const AccessCounts &counts,
                                const Traffic::Access &path) {
  const Instruction &each = plan.data.code[id];
  const double bytes = counts.lanes * each.size;
  if (execution.regions[counts.region].placement == Placement::Host) {
    // Stores are not held back in L2.
    f.hostReadBytes +=
        each.op == Op::Store
            ? 0
            : kSectorBytes * (path.first[BySector] + path.again[BySector]);
    f.hostWriteBytes += each.op == Op::Store || each.op == Op::Atomic
                            ? kSectorBytes * path.l2Sectors
                            : 0;
  }
  if (each.op == Op::Atomic) {
    addRetries(id, counts);
    const double passes =
        isSummedInWarp(each) ? counts.requests : counts.collisions;
    f.atomicRequests += counts.requests;
    f.atomicSectors += counts.sectors + passes - counts.lines;
    addContention(each.type.kind == Type::Float, counts, path, passes);
    return;
  }
  f.globalLines += counts.lines;
  f.globalWavefronts += counts.wavefronts;
  if (each.op == Op::Store) {
    const double lines = counts.lines * ratio(path.l2Sectors, counts.sectors);
    f.globalStoreRequests += counts.requests;
    f.globalStoreSectors += counts.sectors;
    f.storeLines += lines;
    f.partialStoreSectors +=
        std::min(path.l2Sectors,
                 2 * std::max(0.0, path.l2Sectors - bytes / kSectorBytes));
    f.l2WriteSectors += path.l2Sectors;
    addContention(false, counts, path, lines);
    storedBytes += std::min(bytes, counts.sectors * kSectorBytes);
    return;
  }
  f.l1MissSectors += path.l1Misses;
  f.l2ReadSectors += path.l2Sectors;
  f.l2ReadLines += path.l1Misses * ratio(counts.lines, counts.sectors);
  if (each.op == Op::Texture) {
    f.textureRequests += counts.requests;
    return;
  }
  f.globalLoadRequests += counts.requests;
  f.globalLoadSectors += counts.sectors;
  loadedBytes += std::min(bytes, counts.sectors * kSectorBytes);
}

void Extractor::addConstantAccess(const Instruction &each,
                                  const AccessCounts &counts) {
  constexpr double kCacheBytes = 2048, kConstantLineBytes = 64;
  const double bytes =
      execution.typical.onChip[counts.region].sectors() * kSectorBytes;
  const bool computed = !isPreset(plan.data.code[each.operands[0]]);
  f.constantPasses += computed ? counts.wavefronts : 0;
  if (bytes > kCacheBytes)
    f.constantMisses += counts.wavefronts * each.size / kConstantLineBytes *
                        (1 - kCacheBytes / bytes);
}

void Extractor::addAccess(std::size_t access) {
  const ValueId id = plan.steps.accesses[access];
  const Instruction &each = plan.data.code[id];
  const AccessCounts &counts = execution.accesses[access];
  const BlockCost &cost = costs.blocks[plan.data.flow.blockOf[id]];
  if (counts.space == Space::Global) {
    addGlobalAccess(id, counts, traffic.accesses[access]);
  } else if (counts.space == Space::Shared) {
    addSharedAccess(id, counts, cost);
  } else if (counts.space == Space::Local) {
    f.localLines += cost.localShare * counts.lines;
    if (each.op != Op::Load)
      f.storeLines += cost.localShare * counts.lines;
    (each.op == Op::Load ? localLoadSectors : f.localStoreSectors) +=
        cost.localShare * counts.sectors;
  } else if (counts.space == Space::Constant) {
    addConstantAccess(each, counts);
  }
}

void Extractor::addTraffic() {
  for (const auto &[region, load] : queued[0])
    f.contendedAtomics = std::max(f.contendedAtomics, load);
  for (const auto &[region, load] : queued[1])
    f.contendedFloatAtomics = std::max(f.contendedFloatAtomics, load);
  double constantBytes = 0, usedStackBytes = spilledBytes;
  for (std::size_t region = 0; region < execution.regions.size(); ++region)
    (execution.regions[region].space == Space::Local ? usedStackBytes
                                                     : constantBytes) +=
        execution.typical.onChip[region].sectors() * kSectorBytes;
  const double stacks =
      std::min(f.stackBytes, usedStackBytes) * f.residentWarps * kWarpSize;
  f.localMissSectors =
      localLoadSectors * (1 - std::min(1.0, ratio(occupancy.l1Bytes, stacks)));
  f.l1MissSectors += f.localMissSectors;
  f.l2ReadSectors += f.localMissSectors;
  f.l2WriteSectors += f.localStoreSectors;

  f.footprintBytes = traffic.footprint * kSectorBytes;
  f.l2RoomBytes = traffic.room * kSectorBytes;
  f.readFootprintBytes = traffic.read[ByPair] * kSectorBytes;
  f.writeFootprintBytes = traffic.written[BySector] * kSectorBytes;
  f.sharedFootprintBytes = traffic.sharedFootprint * kSectorBytes;
  f.partlyWrittenBytes = traffic.partlyWritten * kSectorBytes;
  f.waveFootprintBytes = traffic.waveFootprint * kSectorBytes;
  f.blockFootprintBytes = traffic.blockFootprint * kSectorBytes;
  const double spilled =
      evictionChance(stacks * device.multiprocessors, device.l2UsableBytes) *
      kSectorBytes;
  f.dramRereadBytes = traffic.readAgain[ByPair] * kSectorBytes;
  f.dramRewriteBytes = traffic.writtenAgain[BySector] * kSectorBytes;
  f.localDramBytes = spilled * (f.localMissSectors + f.localStoreSectors);
  const auto gap = [](const ByGranule &amount, Granule moved) {
    return (amount[ByLine] - amount[moved]) * kSectorBytes;
  };
  f.readGapBytes = gap(traffic.read, ByPair);
  f.writeGapBytes = gap(traffic.written, BySector);
  f.rereadGapBytes = gap(traffic.readAgain, ByPair);
  f.rewriteGapBytes = gap(traffic.writtenAgain, BySector);
  const double moved = f.readFootprintBytes + f.writeFootprintBytes;
  const double retained =
      std::min(1.0, ratio(device.l2UsableBytes, f.l2RoomBytes));
  const double fetched = kLaunchBytes + kInstructionBytes * f.hotInstructions +
                         constantBytes + spilled * f.localMissSectors;
  f.dramReadBytes = fetched + f.readFootprintBytes + f.dramRereadBytes +
                    f.partlyWrittenBytes * (1 - retained);
  f.dramWriteBytes = f.writeFootprintBytes * (1 - retained) +
                     f.dramRewriteBytes + spilled * f.localStoreSectors;

  f.loadCoalescing = f.globalLoadSectors > 0
                         ? loadedBytes / kSectorBytes / f.globalLoadSectors
                         : 1;
  f.storeCoalescing = f.globalStoreSectors > 0
                          ? storedBytes / kSectorBytes / f.globalStoreSectors
                          : 1;
  f.linesPerRequest =
      ratio(f.globalLines, f.globalLoadRequests + f.globalStoreRequests);
  f.l1HitShare = std::max(
      0.0, ratio(f.globalLoadSectors - f.l1MissSectors, f.globalLoadSectors));
  f.l2HitShare =
      std::max(0.0, ratio(f.l2ReadSectors - f.dramReadBytes / kSectorBytes,
                          f.l2ReadSectors));
  f.l2Pressure = f.l2RoomBytes / device.l2UsableBytes;
  f.l1Pressure =
      (f.blockFootprintBytes * f.residentBlocks + stacks) / occupancy.l1Bytes;
  f.lineUse =
      traffic.blockRoom > 0 ? traffic.blockFootprint / traffic.blockRoom : 1;
  f.sectorsPerWarp = (f.l1MissSectors + f.l2WriteSectors) / warps();
  f.reusedShare = ratio(f.sharedFootprintBytes, f.footprintBytes);
  f.partialStoreShare = ratio(f.partialStoreSectors, f.l2WriteSectors);
  f.writeShare = ratio(f.writeFootprintBytes, moved);
}

} // namespace gpufeat
