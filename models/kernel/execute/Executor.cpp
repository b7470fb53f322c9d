#include "models/kernel/execute/Executor.h"

#include "models/base/Error.h"
#include "models/kernel/execute/Arithmetic.h"

#include <cassert>
#include <cmath>
#include <utility>

namespace gpufeat {
namespace {

constexpr std::size_t kMaxCallDepth = 64, kMaxFrameBytes = 256 << 20;
/// A step of one warp is the unit of effort; these take several times as long.
constexpr unsigned kStepsPerInstruction = 2, kStepsPerRequest = 3;
/// The log of one thread block stops here; its start tells enough.
constexpr std::size_t kMaxTouches = 1 << 18;

} // namespace

Executor::Executor(const Kernel &kernel, const Plan &plan, const Launch &launch,
                   const Effort &effort)
    : memory(kernel, plan, launch), endless(plan.loops.size()),
      estimatedLengths(plan.loops.size()), skippedOutcomes(plan.loops.size()),
      coarseLoops(plan.loops.size()),
      probabilities(plan.data.flow.blocks.size(), -1), plan(plan),
      launch(launch), effort(effort), places(kernel, launch),
      warps(places.warps), sortedLoops(plan.loops.size()) {}

Trace Executor::run(const Dim3 &block) {
  blockId = block;
  // A loop that proves endless gets an assumed length, and the block reruns.
  constexpr int kMaxRuns = 3;
  for (int runs = 1;; ++runs) {
    trace = Trace::blank(plan.data.flow.blocks.size(), warps,
                         plan.steps.accesses.size(), memory.regionCount());
    trace.events.reserve(usualEvents);
    trace.touches.reserve(usualTouches);
    stepsBefore = steps;
    foundEndless = false;
    logging = true;
    memory.startBlock(block.x +
                      launch.grid.x * (block.y + launch.grid.y * block.z));
    recursion.clear();
    runFunction(0, kNone, places.all);
    assert(depth == 0 && !loopRun && weight == 1 && "a run leaves no state");
    usualEvents = trace.events.size();
    usualTouches = trace.touches.size();
    if (!foundEndless || runs == kMaxRuns)
      return std::move(trace);
  }
}

bool Executor::overBudget() {
  const bool over = steps - stepsBefore > effort.maxSteps;
  trace.truncated |= over;
  return over;
}

Frame &Executor::openFrame(std::uint32_t function) {
  if (depth == frames.size())
    frames.emplace_back();
  Frame &opened = frames[depth++];
  if (opened.function == function)
    return opened;
  const Steps::Frame &layout = plan.steps.frames[function];
  if (depth * Frame::bytesFor(layout, warps) > kMaxFrameBytes)
    throw Error("the kernel holds more values at once than fit the limit of "
                "{} bytes",
                kMaxFrameBytes);
  opened.layOut(plan.data, plan.steps, function, warps);
  for (const ValueId id : layout.presets)
    if (plan.data.code[id].op < Op::Register)
      opened.slots[plan.steps.slots[id]].fill(
          memory.preset(plan.data.code[id]));
  steps += layout.slots;
  return opened;
}

void Executor::setRegister(SpecialRegister name, Lanes &result) {
  if (name == SpecialRegister::Clock)
    result.fill(memory.counters.back());
  else
    places.read(name, blockId, result);
}

Interval Executor::rangeOfPreset(ValueId id, const Cuboid &blocks) {
  using enum SpecialRegister;
  const Instruction &each = plan.data.code[id];
  if (const ValueId load = plan.data.loadOf(id); load != kNone) {
    const Instruction &whole = plan.data.code[load];
    const auto bits =
        memory.givenAt(memory.preset(plan.data.code[whole.operands[0]]) +
                       whole.immediate + (id == load ? 0 : each.immediate));
    return bits ? Interval::of(*bits, each.type) : Interval::all(each.type);
  }
  if (each.op != Op::Register)
    return Interval::of(each.op == Op::Parameter ? 0 : memory.preset(each),
                        each.type);
  const auto name = static_cast<SpecialRegister>(each.immediate);
  const unsigned axis = each.immediate % 3;
  const auto from = [](long double first, long double last) {
    return Interval{first, last};
  };
  if (name >= BlockX && name <= BlockZ)
    return from(blocks.first[axis], blocks.last[axis]);
  if (name <= ThreadZ)
    return from(
        0,
        std::array{launch.block.x, launch.block.y, launch.block.z}[axis] - 1);
  if (name == Lane || name == Warp)
    return from(0, (name == Lane ? kWarpSize : warps) - 1);
  WarpWords words;
  Lanes same{words.data()};
  setRegister(name, same);
  return Interval::of(words[0], each.type);
}

Strata Executor::stratifyBlocks(std::span<const Cuboid> blocks,
                                std::size_t width) {
  const Guards &guards = plan.guards.back();
  return stratify({plan.data, guards, memory,
                   [&](std::uint32_t node, const Cuboid &place) {
                     return rangeOfPreset(guards.nodes[node].value, place);
                   }},
                  blocks, width);
}

void Executor::setPreset(ValueId id, const Mask &mask) {
  const Instruction &each = plan.data.code[id];
  if (each.op == Op::Register)
    return setRegister(static_cast<SpecialRegister>(each.immediate), value(id));
  if (each.op != Op::Parameter)
    return;
  const auto position = static_cast<std::size_t>(each.immediate);
  if (!caller() || position >= plan.data.code[frame->call].operands.size())
    return value(id).fill(0);
  const ValueId given = plan.data.code[frame->call].operands[position];
  move(value(id), caller()->slots[plan.steps.slots[given]], mask, false, warps);
}

void Executor::runFunction(std::uint32_t function, ValueId call,
                           const Mask &mask) {
  trace.truncated |= depth == kMaxCallDepth;
  if (depth == kMaxCallDepth || overBudget())
    return;
  Frame *const outer = std::exchange(frame, &openFrame(function));
  LoopRun *const around = std::exchange(loopRun, nullptr);
  frame->call = call;
  frame->returned = false;
  for (const ValueId id : plan.steps.frames[function].presets)
    setPreset(id, mask);
  pending(frame->entry) = mask;
  runBlocks(frame->entry, plan.data.entries[function + 1] - 1, false);
  frame = outer;
  loopRun = around;
  --depth;
}

/// Recursion is thinned level by level: once a level has seen many calls, one
/// runs for several. That keeps a tree of any size to a few calls a level.
void Executor::runCall(ValueId call, const Mask &mask) {
  constexpr double kCallsPerLevel = 24;
  const std::uint32_t function = plan.data.code[call].immediate;
  const bool resultInSlice = plan.data.code[call + 1].op == Op::Part &&
                             plan.dependence.inSlice[call + 1];
  if (function != frame->function || resultInSlice || effort.exhaustive ||
      !overThorough())
    return runFunction(function, call, mask);
  recursion.resize(std::max(recursion.size(), depth + 1));
  Level &level = recursion[depth];
  level.calls += weight;
  level.waiting += weight;
  if (level.waiting <
      2 * unitInterval(scramble(++visits)) * level.calls / kCallsPerLevel)
    return;
  const double ownWeight =
      std::exchange(weight, std::exchange(level.waiting, 0));
  runFunction(function, call, mask);
  weight = ownWeight;
}

void Executor::runBlocks(BlockId first, BlockId last, bool insideLoop) {
  const ControlFlow &flow = plan.data.flow;
  steps += (last - first) / 16;
  for (BlockId block = first; block <= last; ++block) {
    if (pending(block).empty())
      continue;
    if (flow.isHeader(block) && !(insideLoop && block == first)) {
      runLoop(flow.blocks[block].loop);
      block = flow.loops[flow.blocks[block].loop].latch;
    } else {
      runBlock(block);
    }
  }
}

void Executor::runBlock(BlockId block) {
  const Mask mask = pending(block);
  assert(!mask.empty() && "only a block that threads reach is run");
  pending(block).warps = 0;
  trace.count(block, warps, mask, weight);
  memory.counters.back() += static_cast<Word>(plan.costs.blocks[block].cycles);
  trace.cycles +=
      weight * std::popcount(mask.warps) * plan.costs.blocks[block].cycles;
  steps += kStepsPerInstruction + std::popcount(mask.warps);
  ++visits;
  for (const ValueId id : plan.steps.blocks[block])
    runInstruction(id, mask);
  leaveBlock(block, mask);
}

void Executor::runInstruction(ValueId id, const Mask &mask) {
  const Instruction &each = plan.data.code[id];
  steps += kStepsPerInstruction;
  if (observer)
    observer(id, mask);
  if (isAccess(each.op) || each.op == Op::Part)
    return each.has(Sized) ? runSized(id, mask) : runAccess(id, mask);
  if (each.isWork(WorkKind::Sleep))
    return trace.sleep(value(each.operands[0]), mask, weight);
  if (each.op == Op::Call)
    return runCall(id, mask);
  Lanes &result = value(id);
  if (each.op == Op::Register)
    return setRegister(SpecialRegister::Clock, result);
  if (each.operands.empty())
    return result.fill(1);
  const auto operand = [&](std::size_t position) {
    const bool there = position < each.operands.size() &&
                       plan.dependence.inSlice[each.operands[position]];
    return each.operands[there ? position : 0];
  };
  const ValueId a = operand(0), b = operand(1);
  if (each.op == Op::Select && plan.dependence.bounds[id])
    observeChoice(id, mask);
  compute(each, result,
          {&value(a), &value(b), &value(operand(2)), plan.data.code[a].type,
           plan.data.code[b].type},
          mask);
  if (result.shape == Lanes::Varying)
    steps += std::popcount(mask.warps);
  if (each.op == Op::Compare && loopRun)
    observeLimit(id);
}

Space Executor::spaceOf(ValueId access, const Lanes &address,
                        const Mask &mask) const {
  const Space space = plan.data.spaceOf(access);
  if (space != Space::Unknown)
    return space;
  const unsigned warp = *SetBits{mask.warps};
  const Word first = address.warp(warp)[*SetBits{mask.lanes[warp]}];
  // One that was cut to 32 bits and widened again has lost its region.
  if (first >> 32 == kSharedAddressBit >> 32)
    return Space::Shared;
  const Space found = memory.region(memory.regionOf(first)).space;
  return found == Space::Unknown ? Space::Global : found;
}

void Executor::record(ValueId id, Space space, const Lanes &address,
                      const Mask &mask) {
  const Instruction &each = plan.data.code[id];
  const std::size_t touches = trace.touches.size();
  recordRequests({each, plan.steps.accessNumbers[id], space, address, mask,
                  weight, countsByOne(plan.data, each),
                  logging && touches < kMaxTouches ? visits : 0},
                 patterns, trace);
  steps += (trace.touches.size() - touches) / 2;
}

void Executor::runAccess(ValueId id, const Mask &mask) {
  const Instruction &each = plan.data.code[id];
  const ValueId access = each.op == Op::Part ? each.operands[0] : id;
  const Instruction &whole = plan.data.code[access];
  Lanes address = value(whole.operands[0]);
  if (each.op == Op::Texture)
    address =
        texelAddresses(plan.data, plan.steps, *frame, each,
                       memory.region(memory.imageOf(id)).base, mask, texels);
  const Space space = spaceOf(access, address, mask);
  steps += std::uint64_t{kStepsPerRequest} * std::popcount(mask.warps);
  if (each.op != Op::Part)
    record(id, space, address, mask);
  if (!plan.dependence.inSlice[id])
    return;
  Word offset = whole.immediate;
  offset += each.op == Op::Part ? each.immediate : 0;
  if (each.op == Op::Store) {
    for (const ValueId stored : std::span(each.operands).subspan(1)) {
      const Type type = plan.data.code[stored].type;
      if (type.bits != 0)
        memory.write(value(stored), type, address, offset, space, mask);
      offset += (type.bits + 7) / 8;
    }
  } else if (each.op == Op::Atomic && each.operands.size() > 1) {
    memory.exchange(id, value(id), address, value(each.operands[1]), mask);
  } else if (each.type.bits != 0) {
    memory.read(id, value(id), address, offset, space, mask);
  }
}

void Executor::leaveBlock(BlockId block, const Mask &mask) {
  const ValueId id = plan.data.flow.blocks[block].end - 1;
  const Instruction &last = plan.data.code[id];
  if (last.op == Op::Jump)
    return follow(block, 0, mask);
  if (last.op == Op::Return) {
    if (caller())
      frame->giveResults(plan.data, plan.steps, last, mask, *caller(), warps);
    return;
  }

  const Lanes &condition = value(last.operands[0]);
  if (const int side = imposedSide(id); side >= 0)
    return follow(block, side, mask);
  if (condition.shape == Lanes::Uniform && probabilities[block] < 0)
    return follow(block, condition.data[0] != 0 ? 0 : 1, mask);
  Mask taken, notTaken;
  for (const unsigned warp : SetBits{mask.warps}) {
    std::uint32_t truth = 0;
    if (probabilities[block] < 0)
      truth = truthOf(condition.warp(warp));
    for (unsigned lane = 0; probabilities[block] >= 0 && lane < kWarpSize;
         ++lane) {
      const Word thread =
          condition.shape == Lanes::Uniform ? 0 : warp * kWarpSize + lane;
      truth |= unitInterval(scramble(Word{visits} << 10 | thread)) <
                       probabilities[block]
                   ? 1U << lane
                   : 0;
    }
    taken.add(warp, mask.lanes[warp] & truth);
    notTaken.add(warp, mask.lanes[warp] & ~truth);
  }
  trace.divergent[block] +=
      weight * std::popcount(taken.warps & notTaken.warps);
  // A jump back overwrites phis that the way out may still have to read.
  const bool backFirst = static_cast<BlockId>(last.immediate) <= block;
  follow(block, backFirst ? 1 : 0, backFirst ? notTaken : taken);
  follow(block, backFirst ? 0 : 1, backFirst ? taken : notTaken);
}

void Executor::follow(BlockId block, unsigned side, const Mask &mask) {
  if (mask.empty())
    return;
  const BlockId next = plan.data.flow.blocks[block].successors[side];
  const bool keepOthers =
      !pending(next).empty() || (next <= block && hasParkedThreads(next));
  for (const auto &[to, from] : plan.steps.moves[block][side]) {
    move(frame->slots[to], frame->slots[from], mask, keepOthers, warps);
    steps += frame->slots[to].shape == Lanes::Varying
                 ? std::popcount(mask.warps)
                 : 1;
  }
  pending(next).add(mask);
}

} // namespace gpufeat
