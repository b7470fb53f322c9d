// local-memory: spilled registers, or an array of a thread's own with a
// computed index, live in memory behind L1.
#include "models/analyses/advice/Checks.h"

namespace gpufeat {
namespace {

using enum MachineKind;

constexpr unsigned kMostRegisters = 255;

/// What was in memory takes registers, as far as a block can have them.
void moveToRegisters(const Inspection &at, WhatIf &whatIf) {
  const auto arrays = at.accessesTo(Space::Local);
  whatIf.rewrite([&](Function &code) {
    for (const Inspection::Access &access : arrays)
      code[access.id].op = Op::Copy;
  });
  for (const Inspection::Access &access : arrays)
    whatIf.scaleAccess(access.number, 0);
  for (BlockCost &cost : whatIf.costs.blocks) {
    cost.spillLoadWords = cost.spillStoreWords = 0;
    for (Mix *mix : {&cost.mix, &cost.rolledMix})
      (*mix)[LocalLoad] = (*mix)[LocalStore] = 0;
  }
  const Occupancy &own = at.evidence.occupancy;
  whatIf.setResources(
      std::min(kMostRegisters, own.registers + own.stackBytes / 4),
      static_cast<std::uint64_t>(at.features.sharedBytes));
}

/// The accesses stay, but none goes further than the multiprocessor.
void moveToSharedMemory(const Inspection &at, WhatIf &whatIf) {
  for (const Inspection::Access &access : at.accessesTo(Space::Local)) {
    AccessCounts &counts = whatIf.execution.accesses[access.number];
    counts.space = Space::Shared;
    counts.wavefronts = counts.requests * leastPasses(access.instruction);
  }
  for (BlockCost &cost : whatIf.costs.blocks)
    cost.spillLoadWords = cost.spillStoreWords = 0;
}

} // namespace

Finding findLocalMemory(const Inspection &at) {
  // A larger array would not fit the registers.
  constexpr unsigned kLargestKeptBytes = 256;
  if (at.features.localLines == 0 || at.features.stackBytes == 0)
    return std::nullopt;
  const Dataflow &data = at.plan.data;
  Blame blame(at);
  double arrayLines = 0;
  for (const Inspection::Access &access : at.accessesTo(Space::Local)) {
    const double lines =
        access.counts.lines *
        at.plan.costs.blocks[data.flow.blockOf[access.id]].localShare;
    blame.add(access.id, lines);
    arrayLines += lines;
  }
  const Occupancy &own = at.evidence.occupancy;
  const bool fits = own.stackBytes <= kLargestKeptBytes;
  std::uint64_t arrayBytes = 0;
  for (const Variable &variable : at.kernel.program->variables)
    arrayBytes += variable.space == Space::Local ? variable.bytes : 0;
  // The frame holds the arrays, what their alignment takes, and the spills.
  constexpr std::uint64_t kFrameAlignment = 8;
  arrayBytes =
      (arrayBytes + kFrameAlignment - 1) / kFrameAlignment * kFrameAlignment;
  const bool spills =
      own.stackBytes > arrayBytes && 2 * arrayLines < at.features.localLines;
  if (!spills && blame.empty())
    return std::nullopt;

  WhatIf whatIf(at);
  (fits || spills ? moveToRegisters : moveToSharedMemory)(at, whatIf);
  if (!spills)
    return blame.advise(
        fmt::format("an array of each thread's own lives in local memory ({} "
                    "bytes a thread)",
                    own.stackBytes),
        fits ? "index it only with constants, by unrolling its loops, or move "
               "it to shared memory"
             : "shrink it, or divide it among a block's threads in shared "
               "memory",
        whatIf.speedUp());
  return Advice{
      .location = at.kernel.location,
      .fault =
          fmt::format("with {} registers a thread, {} bytes are spilled to "
                      "local memory",
                      own.registers, own.stackBytes - arrayBytes),
      .remedy =
          own.registers < kMostRegisters
              ? "allow more in __launch_bounds__ or -maxrregcount, or "
                "keep fewer values live"
              : "keep fewer values live: unroll less, or split the kernel",
      .speedUp = whatIf.speedUp()};
}

} // namespace gpufeat
