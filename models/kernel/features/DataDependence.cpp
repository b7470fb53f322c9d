#include "models/kernel/features/DataDependence.h"

#include "models/base/Demangle.h"
#include "models/kernel/execute/Unreached.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <map>
#include <set>
#include <utility>

namespace gpufeat {
namespace {

/// Branches on data flag a launch once they decide about this share of its
/// code; a loop or an address does at any weight that shows in the time.
constexpr double kFlaggedBranchShare = 0.45, kNoticeableShare = 0.002;
/// A hint for a branch is suggested from this share on.
constexpr double kNamedBranchShare = 0.25;
constexpr std::size_t kMaxAssumptions = 8;

class Finder {
public:
  Finder(const Kernel &kernel, const Plan &plan, const Execution &execution,
         Features &features)
      : kernel(kernel), plan(plan), data(plan.data), execution(execution),
        features(features), before(execution.warps.size() + 1) {
    for (BlockId block = 0; block < execution.warps.size(); ++block)
      before[block + 1] =
          before[block] +
          execution.warps[block] * plan.costs.blocks[block].mix.total();
    for (ValueId id = 0; id < data.code.size(); ++id)
      if (execution.guessed[id])
        guessedSources |= plan.dependence.taint[id] & sourceOf(plan, id);
  }

  DataDependence run() {
    findLoops();
    findAccesses();
    findBranches();
    DataDependence dependence;
    dependence.flagged =
        std::max(features.dataLoopShare, features.dataAccessShare) >
            kNoticeableShare ||
        features.dataBranchShare > kFlaggedBranchShare || skipsRows;
    dependence.truncated = execution.truncated;
    std::vector<std::pair<double, Assumption>> sorted;
    for (auto &[key, found] : findings)
      sorted.push_back(std::move(found));
    std::ranges::stable_sort(sorted, std::greater(),
                             [](const auto &found) { return found.first; });
    for (auto &[weight, assumption] : sorted)
      if (dependence.flagged && !execution.isObserved &&
          dependence.assumptions.size() < kMaxAssumptions)
        dependence.assumptions.push_back(std::move(assumption));
    for (std::size_t loop = 0; loop < plan.loops.size(); ++loop)
      if (execution.estimatedLengths[loop] &&
          !std::exchange(dependence.estimatesLength, true))
        dependence.assumptions.push_back(
            {locationOf(data.flow.blocks[data.flow.loops[loop].latch].end - 1),
             "this loop works out another's length, which is estimated from a "
             "sample of its iterations"});
    return dependence;
  }

private:
  std::vector<std::string> namesOf(SourceSet set) const {
    std::vector<std::string> names;
    for (std::size_t index = 0;
         index < std::min<std::size_t>(plan.dependence.sources.size(), 64);
         ++index)
      if (std::string name =
              nameOfBuffer(kernel, plan, plan.dependence.sources[index]);
          (set >> index & 1) != 0 && !name.empty())
        names.push_back(std::move(name));
    return names;
  }

  std::string describe(SourceSet set) const {
    const std::vector<std::string> names = namesOf(set);
    return names.empty() ? "data"
                         : fmt::format("'{}'", fmt::join(names, "', '"));
  }

  const SourceLocation &locationOf(ValueId id) const {
    return kernel.program->locations[data.code[id].location];
  }

  /// Unrolling leaves several copies of a loop or an access on one line.
  void note(char kind, double weight, ValueId at, std::string text,
            std::string hint) {
    auto &[sum, assumption] = findings[{kind, data.code[at].location}];
    if (weight >= sum)
      assumption = {locationOf(at), std::move(text), std::move(hint)};
    sum += weight;
  }

  double shareOf(BlockId first, BlockId end) const {
    return before.back() > 0 ? (before[end] - before[first]) / before.back()
                             : 0;
  }

  /// The buffers that say where a loop's rows start or end.
  SourceSet rowSources() const {
    SourceSet sources = 0;
    for (ValueId id = 0; id < data.code.size(); ++id)
      if (const Role role = plan.dependence.roles[id];
          role == Role::RowStart || role == Role::RowEnd)
        sources |= sourceOf(plan, id);
    return sources;
  }

  /// A loop over rows that no sample entered, though its bounds were read.
  void noteEmptyRows(const ControlFlow::Loop &loop, SourceSet taint) {
    const ValueId latch = data.flow.blocks[loop.latch].end - 1;
    const bool ranElsewhere = std::ranges::any_of(
        data.flow.loops, [&](const ControlFlow::Loop &copy) {
          return execution.warps[copy.header] > 0 &&
                 locationOf(data.flow.blocks[copy.latch].end - 1) ==
                     locationOf(latch);
        });
    BlockId guard = loop.header;
    while (execution.warps[guard] == 0 &&
           !data.flow.blocks[guard].predecessors.empty())
      guard = data.flow.blocks[guard].predecessors.front();
    if (ranElsewhere || execution.warps[guard] == 0 ||
        (plan.dependence.taint[data.flow.blocks[guard].end - 1] & taint) == 0)
      return;
    skipsRows = true;
    const std::vector<std::string> names = namesOf(taint & rowSources());
    note('l', 1, latch,
         fmt::format("the loop's length depends on {}, by which no sampled "
                     "thread enters it",
                     describe(taint)),
         names.empty() ? "" : names.front() + "=ragged(SHORTEST,LONGEST)");
  }

