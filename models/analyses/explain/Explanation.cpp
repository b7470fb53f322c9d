// Asks the model how much time a little less of each kind of work would save,
// and divides that among the lines by how much of the work each does.
#include "models/analyses/explain/Explanation.h"

#include "models/analyses/explain/Inspection.h"
#include "models/kernel/plan/Selection.h"

namespace gpufeat {
namespace {

using enum MachineKind;
using F = Features;
using Fields = std::initializer_list<double Features::*>;

/// Large enough to step over the model's corners.
constexpr double kStep = 0.05;

class Accountant {
public:
  explicit Accountant(const Inspection &at)
      : at(at), data(at.plan.data), selected(selectInstructions(data)),
        use(at.kernel.program->locations.size()), spent(use.size()) {}

  Explanation run() {
    chargeInstructions();
    chargeOnChipMemory();
    chargeGlobalMemory();
    chargeLatency();
    double total = 0;
    for (const auto &causes : spent)
      for (const auto &[cause, timeUs] : causes)
        total += timeUs;
    const double whole = std::max(total, at.timeUs);
    std::map<SourceLocation, Causes> byLine;
    for (std::uint32_t location = 0; location < spent.size(); ++location)
      if (!spent[location].empty()) {
        Causes &causes = byLine[at.locate(location)];
        for (const auto &[cause, timeUs] : spent[location])
          causes[cause] += timeUs;
      }
    Explanation explanation{.launchShare = 1 - total / whole};
    for (const auto &[location, causes] : byLine) {
      LineCost &line = explanation.lines.emplace_back(LineCost{location});
      for (const auto &[cause, timeUs] : causes)
        line.share += timeUs / whole;
      line.cause =
          std::ranges::max_element(causes, {}, &Causes::value_type::second)
              ->first;
    }
    std::ranges::stable_sort(explanation.lines, std::greater(),
                             &LineCost::share);
    return explanation;
  }

private:
  using Causes = std::map<std::string_view, double>;

  void note(ValueId id, double amount) {
    use[data.code[id].location] += amount;
  }

  /// Divides the time that `fields` account for as `note` was told.
  void charge(std::string_view cause, Fields fields) {
    const double total = std::reduce(use.begin(), use.end());
    Features less = at.features;
    for (const auto field : fields)
      less.*field *= 1 - kStep;
    const double timeUs =
        total > 0 ? (at.timeUs - at.timeWith(less)) / kStep : 0;
    for (std::size_t location = 0; location < use.size(); ++location)
      if (timeUs > 0 && use[location] > 0)
        spent[location][cause] += timeUs * use[location] / total;
    std::ranges::fill(use, 0);
  }

  /// False where no instruction of the block has any weight.
  bool spread(BlockId block, double amount, auto weightOf) {
    const ControlFlow::Block &range = data.flow.blocks[block];
    double sum = 0;
    for (ValueId id = range.begin; id < range.end; ++id)
      sum += weightOf(selected[id]);
    for (ValueId id = range.begin; sum > 0 && id < range.end; ++id)
      note(id, amount * weightOf(selected[id]) / sum);
    return sum > 0;
  }

  static double sizeOf(const Selected &each) {
    double count = 0;
    for (const Selected::Share &share : each.shares)
      count += share.count;
    return count;
  }

  /// What ptxas added of its own, such as spills, falls on the whole block.
  void noteKinds(std::initializer_list<MachineKind> kinds) {
    for (BlockId block = 0; block < data.flow.blocks.size(); ++block)
      for (const MachineKind kind : kinds) {
        const double amount =
            at.issued(block) * at.plan.costs.blocks[block].mix[kind];
        const auto ofKind = [&](const Selected &each) {
          double count = 0;
          for (const Selected::Share &share : each.shares)
            count += share.kind == kind ? share.count : 0;
          return count;
        };
        if (amount > 0 && !spread(block, amount, ofKind))
          spread(block, amount, sizeOf);
      }
  }

  void chargeInstructions() {
    for (BlockId block = 0; block < data.flow.blocks.size(); ++block)
      spread(block, at.issued(block) * at.plan.costs.blocks[block].mix.total(),
             sizeOf);
    charge("instruction issue", {&F::warpInstructions});
    noteKinds({Fp32, Half});
    charge("arithmetic", {&F::fmaInstructions, &F::halfInstructions});
    noteKinds({Integer, Multiply});
    charge("integer arithmetic",
           {&F::aluInstructions, &F::multiplyInstructions, &F::wideMultiplies});
    noteKinds({Fp64});
    charge("FP64 arithmetic", {&F::fp64Instructions});
    noteKinds({Special});
    charge("special functions", {&F::xuInstructions});
    noteKinds({Tensor});
    charge("tensor cores", {&F::tensorFlops});
    noteKinds({Branch, Call});
    charge("branches", {&F::branchInstructions, &F::divergentBranches});
    noteKinds({GlobalLoad, GlobalStore, SharedLoad, SharedStore, LocalLoad,
               LocalStore, Atomic, Shuffle, Barrier});
    charge("instruction issue", {&F::lsuInstructions});
    noteKinds({Shuffle});
    charge("shuffles", {&F::shuffles});
    noteKinds({Barrier});
    charge("barriers", {&F::barriers, &F::warpBarriers});
    for (ValueId id = 0; id < data.code.size(); ++id)
      if (data.code[id].op == Op::Fence)
        note(id, at.issued(data.flow.blockOf[id]));
    charge("fences", {&F::fences, &F::systemFences});
  }

