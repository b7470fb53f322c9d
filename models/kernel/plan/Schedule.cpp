// ptxas starts each instruction of a straight stretch of code as early as its
// operands and possible aliasing allow. So the stretch takes as long as its
// critical path or its issue slots, and its loads fall into rounds by how many
// other loads they wait for.
#include "models/kernel/plan/Schedule.h"

#include "models/kernel/plan/Pipeline.h"

#include <algorithm>
#include <cmath>

namespace gpufeat {
namespace {

/// Registers limit how many loads ptxas keeps in flight.
constexpr unsigned kMaxLoadsInFlight = 16;
/// The part of the shorter of critical path and issue time that does not hide
/// behind the longer, since issue is in order.
constexpr double kUnhiddenShare = 0.35;

class Scheduler {
public:
  Scheduler(const Dataflow &data, const std::vector<Selected> &selected,
            Costs &costs)
      : data(data), selected(selected), costs(costs), ready(data.code.size()),
        round(data.code.size()) {}

  void run() {
    for (BlockId first = 0, end = 0; first < costs.blocks.size(); first = end) {
      for (end = first + 1; end < costs.blocks.size() && continues(end);)
        ++end;
      schedule(first, end);
    }
  }

private:
  /// Whether a block follows the one before with no real branch between them.
  bool continues(BlockId block) const {
    return costs.blocks[block].issuedWith != kNone ||
           (costs.blocks[block - 1].issuedWith != kNone &&
            !data.flow.isHeader(block));
  }

  bool isDistant(ValueId id) const {
    const Op op = data.code[id].op;
    if (!isAccess(op) || op == Op::Store ||
        (op == Op::Atomic && data.users[id].empty()))
      return false;
    const Space space = data.spaceOf(id);
    return space == Space::Global || space == Space::Unknown;
  }

  bool isReadOnly(ValueId load) const {
    const ValueId root = data.rootOf(load);
    return data.code[load].has(ReadOnly) ||
           (root != kNone && data.code[root].has(ReadOnly));
  }

  void schedule(BlockId first, BlockId end) {
    const ValueId begin = data.flow.blocks[first].begin;
    struct Point {
      float cycle = 0;
      unsigned round = 0;
      void follow(const Point &other) {
        cycle = std::max(cycle, other.cycle);
        round = std::max(round, other.round);
      }
    } barrier, last;
    std::array<Point, static_cast<int>(Space::Unknown) + 1> stores{};
    std::vector<std::vector<ValueId>> rounds;
    Mix issued;
    double fixed = 0;
    for (ValueId id = begin; id < data.flow.blocks[end - 1].end; ++id) {
      const Instruction &each = data.code[id];
      Point start;
      for (const ValueId operand : each.operands)
        if (operand >= begin && operand < id)
          start.follow({ready[operand], round[operand]});
      float latency = selected[id].depth;
      if (isAccess(each.op)) {
        Point &store = stores[static_cast<int>(data.spaceOf(id))];
        if (!isReadOnly(id)) {
          start.follow(barrier);
          start.follow(store);
        }
        if (each.op == Op::Store || each.op == Op::Atomic)
          store.follow(start);
      }
      if (isDistant(id)) {
        while (start.round < rounds.size() &&
               rounds[start.round].size() >= kMaxLoadsInFlight)
          ++start.round;
        rounds.resize(std::max<std::size_t>(rounds.size(), ++start.round));
        rounds[start.round - 1].push_back(id);
        latency = pipeline::kHitCycles;
      } else if (each.op == Op::Barrier || each.op == Op::Fence) {
        barrier = start = last;
        fixed += pipeline::kBarrierCycles;
      } else if (each.op == Op::Call ||
                 (each.op == Op::Branch && selected[id].depth > 0)) {
        fixed += pipeline::kBranchCycles;
      }
      ready[id] = start.cycle + latency;
      round[id] = start.round;
      last.follow({ready[id], start.round});
      for (const auto &[kind, count] : selected[id].shares)
        issued[kind] += count;
    }

    double issue = issued.total();
    for (unsigned kind = 0; kind < kMachineKinds; ++kind)
      issue = std::max(
          issue, issued.counts[kind] *
                     pipeline::intervalCycles(static_cast<MachineKind>(kind)));
    const double path = last.cycle;
    costs.blocks[first].cycles =
        fixed + std::max(path, issue) + kUnhiddenShare * std::min(path, issue);
    for (std::vector<ValueId> &loads : rounds)
      if (!loads.empty())
        costs.blocks[first].rounds.push_back({1, std::move(loads)});
  }

  const Dataflow &data;
  const std::vector<Selected> &selected;
  Costs &costs;
  std::vector<float> ready;
  std::vector<unsigned> round;
};

} // namespace

void scheduleBlocks(const Dataflow &data, const std::vector<Selected> &selected,
                    Costs &costs) {
  Scheduler(data, selected, costs).run();
}

} // namespace gpufeat
