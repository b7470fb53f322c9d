// uncoalesced-access: a warp's threads reach global memory far apart, so it
// moves sectors that it hardly uses.
#include "models/analyses/advice/Checks.h"

namespace gpufeat {
namespace {

using Access = Inspection::Access;

/// Short rows that merely begin inside a sector stay below this.
constexpr double kLeastWaste = 1.9;
/// A warp moves this many with one instruction on 16 bytes a thread.
constexpr double kWidestVectorSectors = 16;
constexpr double kSectorsInLine = double{kLineBytes} / kSectorBytes;

double usedSectors(const Access &access) {
  return access.counts.lanes * access.instruction.size / kSectorBytes;
}

double neededSectors(const Access &access) {
  return std::max(access.counts.requests, usedSectors(access));
}

/// By basic block: how many of its global accesses the machine code makes into
/// one, as it does with the parts of a vector.
std::vector<double> findMerging(const Inspection &at) {
  const Dataflow &data = at.plan.data;
  std::vector<double> merging(data.flow.blocks.size());
  for (const Access &access : at.accessesTo(Space::Global))
    merging[data.flow.blockOf[access.id]] +=
        access.instruction.op <= Op::Store ? 1 : 0;
  for (BlockId block = 0; block < merging.size(); ++block) {
    const Mix &mix = at.plan.costs.blocks[block].mix;
    const double real =
        mix[MachineKind::GlobalLoad] + mix[MachineKind::GlobalStore];
    merging[block] =
        real > 0 ? std::max(1.0, std::round(merging[block] / real)) : 1;
  }
  return merging;
}

/// The loads of one buffer, or its stores. Which of them pays for a sector that
/// several use is chance, so their traffic is pooled and dealt out again.
void pack(const std::vector<Access> &group, WhatIf &whatIf) {
  double needed = 0, sectors = 0, first = 0, again = 0, fetched = 0,
         refetched = 0, joined = 0;
  for (const Access &access : group) {
    needed += neededSectors(access);
    sectors += access.counts.sectors;
    first += access.path.first[BySector];
    again += access.path.again[BySector];
    fetched += access.path.l1Misses;
    refetched += access.path.refetched;
    joined += access.path.l2Sectors;
  }
  const double packing = needed / sectors;
  const double misses = std::min(needed, fetched - refetched * (1 - packing));
  for (const Access &access : group) {
    AccessCounts &counts = whatIf.execution.accesses[access.number];
    Traffic::Access &path = whatIf.traffic.accesses[access.number];
    counts.sectors = neededSectors(access);
    counts.lines = std::max(counts.requests, counts.sectors / kSectorsInLine);
    counts.wavefronts = std::min(counts.wavefronts, counts.lines);
    const double part = counts.sectors / needed;
    const double once = part * std::min(first, needed),
                 more = part * again * packing;
    whatIf.setDramTraffic(access.number, {once, once, once},
                          {more, more, more});
    if (access.instruction.op == Op::Store) {
      path.l2Sectors = std::min(path.l2Sectors, counts.sectors);
      continue;
    }
    path.l1Misses = part * misses;
    path.l2Sectors = fetched > 0 ? path.l1Misses * joined / fetched : 0;
    // A load that found its sector left by another now fetches its own.
    path.pastL1 =
        std::max(path.pastL1 * (fetched > 0 ? 1 - refetched / fetched : 1),
                 misses / needed);
    path.leading = std::max(path.leading, misses / needed);
    path.firstFromDram = std::max(path.firstFromDram, once / counts.sectors);
    path.againFromDram *= packing;
  }
}

/// The room in the caches, and the gaps in lines, shrink with the traffic.
void shrinkFootprints(const Traffic &before, Traffic &after) {
  const auto moved = [](const Traffic &of, Granule granule) {
    return of.read[granule] + of.written[granule];
  };
  const auto gaps = [&](const Traffic &of) {
    return moved(of, ByLine) - moved(of, BySector);
  };
  if (!(moved(before, BySector) > 0))
    return;
  after.footprint *= moved(after, BySector) / moved(before, BySector);
  after.room = std::max(after.footprint, after.room * moved(after, ByLine) /
                                             moved(before, ByLine));
  if (gaps(before) > 0)
    after.blockRoom =
        std::lerp(after.blockFootprint, after.blockRoom,
                  std::clamp(gaps(after) / gaps(before), 0.0, 1.0));
  after.partlyWritten =
      std::max(0.0, after.partlyWritten - 2 * (before.written[BySector] -
                                               after.written[BySector]));
}

/// Threads that fetch a tile along its rows also put it away without conflicts.
void straightenStaging(const Inspection &at, ValueId value, WhatIf &whatIf,
                       unsigned hops = 3) {
  const Dataflow &data = at.plan.data;
  for (const ValueId user : data.users[value]) {
    if (user >= data.code.size())
      continue;
    const Instruction &each = data.code[user];
    if (each.op == Op::Store && data.spaceOf(user) == Space::Shared) {
      AccessCounts &counts =
          whatIf.execution.accesses[at.plan.steps.accessNumbers[user]];
      counts.wavefronts =
          std::min(counts.wavefronts, counts.requests * leastPasses(each));
    } else if (hops > 0 && (each.op == Op::Phi || each.op == Op::Select ||
                            each.op == Op::Part)) {
      straightenStaging(at, user, whatIf, hops - 1);
    }
  }
}

std::string remedyFor(const Inspection &at, const Access &access) {
  const AccessCounts &counts = access.counts;

  if (at.plan.dependence.taint[access.instruction.operands[0]] != 0)
    return "order the data so that neighbouring threads reach neighbouring "
           "elements, or give each row a warp";
  // Each row of a narrow block is contiguous, but begins inside a sector.
  constexpr double kSectorsAtEnds = 1.25;
  const auto width = static_cast<double>(at.launch.block.x);
  if (width < kWarpSize && counts.lines < width * counts.requests &&
      counts.sectors <=
          neededSectors(access) + counts.lanes / width * kSectorsAtEnds)
    return "widen the block in x, so that a warp takes one long row";
  if (counts.sectors >= kLeastWaste * counts.lines)
    return counts.sectors <= kWidestVectorSectors * counts.requests
               ? "move each thread's neighbouring values as one aligned "
                 "vector, "
                 "or keep each field of a struct in an array of its own"
               : "let neighbouring threads take neighbouring elements, or keep "
                 "each field of a struct in an array of its own";
  return "let threadIdx.x run along the contiguous index, or pass the data "
         "through a tile in shared memory";
}

} // namespace

Finding findUncoalescedAccess(const Inspection &at) {
  const SourceSet random = guessedSources(at, /*withRows=*/false);
  std::map<std::pair<std::uint32_t, Op>, std::vector<Access>> groups;
  const std::vector<double> merging = findMerging(at);
  Blame blame(at);
  for (const Access &access : at.accessesTo(Space::Global)) {
    const Instruction &each = access.instruction;
    if ((each.op != Op::Load && each.op != Op::Store) ||
        access.counts.sectors <
            kLeastWaste * neededSectors(access) *
                merging[at.plan.data.flow.blockOf[access.id]] ||
        (at.plan.dependence.taint[each.operands[0]] & random) != 0)
      continue;
    groups[{access.counts.region, each.op}].push_back(access);
    // A store's sectors all go on to L2, where most loads' stop at L1.
    blame.add(access.id, (access.counts.sectors - neededSectors(access)) *
                             (each.op == Op::Store ? 2 : 1));
  }
  if (blame.empty())
    return std::nullopt;
  WhatIf whatIf(at);
  const Access *worst = nullptr;
  const ValueId worstId = blame.worst();
  for (const auto &[key, group] : groups) {
    pack(group, whatIf);
    for (const Access &access : group) {
      straightenStaging(at, access.id, whatIf);
      worst = access.id == worstId ? &access : worst;
    }
  }
  shrinkFootprints(at.evidence.traffic, whatIf.traffic);
  return blame.advise(
      fmt::format("a warp's {} {} touches {:.0f} sectors where {:.0f} would do",
                  worst->instruction.op == Op::Store ? "store to" : "load from",
                  quoteTarget(at, worst->id, "global memory"),
                  worst->counts.sectors / worst->counts.requests,
                  neededSectors(*worst) / worst->counts.requests),
      remedyFor(at, *worst), whatIf.speedUp());
}

} // namespace gpufeat
