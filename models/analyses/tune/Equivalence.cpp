// Where threads know only their position, any shape does the same as long as
// the threads that come or go are idle. Any other kernel is run both ways.
#include "models/analyses/tune/Equivalence.h"

#include "models/analyses/tune/ShapeTrial.h"
#include "models/kernel/features/DataDependence.h"

#include <fmt/format.h>

namespace gpufeat {
namespace {

/// After the needed windows, others run until a trial has spent this.
constexpr std::uint64_t kOptionalWindowSteps = 2'000'000;
/// A lost maximum shows in every other window, so this many miss it seldom.
constexpr unsigned kWindows = 16, kNeededWindows = 3;
/// What another order of additions may change, relative to the largest result.
constexpr double kRounding = 5e-5;

/// A number that the time does not depend on may be unknown, and a zero in its
/// place would hide every difference.
void fillUnknownNumbers(const Kernel &kernel, Launch &launch) {
  constexpr double kAnyReal = 0.75;
  for (const NamedBuffer &scalar : kernel.scalars) {
    if (scalar.parameter >= launch.arguments.size() ||
        scalar.element.size() != 2)
      continue;
    Argument &argument = launch.arguments[scalar.parameter];
    const std::size_t bytes = scalar.element[1] - '0';
    if (bytes > sizeof(Word) ||
        scalar.offset + bytes >
            std::min(argument.unknown.size(), argument.bytes.size()) ||
        !argument.unknown[scalar.offset])
      continue;
    const Word bits =
        scalar.element[0] == 'f' ? fromReal(kAnyReal, 8 * bytes) : 1;
    std::copy_n(reinterpret_cast<const std::uint8_t *>(&bits), bytes,
                &argument.bytes[scalar.offset]);
  }
}

/// Compares window after window, and remembers what must hold for all.
class Comparison {
public:
  explicit Comparison(double tolerance) : tolerance(tolerance) {}

  bool agree(const TrialOutcome &before, const TrialOutcome &after) {
    return agreeInStores(before, after) && agreeInPools(before, after);
  }

private:
  bool isClose(double a, double b, double scale) const {
    return a == b || (std::isnan(a) && std::isnan(b)) ||
           std::abs(a - b) <= tolerance * scale;
  }

  bool agreeInStores(const TrialOutcome &before,
                     const TrialOutcome &after) const {
    const auto isReal = [](Type type) {
      return type.kind == Type::Float && type.bits >= 32;
    };
    // Results that cancel to near zero are held to the size of their kind.
    constexpr unsigned kBufferBits = 40;
    std::map<Word, double> largest;
    for (const auto &[address, value] : before.stored)
      if (const double size = std::abs(toReal(value.bits, value.type.bits));
          isReal(value.type) && std::isfinite(size))
        largest[address >> kBufferBits] =
            std::max(largest[address >> kBufferBits], size);
    return before.stored.size() == after.stored.size() &&
           std::ranges::all_of(before.stored, [&](const auto &entry) {
             const auto &[address, value] = entry;
             const auto other = after.stored.find(address);
             return other != after.stored.end() &&
                    (other->second.bits == value.bits ||
                     (isReal(value.type) &&
                      isClose(toReal(value.bits, value.type.bits),
                              toReal(other->second.bits, value.type.bits),
                              largest[address >> kBufferBits])));
           });
  }

  /// Partial results agree in their sum, their least or their most, and always
  /// in the same of these.
  bool agreeInPools(const TrialOutcome &before, const TrialOutcome &after) {
    return before.pools.size() == after.pools.size() &&
           std::ranges::all_of(before.pools, [&](const auto &entry) {
             const auto &[key, pool] = entry;
             const auto other = after.pools.find(key);
             if (other == after.pools.end())
               return false;
             const TrialOutcome::Pool &rival = other->second;
             const double scale =
                 std::max({std::abs(pool.sum), std::abs(pool.least),
                           std::abs(pool.most)});
             unsigned &ways =
                 waysLeft.try_emplace(key, pool.adds ? 1 : 7).first->second;
             ways &= (isClose(pool.sum, rival.sum, scale) ? 1 : 0) |
                     (pool.least == rival.least ? 2 : 0) |
                     (pool.most == rival.most ? 4 : 0);
             return ways != 0;
           });
  }

