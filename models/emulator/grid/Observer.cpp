#include "models/emulator/grid/Observer.h"

#include "models/kernel/execute/Arithmetic.h"

namespace gpufeat::emulator {
namespace {

constexpr std::uint32_t kLocalRegion = 1, kUnnamedRegion = 2;
/// Besides the first and the last.
constexpr std::uint64_t kTracedBlocks = 24;
/// Past this, a block's log ends, and one request in so many is analysed.
constexpr std::size_t kMaxLoggedTouches = 1 << 15;
constexpr std::uint32_t kRequestsPerAnalysis = 8, kStrayRequests = 8;
/// A loop waits if this share of its repeats find nothing new. One that works
/// may meet the same place and value twice in a row too, but seldom.
constexpr double kWaitingShare = 0.2;

} // namespace

Observer::Observer(const Code &code, const ThreadPlaces &places,
                   const DeviceMemory &memory, const Allocation &parameters,
                   std::span<Allocation *const> named)
    : code(code), places(places), memory(memory), parameters(parameters),
      regions(kUnnamedRegion + 1), nextUnnamed(baseOfRegion(kUnnamedRegion)) {
  regions[kLocalRegion].space = Space::Local;
  const auto addRegion = [&](const Allocation &each, Space space) {
    if (shifts.try_emplace(&each, baseOfRegion(regions.size()) - each.address)
            .second)
      regions.push_back({.space = space, .placement = each.placement});
  };
  addRegion(parameters, Space::Constant);
  for (std::size_t index = 0; index < code.addresses.size(); ++index)
    if (code.program.variables[index].space == Space::Constant)
      if (const Allocation *each = memory.find(code.addresses[index]))
        addRegion(*each, Space::Constant);
  for (const Allocation *each : named)
    addRegion(*each, Space::Global);
  for (const ValueId id : code.layout.accesses)
    if (const Instruction &each = code.data.code[id];
        each.op == Op::Texture &&
        images.try_emplace(each.operands[0], regions.size()).second)
      regions.emplace_back();

  // One block at random from each of equal stretches of the grid.
  const Dim3 &grid = places.launch.grid;
  const std::uint64_t blocks = grid.volume(),
                      inner = blocks - std::min(blocks, 2UL),
                      draws = std::min(inner, kTracedBlocks);
  traced[0].weight = traced[blocks - 1].weight = 1;
  for (std::uint64_t draw = 0; draw < draws; ++draw) {
    const std::uint64_t first = inner / draws * draw +
                                std::min(draw, inner % draws),
                        length = inner / draws + (draw < inner % draws ? 1 : 0);
    traced[1 + first + scramble(draw) % length].weight =
        static_cast<double>(length);
  }
  for (const auto &[index, block] : traced)
    for (unsigned axis = 0; axis < 3 && block.weight > 0; ++axis)
      if (const auto next = neighbourOf(index, grid, axis))
        traced.try_emplace(*next);
}

Observer::Share &Observer::addShare() {
  const std::scoped_lock lock(mutex);
  Share &share = shares.emplace_back(
      Totals(code.plan, static_cast<double>(places.launch.grid.volume()),
             regions.size()),
      blankTrace(true));
  share.requests.resize(code.layout.accesses.size());
  share.waited.resize(code.data.flow.loops.size());
  return share;
}

Trace Observer::blankTrace(bool isTraced) const {
  return Trace::blank(code.blocks.size(), places.warps,
                      isTraced ? code.layout.accesses.size() : 0,
                      isTraced ? regions.size() : 0);
}

Word Observer::shiftOf(const Allocation *allocation) {
  const std::scoped_lock lock(mutex);
  const auto [entry, isNew] =
      shifts.try_emplace(allocation, nextUnnamed - allocation->address);
  if (isNew)
    nextUnnamed += (allocation->bytes + DeviceMemory::kAlignment) &
                   -DeviceMemory::kAlignment;
  return entry->second;
}

/// Leaves the addresses in `share.room`.
Space Observer::translate(Share &share, ValueId id, const Lanes &address,
                          const Mask &mask) {
  const Instruction &each = code.data.code[id];
  const unsigned firstWarp = *SetBits{mask.warps};
  const Word first = address.warp(firstWarp)[*SetBits{mask.lanes[firstWarp]}];
  const Space space = each.has(InShared) || (first & kSharedAddressBit) != 0
                          ? Space::Shared
                      : (first & kLocalAddressBit) != 0 ? Space::Local
                                                        : Space::Global;
  share.room.resize(std::size_t{kMaxWarps} * kWarpSize);
  const Allocation *known = nullptr;
  Word shift = space == Space::Local ? baseOfRegion(kLocalRegion) : 0;
  for (const unsigned warp : SetBits{mask.warps})
    for (unsigned lane = 0; lane < kWarpSize; ++lane) {
      const Word place = address.warp(warp)[lane] + each.immediate;
      if (space == Space::Global && (mask.lanes[warp] >> lane & 1) != 0 &&
          !(known && known->holds(place, 1))) {
        known = parameters.holds(place, 1) ? &parameters : memory.find(place);
        if (known) {
          const auto [entry, isNew] = share.shifts.try_emplace(known);
          shift = isNew ? entry->second = shiftOf(known) : entry->second;
        }
      }
      share.room[warp * kWarpSize + lane] = address.warp(warp)[lane] + shift;
    }
  return space == Space::Global
             ? regions[regionAmong(regions.size(),
                                   first + each.immediate + shift)]
                   .space
             : space;
}

void Observer::access(Share &share, Trace &trace, ValueId id,
                      const Frame &frame, const Mask &all,
                      std::uint32_t visit) {
  const std::uint32_t number = code.layout.accessNumbers[id];
  const bool isStray = trace.accesses.empty(),
             logs = !isStray && trace.touches.size() < kMaxLoggedTouches;
  if (isStray ? share.requests[number] >= kStrayRequests
              : !logs && trace.accesses[number].requests > 0 &&
                    scramble(visit) % kRequestsPerAnalysis != 0)
    return;
  ++share.requests[number];
  const Instruction &each = code.data.code[id];
  const auto operand = [&](unsigned at) -> const Lanes & {
    return frame.slots[code.layout.slots[each.operands[at]]];
  };
  Mask mask;
  for (const unsigned warp : SetBits{all.warps})
    mask.add(warp,
             all.lanes[warp] & (each.has(Sized) ? truthOf(operand(1).warp(warp))
                                                : kAllLanes));
  if (mask.empty())
    return;
  Space space = Space::Global;
  if (each.op == Op::Texture)
    texelAddresses(code.data, code.layout, frame, each,
                   baseOfRegion(images.at(each.operands[0])), mask, share.room);
  else
    space = translate(share, id, operand(0), mask);
  recordRequests({each,
                  number,
                  space,
                  {share.room.data(), Lanes::Varying},
                  mask,
                  logs || isStray ? 1.0 : kRequestsPerAnalysis,
                  countsByOne(code.data, each),
                  logs ? visit : 0},
                 share.patterns, isStray ? share.strays : trace);
}

void Observer::finishBlock(Share &share, std::uint64_t index, Trace &trace) {
  const double work = instructionsOf(code.plan, trace);
  share.totals.addControl(trace, 1, work);
  if (const auto found = traced.find(index); found != traced.end()) {
    found->second.work = work;
    found->second.trace = std::exchange(trace, {});
  }
}

/// How often a loop polls or retries here says nothing about a GPU. It counts
/// once, and the model adds what contention costs.
void Observer::dropWaiting(Execution &execution) const {
  const ControlFlow &flow = code.data.flow;
  for (std::uint32_t number = 0; number < flow.loops.size(); ++number) {
    const ControlFlow::Loop &loop = flow.loops[number];
    const BlockId before = flow.blocks[loop.header].predecessors.front();
    double inVain = 0;
    for (const Share &share : shares)
      inVain += share.waited[number];
    if (std::ranges::count(code.plan.retries, number, &Retry::loop) == 0 &&
        (inVain == 0 || inVain < kWaitingShare * (execution.warps[loop.header] -
                                                  execution.warps[before])))
      continue;
    for (const auto member :
         {&Execution::warps, &Execution::lanes, &Execution::slowestWarp,
          &Execution::slowestBlock})
      for (BlockId block = loop.header; block <= loop.latch; ++block) {
        std::vector<double> &counts = execution.*member;
        counts[block] = std::min(counts[block], counts[before]);
        execution.divergent[block] =
            std::min(execution.divergent[block], execution.warps[block]);
      }
    execution.sleepNs = 0;
  }
}

/// Here the first blocks empty a work queue before the others start. On a GPU
/// they draw from it side by side, and end together.
void Observer::shareQueue(Execution &execution) const {
  if (std::ranges::none_of(code.layout.accesses, [&](ValueId id) {
        const BlockId block = code.data.flow.blockOf[id];
        return code.data.code[id].op == Op::Atomic &&
               code.data.code[id].has(Counting) &&
               code.plan.dependence.bounds[id] &&
               code.data.spaceOf(id) != Space::Shared &&
               code.data.flow.blocks[block].loop != kNone &&
               execution.warps[block] > 0;
      }))
    return;
  execution.slowestBlock = execution.slowestWarp;
  execution.imbalance = 1;
}

Execution Observer::finish(const TouchedAllocations &touched) {
  Totals &totals = shares.front().totals;
  for (std::size_t index = 1; index < shares.size(); ++index)
    totals.addControl(shares[index].totals);
  for (const auto &[index, block] : traced)
    totals.addMemory(block.trace, block.weight);
  Execution execution = totals.finish();
  execution.isObserved = true;
  dropWaiting(execution);
  shareQueue(execution);
  for (std::size_t number = 0; number < execution.accesses.size(); ++number) {
    AccessCounts seen = std::exchange(execution.accesses[number], {});
    // Those of mere neighbours, which have no weight, count as strays.
    for (const auto &[index, block] : traced)
      seen.add(block.trace.accesses[number], block.weight == 0 ? 1e-6 : 0);
    for (const Share &share : shares)
      seen.add(share.strays.accesses[number], 1e-6);
    const BlockId block = code.data.flow.blockOf[code.layout.accesses[number]];
    if (seen.requests > 0)
      execution.accesses[number].add(seen,
                                     execution.warps[block] / seen.requests);
  }
  for (std::size_t index = 0; index < regions.size(); ++index) {
    execution.regions[index].space = regions[index].space;
    execution.regions[index].placement = regions[index].placement;
  }
  for (const auto &[allocation, use] : touched)
    if (const auto shift = shifts.find(allocation); shift != shifts.end()) {
      Execution::Region &region = execution.regions[regionAmong(
          regions.size(), allocation->address + shift->second)];
      for (const auto &[extent, real] :
           {std::pair{&region.read, use.read}, {&region.written, use.written}})
        if (extent->sectors() > 0 && real.sectors() > 0)
          extent->add({real.low + shift->second, real.high + shift->second});
    }
  const std::uint64_t typical = typicalOf(traced);
  execution.typical = std::move(traced[typical].trace);
  for (unsigned axis = 0; axis < 3 && !execution.typical.touches.empty();
       ++axis)
    if (const auto next = neighbourOf(typical, places.launch.grid, axis);
        next && traced.contains(*next))
      execution.neighbours[axis] = std::move(traced[*next].trace);
  return execution;
}

} // namespace gpufeat::emulator
