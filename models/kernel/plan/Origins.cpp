// Matches machine code to the program by ptxas's line table, which says of each
// machine instruction which instruction of the program it was made from.
//
// A machine loop is the program's loop that its backward branch came from. How
// often ptxas copied a part into a region shows in the part's *anchors*: the
// instructions, such as a load or a multiply-add, that always become exactly
// one machine instruction. So four machine loads from each of a loop's loads
// mean that it was unrolled four times.
//
// Each basic block of the machine code then runs as often as one block of the
// program, its *host*. Arithmetic may have been moved in from elsewhere, and a
// short `if` predicated; but a branch or an unpredicated access stands where
// the program has it, and so names the host.
#include "models/kernel/plan/Matching.h"

#include "models/base/Quantile.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <set>

namespace gpufeat {
namespace {

class OriginMatcher {
public:
  OriginMatcher(const Dataflow &data, const Program &program,
                const std::vector<Selected> &selected,
                const std::vector<Part> &parts, std::vector<Region> regions)
      : data(data), program(program), selected(selected), parts(parts),
        regions(std::move(regions)), partOfBlock(data.flow.blocks.size()),
        partOfRegion(this->regions.size(), kNone),
        isTarget(program.machineCode.size()) {
    for (std::uint32_t part = 0; part < parts.size(); ++part)
      for (const BlockId block : parts[part].blocks)
        partOfBlock[block] = part;
    for (const MachineInstruction &each : program.machineCode)
      if (each.kind == MachineKind::Branch)
        isTarget[each.target] = true;
  }

  void run(Costs &costs) {
    assignRegions();
    // Of a loop's versions, the most unrolled is the one that most iterations
    // take; the others finish what it leaves.
    std::vector<Match> matches(parts.size());
    std::vector<Copies> copiesInMatch(parts.size());
    for (std::size_t number = 0; number < regions.size(); ++number) {
      const std::uint32_t part = partOfRegion[number];
      if (part == kNone)
        continue;
      Copies copies = countCopies(regions[number], part);
      const double unroll = parts[part].mayUnroll ? copies[part] : 1;
      if (!matches[part].real || unroll > matches[part].unroll) {
        matches[part] = {&regions[number], parts[part].estimate, unroll};
        copies.erase(part);
        copiesInMatch[part] = std::move(copies);
      }
    }
    for (std::uint32_t part = 0; part < parts.size(); ++part) {
      Match &match = matches[part];
      if (!match.real || parts[part].estimate.mix.total() == 0)
        continue;
      for (const auto &[inner, copies] : copiesInMatch[part])
        match.estimate.add(parts[inner].estimate, copies / match.unroll);
      correctCosts(parts[part], match, costs);
      // A loop that ptxas unrolled whole has no region of its own.
      for (const auto &[inner, copies] : copiesInMatch[part])
        if (!matches[inner].real &&
            !costs.blocks[parts[inner].blocks[0]].matched)
          correctCosts(parts[inner], match, costs);
    }
    for (std::uint32_t part = 0; part < parts.size(); ++part)
      if (matches[part].real) {
        std::erase_if(copiesInMatch[part], [&](const auto &entry) {
          return matches[entry.first].real || entry.second == 0;
        });
        countExactly(part, matches[part], copiesInMatch[part], costs);
      }
  }

private:
  using Copies = std::map<std::uint32_t, double>; ///< By part.

  ValueId originOf(std::uint32_t machine) const {
    const auto [function, instruction] = program.machineOrigins[machine];
    return function == ProgramPlace::kNowhere
               ? kNone
               : data.flow.blocks[data.entries[function]].begin + instruction;
  }

  std::uint32_t partOf(ValueId id) const {
    return partOfBlock[data.flow.blockOf[id]];
  }

  bool isLoop(std::uint32_t part) const {
    return part < data.flow.loops.size();
  }

  /// Whether `inner` is a loop somewhere inside `outer`.
  bool liesIn(std::uint32_t inner, std::uint32_t outer) const {
    return isLoop(inner) && inner != outer &&
           (!isLoop(outer) ||
            data.flow.loops[outer].contains(data.flow.loops[inner].header));
  }