  void findLoops() {
    BlockId counted = 0, countedGuess = 0;
    std::set<std::uint32_t> governed;
    for (const std::uint32_t loop : plan.dependence.governs)
      if (loop != kNone)
        governed.insert(loop);
    for (std::uint32_t number = 0; number < plan.loops.size(); ++number) {
      const ControlFlow::Loop &loop = data.flow.loops[number];
      const LoopShape &shape = plan.loops[number];
      SourceSet taint = 0;
      for (const ValueId exit : shape.exits)
        taint |= plan.dependence.taint[exit];
      const double share = shareOf(loop.header, loop.latch + 1);
      const double entries =
          execution.lanes[data.flow.blocks[loop.header].predecessors.front()];
      if (share == 0 && governed.contains(number))
        noteEmptyRows(loop, taint);
      if (taint == 0 || share == 0)
        continue;
      const bool known =
          execution.hintedLoops[number] || (taint & guessedSources) == 0;
      const bool inRows = governed.contains(number);
      const bool mereGuess = !known && (inRows || execution.endless[number]);
      const auto count = [&](BlockId &until, double &sum) {
        sum += loop.header >= until ? share : 0;
        until = std::max(until, loop.latch + 1);
      };
      count(counted, features.dataLoopShare);
      if (mereGuess)
        count(countedGuess, features.dataGuessShare);
      const ValueId latch = data.flow.blocks[loop.latch].end - 1;
      const double trips =
          inRows ? execution.rowLength
                 : execution.lanes[loop.header] / std::max(entries, 1.0);
      note('l', known ? 0 : share * (mereGuess ? 4 : 1), latch,
           fmt::format("the loop's length depends on {}: {}", describe(taint),
                       known ? "taken as given"
                             : fmt::format("assumed {:.3g} iterations", trips)),
           known ? "" : fmt::format("trips:{}=N", locationOf(latch).line));
    }
  }

  void findAccesses() {
    const SourceSet rows = rowSources();
    double sectors = 0;
    for (const AccessCounts &counts : execution.accesses)
      sectors += counts.space == Space::Global ? counts.sectors : 0;
    for (std::size_t access = 0; access < execution.accesses.size(); ++access) {
      const ValueId id = plan.steps.accesses[access];
      const Instruction &each = data.code[id];
      const AccessCounts &counts = execution.accesses[access];
      SourceSet taint = 0;
      for (const ValueId operand :
           std::span(each.operands)
               .first(each.op == Op::Texture || each.has(Tiled)
                          ? each.operands.size()
                          : 1))
        taint |= plan.dependence.taint[operand];
      if (taint == 0 || counts.space != Space::Global)
        continue;
      const double share = counts.sectors / sectors;
      features.dataAccessShare += share;
      const SourceSet guessed = taint & guessedSources;
      // Rows must ascend, which random numbers do not.
      const bool byRows = guessed != 0 && (guessed & ~rows) == 0;
      const std::vector<std::string> names =
          namesOf(byRows ? guessed : guessed & ~rows);
      const std::string target = nameOfBuffer(kernel, plan, data.rootOf(id));
      note(byRows ? 'r' : 'a', guessed == 0 ? 0 : share, id,
           fmt::format(
               "the address {}depends on {}: {}",
               target.empty() ? "" : fmt::format("in '{}' ", target),
               describe(taint),
               guessed == 0 ? "taken as given"
               : byRows
                   ? fmt::format("assumed rows of {:.3g}, one after another",
                                 execution.rowLength)
                   : fmt::format("assumed random, integers below "
                                 "{:.0f} and floats in (0, 1)",
                                 execution.indexRange)),
           names.empty() ? ""
                         : names.front() + (byRows ? "=ragged(SHORTEST,LONGEST)"
                                                   : "=uniform(LOW,HIGH)"));
    }
  }

  /// Roughly what one run of a block costs, in instructions.
  double weightOf(BlockId block) const {
    using enum MachineKind;
    constexpr double kAccess = 8, kCall = 100, kLoopRuns = 4;
    const Mix &mix = plan.costs.blocks[block].mix;
    const std::uint32_t loop = data.flow.blocks[block].loop;
    const bool inUnrunLoop =
        loop != kNone && execution.warps[data.flow.loops[loop].header] == 0;
    return (inUnrunLoop ? kLoopRuns : 1) *
           (mix.total() + kCall * mix[Call] +
            kAccess * (mix[GlobalLoad] + mix[GlobalStore] + mix[Atomic]));
  }

