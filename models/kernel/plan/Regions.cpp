#include "models/kernel/plan/Regions.h"

#include "models/kernel/plan/Pipeline.h"

#include <algorithm>
#include <cmath>

namespace gpufeat {
namespace {

using enum MachineKind;
using Members = std::vector<std::uint32_t>;

/// Follows the stalls and scoreboards that ptxas wrote into the code.
double timeOnePass(const MachineCode &code, const Members &members, bool isLoop,
                   double loadCycles, std::vector<float> *parts = nullptr) {
  std::array<double, MachineInstruction::kNoScoreboard + 1> signalled{};
  std::array<double, kMachineKinds> pipeFree{};
  double clock = 0, start = 0, unsignalledLoad = 0;
  for (int pass = isLoop ? 2 : 1; pass > 0; --pass) {
    start = clock;
    for (const std::uint32_t index : members) {
      const MachineInstruction &each = code[index];
      const double before = clock;
      for (unsigned board = 0; each.waitMask >> board != 0; ++board)
        if ((each.waitMask >> board & 1) != 0)
          clock = std::max(clock, signalled[board]);
      double &free = pipeFree[static_cast<int>(each.kind)];
      clock = std::max(clock, free);
      free = clock + pipeline::intervalCycles(each.kind);
      const bool distant = each.kind == GlobalLoad || each.kind == Texture ||
                           (each.kind == Atomic && each.words != 0);
      double done =
          clock + (distant ? loadCycles : pipeline::latencyCycles(each.kind));
      // An asynchronous copy is signalled by the instruction that commits it.
      if (each.scoreboard == MachineInstruction::kNoScoreboard &&
          each.kind == GlobalLoad)
        unsignalledLoad = done;
      else if (each.kind == Other &&
               each.scoreboard != MachineInstruction::kNoScoreboard)
        done = std::max(done, unsignalledLoad);
      signalled[each.scoreboard] = std::max(signalled[each.scoreboard], done);
      clock += std::max<int>(1, each.stallCycles);
      if (each.kind == Barrier)
        clock += pipeline::kBarrierCycles - each.stallCycles;
      else if (each.kind == Branch)
        clock += std::max(0.F, pipeline::kBranchCycles - each.stallCycles);
      if (parts && pass == 1)
        parts->push_back(static_cast<float>(clock - before));
    }
  }
  return clock - start;
}

/// The longer a warp takes between two stores, the likelier that another warp's
/// comes between them.
double findAdjacentStores(const MachineCode &code, const Members &members) {
  constexpr double kHalvingInstructions = 3;
  double sum = 0, pairs = 0, between = -1;
  for (const std::uint32_t index : members) {
    if (code[index].kind != GlobalStore) {
      between += between < 0 ? 0 : 1;
      continue;
    }
    if (between >= 0) {
      sum += std::exp2(-between / kHalvingInstructions);
      ++pairs;
    }
    between = 0;
  }
  return pairs > 0 ? sum / pairs : 0;
}

/// Where a forward branch passes over a short stretch that only calls a slow
/// path, the stretch is not part of the usual run. Where the branch is known to
/// be the program's own, the program says how often it is taken.
std::vector<bool> findSlowPaths(const Program &program) {
  const MachineCode &code = program.machineCode;
  const auto isProgramsOwn = [&](std::uint32_t index) {
    if (program.machineOrigins.empty())
      return false;
    const auto [function, id] = program.machineOrigins[index];
    return function != ProgramPlace::kNowhere &&
           isTerminator(program.functions[function][id].op);
  };
  constexpr std::uint32_t kLongestDetour = 12;
  std::vector<bool> slow(code.size());
  for (std::uint32_t index = 0; index < code.size(); ++index) {
    const MachineInstruction &branch = code[index];
    if (branch.kind != Branch || !branch.predicated || branch.target <= index ||
        branch.target > index + kLongestDetour || isProgramsOwn(index))
      continue;
    const auto first = code.begin() + index + 1,
               end = code.begin() + branch.target;
    if (std::ranges::count(first, end, Call, &MachineInstruction::kind) == 1)
      std::fill(slow.begin() + index + 1, slow.begin() + branch.target, true);
  }
  return slow;
}

} // namespace

std::vector<Region> findRegions(const Program &program) {
  const MachineCode &code = program.machineCode;
  const std::uint32_t size = code.size();
  // By first instruction: a loop's last, and whether a function starts there.
  std::vector<std::uint32_t> loopEnds(size, kNone);
  std::vector<bool> entries(size);
  std::uint32_t firstDetour = size;
  for (std::uint32_t index = 0; index < size; ++index) {
    const MachineInstruction &each = code[index];
    if (each.kind == Call && each.target != index + 1)
      entries[each.target] = true;
    if (each.kind == Branch && each.divergent)
      firstDetour = std::min(firstDetour, std::max(index + 1, each.target));
    if (entries[index] && index > firstDetour)
      firstDetour = size;
    if (each.kind == Branch && each.target <= index && index < firstDetour)
      loopEnds[each.target] = index;
    // Code for diverged warps stands at the end, and jumps back.
    if (index == firstDetour)
      entries[index] = true;
  }

  const std::vector<bool> slow = findSlowPaths(program);
  std::vector<Region> regions;
  std::vector<std::pair<std::uint32_t, std::uint32_t>> open;
  for (std::uint32_t index = 0; index < size; ++index) {
    const auto begin = [&](std::uint32_t last, bool isLoop) {
      regions.push_back({.isLoop = isLoop,
                         .parent = isLoop ? open.back().first : kNone,
                         .last = last});
      open.emplace_back(regions.size() - 1, last);
    };
    if (index == 0 || entries[index]) {
      open.clear();
      begin(size, false);
    }
    while (index > open.back().second)
      open.pop_back();
    if (loopEnds[index] != kNone) {
      regions[open.back().first].innermost = false;
      begin(loopEnds[index], true);
    }
    if (!slow[index])
      regions[open.back().first].members.push_back(index);
  }

  for (Region &region : regions) {
    for (const std::uint32_t index : region.members) {
      // An instruction on a pair of floats holds the pipe as long as two do.
      region.mix[code[index].kind] +=
          code[index].kind == Fp32 ? std::max<int>(1, code[index].words) : 1;
      region.words[code[index].kind] +=
          code[index].kind == Atomic ? 1 : std::max<int>(1, code[index].words);
    }
    region.adjacentStores = findAdjacentStores(code, region.members);
    using namespace pipeline;
    region.cycles = timeOnePass(code, region.members, region.isLoop, kHitCycles,
                                &region.memberCycles);
    region.rounds =
        (timeOnePass(code, region.members, region.isLoop, kMissCycles) -
         region.cycles) /
        (kMissCycles - kHitCycles);
  }
  return regions;
}

} // namespace gpufeat