  void chargeOnChipMemory() {
    const auto shared = at.accessesTo(Space::Shared);
    for (const auto &access : shared)
      note(access.id, access.counts.wavefronts);
    charge("shared memory", {&F::sharedPasses, &F::bankConflicts});
    for (const auto &access : shared)
      note(access.id, access.counts.sameAddress);
    charge("atomics", {&F::sharedAtomicPasses, &F::sharedSwapPasses});
    for (const auto &access : at.accessesTo(Space::Constant))
      note(access.id, access.counts.wavefronts);
    charge("constant memory", {&F::constantPasses, &F::constantMisses});
    noteKinds({LocalLoad, LocalStore});
    charge("local memory", {&F::localLines, &F::localDramBytes});
  }

  void chargeGlobalMemory() {
    const auto global = at.accessesTo(Space::Global);
    const auto noteEach = [&](std::initializer_list<Op> ops, auto amountOf) {
      for (const auto &access : global)
        if (std::ranges::count(ops, access.instruction.op) != 0)
          note(access.id, amountOf(access));
    };
    const auto l2Sectors = [](auto &access) { return access.path.l2Sectors; };
    const auto dramSectors = [](auto &access) {
      return access.path.first[ByPair] + access.path.again[ByPair];
    };
    noteEach({Op::Load, Op::Store, Op::Texture}, [](auto &access) {
      return std::max(access.counts.lines, access.counts.wavefronts);
    });
    charge("L1 traffic", {&F::globalLines, &F::globalWavefronts,
                          &F::globalLoadRequests, &F::globalStoreRequests,
                          &F::globalStoreSectors, &F::textureRequests});
    noteEach({Op::Load, Op::Texture}, l2Sectors);
    noteLocal(Op::Load, at.features.localMissSectors);
    charge("L2 traffic",
           {&F::l1MissSectors, &F::l2ReadSectors, &F::l2ReadLines});
    noteEach({Op::Store}, l2Sectors);
    noteLocal(Op::Store, at.features.localStoreSectors);
    charge("L2 traffic", {&F::l2WriteSectors, &F::storeLines,
                          &F::partialStoreSectors, &F::localStoreSectors});
    noteEach({Op::Atomic},
             [](auto &access) { return access.counts.collisions; });
    if (at.features.atomicRequests == 0)
      noteEach({Op::Store}, [](auto &access) {
        return access.counts.lines / access.path.targetLines;
      });
    charge(at.features.atomicRequests > 0 ? "atomics" : "stores to one place",
           {&F::atomicSectors, &F::contendedAtomics, &F::contendedFloatAtomics,
            &F::retryRounds});
    noteEach({Op::Load, Op::Store, Op::Atomic}, [&](auto &access) {
      return at.execution.regions[access.counts.region].placement ==
                     Placement::Host
                 ? access.counts.sectors
                 : 0;
    });
    charge("host memory", {&F::hostReadBytes, &F::hostWriteBytes});
    noteEach({Op::Load, Op::Texture, Op::Atomic}, dramSectors);
    charge("DRAM traffic", {&F::readFootprintBytes, &F::dramRereadBytes,
                            &F::readGapBytes, &F::rereadGapBytes});
    noteEach({Op::Store, Op::Atomic}, dramSectors);
    charge("DRAM traffic",
           {&F::writeFootprintBytes, &F::dramRewriteBytes, &F::writeGapBytes,
            &F::rewriteGapBytes, &F::partlyWrittenBytes});
  }

  /// Local memory passes through L2 too, as so many sectors.
  void noteLocal(Op op, double sectors) {
    const MachineKind kind = op == Op::Load ? LocalLoad : LocalStore;
    if (sectors == 0)
      return;
    std::vector<double> global(use.size());
    use.swap(global);
    noteKinds({kind});
    const double total = std::reduce(use.begin(), use.end());
    for (std::size_t location = 0; location < use.size(); ++location)
      use[location] =
          global[location] + (total > 0 ? sectors * use[location] / total : 0);
  }

  void chargeLatency() {
    const std::vector<double> &times = at.execution.slowestWarp;
    for (BlockId block = 0; block < times.size(); ++block)
      spread(block, times[block] * at.plan.costs.blocks[block].cycles,
             [](const Selected &each) { return each.depth; });
    charge("instruction latency", {&F::latencyCycles});
    for (BlockId block = 0; block < times.size(); ++block)
      for (const BlockCost::Round &round : at.plan.costs.blocks[block].rounds)
        for (const ValueId load : round.loads) {
          const Traffic::Access &path =
              at.evidence.traffic.accesses[at.plan.steps.accessNumbers[load]];
          note(load,
               times[block] * round.exposure *
                   (path.pastL1 + path.firstFromDram + path.againFromDram) /
                   static_cast<double>(round.loads.size()));
        }
    charge("waiting for loads",
           {&F::l2Waits, &F::firstDramWaits, &F::repeatDramWaits});
  }

  const Inspection &at;
  const Dataflow &data;
  const std::vector<Selected> selected;
  std::vector<double> use;   ///< By location, of the work being charged.
  std::vector<Causes> spent; ///< By location, in microseconds.
};

} // namespace

Explanation explain(const Inspection &launch) {
  return Accountant(launch).run();
}

Explanation explain(const Answer &answer) {
  return answer.prediction ? explain(Inspection(answer)) : Explanation{};
}

} // namespace gpufeat