  double tolerance;
  std::unordered_map<Word, unsigned> waysLeft;
};

bool readsFurther(const TrialOutcome &before, const TrialOutcome &after) {
  for (std::size_t region = 0; region < after.read.size(); ++region)
    if (after.read[region].sectors() > 0 &&
        (after.read[region].low < before.read[region].low ||
         after.read[region].high > before.read[region].high))
      return true;
  return false;
}

std::string describeHazard(const Kernel &kernel, const Plan &plan,
                           Hazard hazard, ValueId access) {
  constexpr std::array kWords{
      "an array is overrun",
      "shared memory is read before it is written",
      "what is put in shared memory is left unread",
      "threads race",
      "an address in shared memory cannot be followed",
      "the made-up data do not reach an access",
      "an assertion fails, or another call is reached,"};
  const unsigned line =
      kernel.program->locations[plan.data.code[access].location].line;
  return kWords[static_cast<int>(hazard)] +
         (line == 0 ? "" : fmt::format(" at line {}", line));
}

/// An access to shared memory, by thread, that only other data would reach.
ValueId findUntried(const Plan &plan, const ShapeUse &use,
                    const std::vector<bool> &reached) {
  const Dataflow &data = plan.data;
  std::vector<bool> byData(reached.size());
  for (BlockId block = 0, until = 0; block < reached.size(); ++block) {
    byData[block] = block < until;
    if (reached[block] &&
        plan.dependence.taint[data.flow.blocks[block].end - 1] != 0)
      until = std::max(until, plan.dependence.joins[block]);
  }
  // Unrolling leaves copies of an access, of which one is enough.
  std::set<std::pair<std::uint32_t, Op>> tried;
  for (const ValueId id : plan.steps.accesses)
    if (reached[data.flow.blockOf[id]] && data.spaceOf(id) == Space::Shared)
      tried.emplace(data.code[id].location, data.code[id].op);
  for (const ValueId id : plan.steps.accesses)
    for (unsigned axis = 0; axis < 3; ++axis)
      if (const Instruction &each = data.code[id];
          byData[data.flow.blockOf[id]] && data.spaceOf(id) == Space::Shared &&
          use.reads(each.operands[0], SpecialRegister::ThreadX, axis) &&
          !tried.contains({each.location, each.op}))
        return id;
  return kNone;
}

/// A store that the trials did not reach, and whose place or value comes from
/// an id that changes its meaning with the shape.
ValueId findUntriedStore(const Plan &plan, const ShapeUse &use,
                         const std::vector<bool> &reached,
                         const std::array<bool, 3> &regridded) {
  using enum SpecialRegister;
  const Dataflow &data = plan.data;
  std::set<std::pair<std::uint32_t, ValueId>> tried;
  for (const ValueId id : plan.steps.accesses)
    if (reached[data.flow.blockOf[id]] && data.code[id].op != Op::Load)
      tried.emplace(data.code[id].location, data.rootOf(id));
  for (const ValueId id : plan.steps.accesses)
    if (const Instruction &each = data.code[id];
        (each.op == Op::Store || each.op == Op::Atomic) &&
        !tried.contains({each.location, data.rootOf(id)}) &&
        data.spaceOf(id) != Space::Shared && data.spaceOf(id) != Space::Local)
      for (unsigned axis = 0; axis < 3; ++axis)
        for (const ValueId operand : each.operands)
          if (regridded[axis] && !use.reads(operand, BlockSizeX, axis) &&
              (use.reads(operand, BlockX, axis) ||
               use.reads(operand, ThreadX, axis)))
            return id;
  return kNone;
}

/// Whether a block's number is compared with anything but the grid's ends,
/// which alone the trials are sure to run.
bool singlesOutBlocks(const Plan &plan, const ShapeUse &use, unsigned axis) {
  using enum SpecialRegister;
  const Function &code = plan.data.code;
  const auto isNumber = [&](ValueId id) {
    return use.reads(id, BlockX, axis) && !use.reads(id, BlockSizeX, axis) &&
           !use.reads(id, GridSizeX, axis) && !use.reads(id, ThreadX, axis);
  };
  const auto isEnd = [&](ValueId id) {
    return (code[id].op == Op::Constant && code[id].immediate == 0) ||
           use.reads(id, GridSizeX, axis) || use.reads(id, BlockSizeX, axis);
  };
  return std::ranges::any_of(code, [&](const Instruction &each) {
    return each.op == Op::Compare &&
           ((isNumber(each.operands[0]) && !isEnd(each.operands[1])) ||
            (isNumber(each.operands[1]) && !isEnd(each.operands[0])));
  });
}

/// The same threads of either launch: the last, the first, then some between.
std::array<Window, 2> windowsAt(unsigned number, const ShapeUse &use,
                                const std::array<const Launch *, 2> &launches) {
  std::array<Window, 2> windows;
  for (unsigned axis = 0; axis < 3; ++axis) {
    std::array<std::uint64_t, 2> sizes, blocks;
    for (unsigned side = 0; side < 2; ++side) {
      sizes[side] =
          use.axes[axis].tiles ? extentsOf(launches[side]->block)[axis] : 1;
      blocks[side] = extentsOf(launches[side]->grid)[axis];
    }
    const std::uint64_t width = std::lcm(sizes[0], sizes[1]);
    const std::uint64_t last =
        (std::min(sizes[0] * blocks[0], sizes[1] * blocks[1]) - 1) / width;
    const std::uint64_t at = number == 0 ? last
                             : number == 1
                                 ? 0
                                 : scramble(3 * number + axis) % (last + 1);
    for (unsigned side = 0; side < 2; ++side) {
      windows[side].first[axis] = at * width / sizes[side];
      windows[side].end[axis] =
          at == last ? blocks[side] : (at + 1) * width / sizes[side];
    }
  }
  return windows;
}

} // namespace

Equivalence::Equivalence(const Kernel &kernel, const Plan &plan)
    : use(*kernel.program, plan), kernel(kernel), plan(plan),
      trialPlan(planForTrials(*kernel.program)) {}

bool Equivalence::needsTrial(const Dim3 &before, const Dim3 &after) const {
  for (unsigned axis = 0; axis < 3; ++axis)
    if (extentsOf(before)[axis] != extentsOf(after)[axis] &&
        !use.axes[axis].byPosition)
      return true;
  return use.cooperates;
}

Verdict Equivalence::judge(const Launch &given, const Dim3 &grid,
                           const Dim3 &block) const {
  Launch before = given;
  fillUnknownNumbers(kernel, before);
  Launch after = before;
  after.grid = grid;
  after.block = block;
  if (grid.volume() == 0)
    return {"the grid would be empty"};
  if (use.queues && block.volume() > before.block.volume())
    return {"more threads might overfill a queue in shared memory"};
  for (unsigned axis = 0; axis < 3; ++axis)
    if (use.axes[axis].strides && use.axes[axis].sumsUp &&
        extentsOf(grid)[axis] * extentsOf(block)[axis] !=
            extentsOf(before.grid)[axis] * extentsOf(before.block)[axis] &&
        !sumsUpAlike(before, axis))
      return {"the results depend on the number of threads"};
  if (needsTrial(before.block, block))
    return compareTrials(std::move(before), std::move(after));
  return {findBusyEdge(before, after), given.dynamicSharedBytes};
}

/// In a grid twice as large, two blocks do what one did.
bool Equivalence::sumsUpAlike(const Launch &launch, unsigned axis) const {
  std::array<bool, 3> regridded{};
  regridded[axis] = true;
  auto grid = extentsOf(launch.grid);
  const Window one{{0, 0, 0}, {1, 1, 1}};
  Window two = one;
  two.step[axis] = grid[axis];
  two.end[axis] = grid[axis] *= 2;
  Launch doubled = launch;
  doubled.grid = dimensionsOf(grid);
  ShapeTrial first(kernel, trialPlan, use, launch, regridded),
      second(kernel, trialPlan, use, doubled, regridded);
  second.executor.memory.indexRange = first.executor.memory.indexRange;
  return Comparison(use.addsReals ? kRounding : 0)
      .agree(first.run(one), second.run(two));
}

/// Runs, each as a block of its own, threads that only one launch has: some for
/// each way that the kernel's guards can go.
std::string Equivalence::findBusyEdge(const Launch &before,
                                      const Launch &after) const {
  auto grid = extentsOf(before.grid), block = extentsOf(before.block),
       common = grid;
  for (unsigned axis = 0; axis < 3; ++axis) {
    if (!use.axes[axis].byPosition || use.axes[axis].strides)
      continue;
    std::tie(common[axis], grid[axis]) = std::minmax(
        {grid[axis] * block[axis],
         extentsOf(after.grid)[axis] * extentsOf(after.block)[axis]});
    block[axis] = 1;
    if (common[axis] != grid[axis] && use.axes[axis].readsGrid)
      return "the kernel's work depends on the size of the grid";
  }
  const Launch single{dimensionsOf(grid), dimensionsOf(block),
                      before.dynamicSharedBytes, before.arguments,
                      before.hints};
  Executor executor(kernel, plan, single, {});
  const auto isBusy = [&](const std::array<std::uint64_t, 3> &at,
                          unsigned axis) {
    const Trace trace = executor.run(dimensionsOf(at));
    return std::ranges::any_of(plan.steps.accesses, [&](ValueId id) {
      const AccessCounts &counts = trace.accesses[plan.steps.accessNumbers[id]];
      const Instruction &each = plan.data.code[id];
      return counts.requests > 0 && counts.space != Space::Local &&
             (each.op != Op::Load ||
              use.reads(each.operands[0], SpecialRegister::ThreadX, axis));
    });
  };
  for (unsigned axis = 0; axis < 3; ++axis) {
    Cuboid edge{.last = {grid[0] - 1, grid[1] - 1, grid[2] - 1}};
    edge.first[axis] = common[axis];
    if (common[axis] == grid[axis])
      continue;
    const Strata strata = executor.stratifyBlocks({&edge, 1}, kWideSearch);
    for (const Stratum &stratum : strata.all)
      for (const double share : {0.0, 0.3, 0.7, 1.0}) {
        const Cuboid &piece = stratum.pieceAt(share).first->place;
        Coordinate at;
        for (unsigned each = 0; each < 3; ++each)
          at[each] = piece.first[each] +
                     static_cast<std::uint64_t>(
                         share * static_cast<double>(piece.size(each) - 1));
        if (isBusy(at, axis))
          return "the kernel does not check its bounds, and the threads would "
                 "not come out even";
      }
  }
  return {};
}

Verdict Equivalence::compareTrials(Launch before, Launch after) const {
  std::array<bool, 3> regridded{};
  std::array grids{extentsOf(before.grid), extentsOf(after.grid)};
  const bool sameBlocks = before.grid == after.grid;
  for (unsigned axis = 0; axis < 3; ++axis) {
    const std::uint64_t size = extentsOf(before.block)[axis],
                        other = extentsOf(after.block)[axis];
    regridded[axis] = use.axes[axis].tiles && size != other;
    if (regridded[axis] && singlesOutBlocks(plan, use, axis))
      return {"the kernel picks blocks by their number"};
    if (!use.axes[axis].strides)
      continue;
    // Any number of threads will do, and equal numbers divide the work alike.
    const std::uint64_t width = std::lcm(size, other),
                        threads =
                            (grids[0][axis] * size + width - 1) / width * width;
    grids[0][axis] = threads / size;
    grids[1][axis] = threads / other;
  }
  before.grid = dimensionsOf(grids[0]);
  after.grid = dimensionsOf(grids[1]);
  ShapeTrial first(kernel, trialPlan, use, before, regridded),
      second(kernel, trialPlan, use, after, regridded);
  second.executor.memory.indexRange = first.executor.memory.indexRange;

  Comparison comparison(use.addsReals ? kRounding : 0);
  Verdict verdict;
  std::uint64_t reached = 0, needed = 0;
  bool wrote = false;
  for (unsigned number = 0;
       number < kNeededWindows ||
       (number < kWindows && first.spent < kOptionalWindowSteps);
       ++number) {
    const auto [window, counterpart] =
        windowsAt(number, use, {&before, &after});
    const TrialOutcome old = first.run(window), now = second.run(counterpart);
    for (const auto &[hazard, access] : now.hazards)
      if (hazard == Hazard::Untraced || !old.hazards.contains({hazard, access}))
        return {describeHazard(kernel, trialPlan, hazard, access)};
    if (!comparison.agree(old, now))
      return {"the results would differ"};
    if (readsFurther(old, now))
      return {"the kernel would read past its data"};
    wrote |= !old.stored.empty() || !old.pools.empty();
    reached = std::max(reached, old.dynamicSharedBytes);
    needed = std::max(needed, now.dynamicSharedBytes);
    if (!now.storesOfBlocks.empty() && !sameBlocks) {
      verdict.partialResults =
          nameOfBuffer(kernel, trialPlan,
                       trialPlan.data.rootOf(*now.storesOfBlocks.begin()));
      if (verdict.partialResults.empty())
        return {"the number of results would differ"};
    }
  }
  for (const ValueId access :
       {findUntried(trialPlan, use, second.reached),
        findUntriedStore(trialPlan, use, second.reached, regridded)})
    if (access != kNone)
      return {describeHazard(kernel, trialPlan, Hazard::Untried, access)};
  if (!wrote)
    return {"no results were seen that could be compared"};
  // Where the trial did not use just what the site gives, other data may need
  // any of it, and as much more as there are more threads.
  const std::uint64_t given = before.dynamicSharedBytes;
  verdict.dynamicSharedBytes =
      reached == given && !use.queues ? needed
      : needed == reached || after.block.volume() <= before.block.volume()
          ? std::max(given, reached <= given ? needed : 0)
          : std::max((given / before.block.volume() + 1) * after.block.volume(),
                     needed);

  return verdict;
}

} // namespace gpufeat