  /// Inner loops first: where an inner loop's exit is also the outer one's way
  /// back, both branches have the same origin.
  void assignRegions() {
    std::vector<std::vector<std::uint32_t>> taken(regions.size());
    for (std::size_t number = regions.size(); number-- > 0;) {
      Region &region = regions[number];
      if (!region.isLoop) {
        partOfRegion[number] = functionOf(number);
        continue;
      }
      const ValueId branch = originOf(region.last);
      std::uint32_t loop =
          branch != kNone && isTerminator(data.code[branch].op)
              ? data.flow.blocks[data.flow.blockOf[branch]].loop
              : kNone;
      while (loop != kNone && std::ranges::count(taken[number], loop) != 0)
        loop = data.flow.loops[loop].parent;
      partOfRegion[number] = loop;
      std::vector<std::uint32_t> &above = taken[region.parent];
      above.insert(above.end(), taken[number].begin(), taken[number].end());
      above.push_back(loop);
      // A loop of ptxas's own, as for an atomic, is one instruction's cost.
      if (Region &parent = regions[region.parent]; loop == kNone) {
        parent.add(region, 1);
        const auto at = std::ranges::lower_bound(parent.members, region.last) -
                        parent.members.begin();
        parent.members.insert(parent.members.begin() + at,
                              region.members.begin(), region.members.end());
        parent.memberCycles.insert(parent.memberCycles.begin() + at,
                                   region.memberCycles.begin(),
                                   region.memberCycles.end());
      }
    }
  }

  std::uint32_t functionOf(std::size_t region) const {
    const std::uint32_t loops = data.flow.loops.size();
    if (region == 0)
      return loops;
    for (const std::uint32_t member : regions[region].members)
      if (const std::uint32_t function =
              program.machineOrigins[member].function;
          function != ProgramPlace::kNowhere)
        return function == 0 ? kNone : loops + function;
    return kNone;
  }

  bool isAnchor(ValueId id, MachineKind made) const {
    using enum MachineKind;
    const auto &shares = selected[id].shares;
    return shares[0].kind == made && shares[0].count == 1 &&
           shares[1].count == 0 && data.code[id].op != Op::Work &&
           (made == Fp32 || made == Fp64 || made == Special ||
            (made >= GlobalLoad && made <= Barrier && made != SharedLoad &&
             made != LocalLoad && made != LocalStore));
  }

  /// Of `own` and of the loops inside it.
  Copies countCopies(const Region &region, std::uint32_t own) const {
    std::map<ValueId, std::array<double, 2>> made; // Anchors, and all.
    for (const std::uint32_t member : region.members)
      if (const ValueId id = originOf(member); id != kNone) {
        made[id][0] += isAnchor(id, program.machineCode[member].kind) ? 1 : 0;
        made[id][1] += 1;
      }
    std::map<std::uint32_t, std::array<std::vector<double>, 2>> counts;
    for (const auto &[id, count] : made) {
      if (count[0] > 0)
        counts[partOf(id)][0].push_back(count[0]);
      double expected = 0;
      for (const Selected::Share &share : selected[id].shares)
        expected += share.count;
      if (!isTerminator(data.code[id].op))
        counts[partOf(id)][1].push_back(count[1] / std::max(expected, 1.0));
    }
    Copies copies{{own, 1}};
    for (auto &[part, found] : counts) {
      auto &[anchors, all] = found;
      if (part != own && !liesIn(part, own))
        continue;
      // Without anchors, the counter's own instructions stay single, and a few
      // of an inner loop's are only what was hoisted out of it.
      if (!anchors.empty())
        copies[part] = std::round(quantile(anchors, 0.5));
      else if (!all.empty() && (part == own || !hasAnchors(part)))
        copies[part] =
            std::max(part == own ? 1.0 : 0.0, std::floor(quantile(all, 0.6)));
    }
    return copies;
  }

  /// Where each basic block of a region begins among its members, then the end.
  std::vector<std::size_t> basicBlocksOf(const Region &region) const {
    std::vector<std::size_t> starts;
    for (std::size_t at = 0; at < region.members.size(); ++at) {
      const std::uint32_t last = region.members[at == 0 ? 0 : at - 1];
      const MachineKind before = program.machineCode[last].kind;
      if (at == 0 || isTarget[region.members[at]] ||
          region.members[at] != last + 1 || before == MachineKind::Branch ||
          before == MachineKind::Exit)
        starts.push_back(at);
    }
    starts.push_back(region.members.size());
    return starts;
  }

  /// kNone where it has only copies of inner loops, or code of no origin.
  BlockId hostOf(std::span<const std::uint32_t> members,
                 std::uint32_t part) const {
    constexpr double kInPlace = 1000, kPredicated = 0.1;
    std::map<BlockId, double> votes;
    for (const std::uint32_t member : members) {
      const ValueId id = originOf(member);
      if (id == kNone || partOf(id) != part)
        continue;
      const MachineInstruction &each = program.machineCode[member];
      const bool branches = (each.kind == MachineKind::Branch ||
                             each.kind == MachineKind::Exit) &&
                            data.code[id].op == Op::Branch;
      const bool accesses =
          !each.predicated && each.kind >= MachineKind::GlobalLoad &&
          each.kind <= MachineKind::Barrier && data.code[id].op >= Op::Shuffle;
      votes[data.flow.blockOf[id]] += branches || accesses ? kInPlace
                                      : each.predicated    ? kPredicated
                                                           : 1;
    }
    return votes.empty()
               ? kNone
               : std::ranges::max_element(votes, {}, [](const auto &vote) {
                   return vote.second;
                 })->first;
  }