  /// A side that was not taken still counts, as if it were taken once, unless
  /// it is one of the math library's rare cases. Those stand on the branch's
  /// own line, and touch none of the program's buffers.
  void findBranches() {
    double guarded = 0, untaken = 0;
    BlockId counted = 0;
    std::vector<std::pair<BlockId, double>> branches;
    for (BlockId block = 0; block < execution.warps.size(); ++block) {
      const ValueId id = data.flow.blocks[block].end - 1;
      const std::uint32_t loop = data.flow.blocks[block].loop;
      if (block < counted || plan.dependence.taint[id] == 0 ||
          execution.warps[block] == 0 ||
          (loop != kNone &&
           std::ranges::count(plan.loops[loop].exits, id) != 0))
        continue;
      counted =
          std::min<BlockId>(plan.dependence.joins[block],
                            *std::ranges::upper_bound(data.entries, block));
      // Either side of a choice does work: only their difference is at stake.
      double skipped = 0;
      const bool isUsers =
          locationOf(id).line == 0 &&
          touchesBuffers(data, execution.warps, block + 1, counted);
      for (BlockId inside = block + 1; inside < counted; ++inside)
        if (execution.warps[inside] == 0 &&
            (isUsers ||
             locationOf(data.flow.blocks[inside].end - 1) != locationOf(id)))
          skipped += execution.warps[block] * weightOf(inside);
      const bool optional =
          std::ranges::count(data.flow.blocks[block].successors,
                             plan.dependence.joins[block]) != 0;
      const double stake =
          skipped + (optional ? before[counted] - before[block + 1] : 0);
      if (!optional)
        counted = block;
      branches.emplace_back(block, stake);
      guarded += stake;
      untaken += skipped;
    }
    const double total = before.back() + untaken;
    features.dataBranchShare = total > 0 ? std::min(1.0, guarded / total) : 0;
    features.dataUntakenShare = total > 0 ? std::min(1.0, untaken / total) : 0;
    for (const auto &[block, stake] : branches) {
      const ValueId id = data.flow.blocks[block].end - 1;
      // The test in front of a loop belongs to the loop.
      if (findings.contains({'l', data.code[id].location}) ||
          stake / total <
              kNamedBranchShare / static_cast<double>(branches.size()))
        continue;
      const SourceSet taint = plan.dependence.taint[id];
      const bool known =
          execution.hintedBranches[block] || (taint & guessedSources) == 0;
      const auto &sides = data.flow.blocks[block].successors;
      const BlockId side =
          sides[sides[0] == plan.dependence.joins[block] ? 1 : 0];
      const double entering =
          std::min(1.0, execution.lanes[side] / execution.lanes[block]);
      const bool exitsEarly = data.code[id].has(EarlyExit);
      note('b', known ? 0 : stake / total, id,
           fmt::format(
               "the branch depends on {}: {}", describe(taint),
               known ? "taken as given"
                     : fmt::format("assumed that {:.0f}% of the threads {}",
                                   100 * (exitsEarly ? 1 - entering : entering),
                                   exitsEarly ? "leave here" : "enter it")),
           known ? "" : fmt::format("probability:{}=P", locationOf(id).line));
    }
  }

  const Kernel &kernel;
  const Plan &plan;
  const Dataflow &data;
  const Execution &execution;
  Features &features;
  std::vector<double> before; ///< By block: instructions run in earlier blocks.
  SourceSet guessedSources = 0;
  bool skipsRows = false;
  std::map<std::pair<char, std::uint32_t>, std::pair<double, Assumption>>
      findings;
};

} // namespace

SourceSet sourceOf(const Plan &plan, ValueId value) {
  const Dataflow &data = plan.data;
  const ValueId load = data.loadOf(value) == kNone ? value : data.loadOf(value);
  const auto &sources = plan.dependence.sources;
  const std::size_t index =
      std::ranges::find(sources, data.rootOf(load)) - sources.begin();
  return index == sources.size()
             ? 0
             : SourceSet{1} << std::min<std::size_t>(index, 63);
}

std::string nameOfBuffer(const Kernel &kernel, const Plan &plan, ValueId root) {
  if (root == kNone)
    return {};
  const Instruction &each = plan.data.code[root];
  if (each.op == Op::Variable)
    return demangle(kernel.program->variables[each.immediate].name);
  for (const NamedBuffer &buffer : kernel.buffers)
    if (buffer.parameter == each.immediate && buffer.offset == each.size)
      return buffer.name;
  return {};
}

DataDependence findDataDependence(const Kernel &kernel, const Plan &plan,
                                  const Execution &execution,
                                  Features &features) {
  return Finder(kernel, plan, execution, features).run();
}

} // namespace gpufeat
