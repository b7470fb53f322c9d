// missing-restrict: for all the compiler knows, a store changes what a later
// load reads. So each load waits its turn, and sums are kept in memory.
#include "models/analyses/advice/Checks.h"

#include "models/kernel/plan/Pipeline.h"

#include <fmt/ranges.h>

namespace gpufeat {
namespace {

using Access = Inspection::Access;

class Finder {
public:
  explicit Finder(const Inspection &at)
      : at(at), data(at.plan.data), accesses(at.accessesTo(Space::Global)) {}

  Finding run() {
    findHeldLoads();
    if (held.empty() || writesOverlap())
      return std::nullopt;
    WhatIf whatIf(at);
    const std::vector<const Access *> hoisted = findHoisted();
    whatIf.rewrite([&](Function &code) {
      for (const Access *load : held)
        code[load->id].flags |= ReadOnly;
      for (const Access *access : hoisted)
        code[access->id].op = Op::Copy;
    });
    for (const Access *access : hoisted) {
      const BlockId header = loopOf(access->id)->header;
      whatIf.scaleAccess(
          access->number,
          std::min(
              1.0,
              at.execution
                      .warps[data.flow.blocks[header].predecessors.front()] /
                  at.execution.warps[header]));
    }
    Blame blame(at);
    Names names;
    for (const Access *load : held) {
      if (BlockCost &cost = whatIf.costs.blocks[data.flow.blockOf[load->id]];
          cost.unroll > 1)
        joinIterations(cost);
      blame.add(load->id, load->counts.requests);
      names.insert(quoteTarget(at, load->id, "the pointers"));
    }
    return blame.advise(
        fmt::format("loads from {} wait for stores that cannot change them",
                    fmt::join(names, ", ")),
        "declare the pointers __restrict__, if the arrays never overlap",
        whatIf.speedUp());
  }

private:
  const ControlFlow::Loop *loopOf(ValueId id) const {
    const std::uint32_t loop = data.flow.blocks[data.flow.blockOf[id]].loop;
    return loop == kNone ? nullptr : &data.flow.loops[loop];
  }

  /// Whether two of the pointers are seen to lead into one buffer that is
  /// written.
  bool writesOverlap() const {
    return std::ranges::any_of(accesses, [&](const Access &store) {
      const ValueId own = data.rootOf(store.id);
      return store.instruction.op != Op::Load && own != kNone &&
             std::ranges::any_of(accesses, [&](const Access &other) {
               const ValueId root = data.rootOf(other.id);
               return other.counts.region == store.counts.region &&
                      root != kNone &&
                      (data.code[root].immediate != data.code[own].immediate ||
                       data.code[root].size != data.code[own].size);
             });
    });
  }

  /// Loads of a parameter's buffer that the launch never writes, behind a store
  /// in their basic block or in their loop.
  void findHeldLoads() {
    std::set<std::uint32_t> written;
    std::map<BlockId, ValueId> firstStores;
    for (const Access &access : accesses)
      if (access.instruction.op == Op::Store ||
          access.instruction.op == Op::Atomic) {
        written.insert(access.counts.region);
        if (access.instruction.op == Op::Store)
          firstStores.try_emplace(data.flow.blockOf[access.id], access.id);
      }
    for (const Access &access : accesses) {
      const ValueId root = data.rootOf(access.id);
      const BlockId block = data.flow.blockOf[access.id];
      const auto store = firstStores.find(block);
      if (access.instruction.op == Op::Load && root != kNone &&
          data.code[root].op == Op::Argument &&
          !data.code[root].has(ReadOnly) && !access.instruction.has(ReadOnly) &&
          !access.instruction.has(BypassL1) &&
          !written.contains(access.counts.region) &&
          at.plan.costs.blocks[block].mix[MachineKind::Barrier] == 0 &&
          store != firstStores.end() &&
          (store->second < access.id || loopOf(access.id)))
        held.push_back(&access);
    }
  }

  /// Accesses to one address throughout their loop, which then leave it. A
  /// store stays where the loop reaches its buffer anywhere else.
  std::vector<const Access *> findHoisted() const {
    std::set<const ControlFlow::Loop *> loops;
    for (const Access *load : held)
      loops.insert(loopOf(load->id));
    std::map<std::pair<const ControlFlow::Loop *, std::uint32_t>, bool> moves;
    for (const Access &access : accesses)
      if (const ControlFlow::Loop *loop = loopOf(access.id))
        moves[{loop, access.counts.region}] |=
            data.inLoop(access.instruction.operands[0], *loop) ||
            access.instruction.has(BypassL1) ||
            access.instruction.op > Op::Store;
    std::vector<const Access *> hoisted;
    for (const Access &access : accesses)
      if (const ControlFlow::Loop *loop = loopOf(access.id);
          loop && loops.contains(loop) && !moves[{loop, access.counts.region}])
        hoisted.push_back(&access);
    return hoisted;
  }

  /// The iterations that ptxas unrolled now issue their loads together.
  static void joinIterations(BlockCost &cost) {
    // What it usually spends registers on.
    constexpr double kLoadsInFlight = 16;
    for (BlockCost::Round &round : cost.rounds) {
      const double exposure =
          std::max(1 / cost.unroll,
                   static_cast<double>(round.loads.size()) / kLoadsInFlight);
      const double spared = std::max(0.0, round.exposure - exposure);
      round.exposure = exposure;
      cost.cycles = std::max(cost.cycles / 2,
                             cost.cycles - spared * pipeline::kHitCycles);
    }
  }

  const Inspection &at;
  const Dataflow &data;
  const std::vector<Access> accesses;
  std::vector<const Access *> held;
};

} // namespace

Finding findMissingRestrict(const Inspection &at) { return Finder(at).run(); }

} // namespace gpufeat