  /// A subroutine of ptxas's, as for a 64-bit division. Null for any other
  /// call.
  const Region *subroutineOf(std::uint32_t machine) const {
    const MachineInstruction &each = program.machineCode[machine];
    if (each.kind != MachineKind::Call || originOf(each.target) != kNone)
      return nullptr;
    const auto found = std::ranges::find_if(regions, [&](const Region &region) {
      return !region.members.empty() && region.members[0] == each.target;
    });
    return found == regions.end() ? nullptr : &*found;
  }

  /// Replaces the mix and the cycles of a part's blocks by those of its machine
  /// code. `unrolled` are the loops that lie in it whole.
  void countExactly(std::uint32_t part, const Match &match,
                    const Copies &unrolled, Costs &costs) const {
    const Region &region = *match.real;
    const auto clear = [&](std::uint32_t which) {
      for (const BlockId block : parts[which].blocks) {
        BlockCost &cost = costs.blocks[block];
        cost.mix = {};
        cost.cycles = 0;
        cost.issuedWith = kNone;
      }
    };
    clear(part);
    for (const auto &[inner, copies] : unrolled)
      clear(inner);
    std::map<BlockId, std::map<BlockId, Mix>> byOriginAndHost;
    const std::vector<std::size_t> starts = basicBlocksOf(region);
    BlockId host = parts[part].blocks[0];
    for (std::size_t number = 0; number + 1 < starts.size(); ++number) {
      const auto members =
          std::span(region.members)
              .subspan(starts[number], starts[number + 1] - starts[number]);
      // What is left over from unrolling a loop counts with that loop.
      std::set<std::uint32_t> leftOver;
      for (const std::uint32_t member : members)
        if (const ValueId id = originOf(member);
            id != kNone && liesIn(partOf(id), part) &&
            !unrolled.contains(partOf(id)) &&
            (isAnchor(id, program.machineCode[member].kind) ||
             isAccess(data.code[id].op) ||
             (isTerminator(data.code[id].op) &&
              hostOf(members, part) == kNone)))
          leftOver.insert(partOf(id));
      const BlockId own = hostOf(members, part);
      host = own == kNone ? host : own;
      for (std::size_t at = 0; at < members.size(); ++at) {
        const ValueId id = originOf(members[at]);
        const std::uint32_t from = id == kNone ? kNone : partOf(id);
        if (leftOver.contains(from))
          continue;
        const MachineInstruction &each = program.machineCode[members[at]];
        Mix mix;
        mix[each.kind] =
            each.kind == MachineKind::Fp32 ? std::max<int>(1, each.words) : 1;
        double cycles = region.memberCycles[starts[number] + at];
        if (const Region *subroutine = subroutineOf(members[at])) {
          mix.add(subroutine->mix);
          cycles += subroutine->cycles;
        }
        if (const auto inner = unrolled.find(from); inner != unrolled.end()) {
          BlockCost &cost = costs.blocks[data.flow.blockOf[id]];
          cost.mix.add(mix, 1 / inner->second);
          cost.cycles += cycles / inner->second;
          continue;
        }
        costs.blocks[host].cycles += cycles / match.unroll;
        byOriginAndHost[from == part ? data.flow.blockOf[id] : host][host].add(
            mix, 1 / match.unroll);
      }
    }
    // A block that lies all in another's code keeps its own instructions.
    for (const auto &[origin, byHost] : byOriginAndHost) {
      const bool isGuest = byHost.size() == 1 && !byHost.contains(origin) &&
                           costs.blocks[origin].cycles == 0;
      if (isGuest)
        costs.blocks[origin].issuedWith = byHost.begin()->first;
      for (const auto &[place, mix] : byHost)
        costs.blocks[isGuest ? origin : place].mix.add(mix);
    }
  }

  bool hasAnchors(std::uint32_t part) const {
    for (const BlockId block : parts[part].blocks)
      for (ValueId id = data.flow.blocks[block].begin;
           id < data.flow.blocks[block].end; ++id)
        if (isAnchor(id, selected[id].shares[0].kind))
          return true;
    return false;
  }

  const Dataflow &data;
  const Program &program;
  const std::vector<Selected> &selected;
  const std::vector<Part> &parts;
  std::vector<Region> regions;
  std::vector<std::uint32_t> partOfBlock, partOfRegion;
  std::vector<bool> isTarget; ///< By machine instruction.
};

} // namespace

void matchByOrigins(const Dataflow &data, const Program &program,
                    const std::vector<Selected> &selected,
                    const std::vector<Part> &parts,
                    const std::vector<Region> &regions, Costs &costs) {
  OriginMatcher(data, program, selected, parts, regions).run(costs);
}

} // namespace gpufeat
