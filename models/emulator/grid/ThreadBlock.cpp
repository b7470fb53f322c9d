// Takes a strand through basic blocks and calls.
#include "models/emulator/grid/ThreadBlock.h"

#include "models/kernel/execute/Arithmetic.h"

#include <cstring>

namespace gpufeat::emulator {
namespace {

/// CUDA's limit for a thread is 512 KiB.
constexpr Word kMaxStackBytes = 512 << 10, kFrameAlignment = 16;
constexpr std::size_t kMaxCallDepth = 2048;
constexpr std::uint32_t kVisitsPerTick = 1 << 10;
/// A loop that also works yields only after so many equal polls.
constexpr std::uint32_t kRepeatsOfWorkingLoop = 256;
/// One that retries along changing paths never polls equally, and may keep the
/// holder of its lock from running. So whole warps yield after so many laps,
/// and lanes, which had better stay with their warp, after so many.
constexpr std::uint32_t kLapsOfWarps = 256, kLapsOfLanes = 1 << 16;

} // namespace

std::unique_ptr<CallFrame> ThreadBlock::takeFrame(std::uint32_t function) {
  if (auto &spare = worker.spareFrames[function]; !spare.empty()) {
    std::unique_ptr<CallFrame> frame = std::move(spare.back());
    spare.pop_back();
    return frame;
  }
  auto frame = std::make_unique<CallFrame>();
  frame->layOut(code.data, code.layout, function, warps);
  frame->results.resize(std::size_t{code.functions[function].mostResults} *
                        warps);
  for (const ValueId preset : code.layout.frames[function].presets) {
    const Instruction &each = code.data.code[preset];
    const auto index = static_cast<Word>(each.immediate);
    Word bits = index;
    if (each.op == Op::Variable) {
      bits = code.addresses[index];
    } else if (each.op == Op::Argument || each.op == Op::ArgumentAddress) {
      const Word address =
          worker.parameters.address + (index < worker.parameterOffsets.size()
                                           ? worker.parameterOffsets[index]
                                           : 0);
      bits = each.op == Op::ArgumentAddress ? address : 0;
      if (each.op == Op::Argument &&
          worker.parameters.holds(address + each.size, sizeof bits))
        std::memcpy(&bits,
                    worker.parameters.data() +
                        (address - worker.parameters.address) + each.size,
                    sizeof bits);
    }
    frame->slots[code.layout.slots[preset]].fill(bits & each.type.mask());
  }
  return frame;
}

void ThreadBlock::dropFrame(Strand &strand) {
  const std::uint32_t function = strand.frames.back()->function;
  worker.spareFrames[function].push_back(std::move(strand.frames.back()));
  strand.frames.pop_back();
}

void ThreadBlock::openFrame(Strand &strand, std::uint32_t function,
                            ValueId call, const Mask &mask) {
  CallFrame *caller =
      strand.frames.empty() ? nullptr : strand.frames.back().get();
  CallFrame &frame = *strand.frames.emplace_back(takeFrame(function));
  frame.call = call;
  frame.returned = false;
  frame.running.warps = frame.called.warps = 0;
  frame.block = frame.entry;
  frame.pending(frame.entry) = mask;
  frame.stackBase =
      caller ? (caller->stackTop + kFrameAlignment - 1) & -kFrameAlignment : 0;
  frame.stackTop = frame.stackBase + code.functions[function].stackBytes;
  if (frame.stackTop > kMaxStackBytes || strand.frames.size() > kMaxCallDepth)
    throw Fault{Fault::Kind::IllegalAddress, "its stack overflows"};
  state.memory.growLocal(frame.stackTop);
  for (const ValueId preset : code.layout.frames[function].presets) {
    const Instruction &each = code.data.code[preset];
    Lanes &value = frame.slots[code.layout.slots[preset]];
    if (each.op == Op::Register) {
      worker.places.read(static_cast<SpecialRegister>(each.immediate), id,
                         value);
    } else if (each.op == Op::Variable) {
      const Word address = code.addresses[each.immediate];
      value.fill((address & kSharedAddressBit) != 0
                     ? inBlock(address, state.memory.rank)
                 : (address & kLocalAddressBit) != 0 ? address + frame.stackBase
                                                     : address);
    } else if (each.op == Op::Parameter && caller) {
      // A call through a pointer has that first.
      const std::size_t at =
          each.immediate + (code.data.code[call].op == Op::Exact ? 1 : 0);
      if (at < code.data.code[call].operands.size())
        move(value, operand(*caller, call, at), mask, false, warps);
    }
  }
}

void ThreadBlock::start(const Dim3 &place) {
  const Dim3 &grid = worker.places.launch.grid;
  id = place;
  state.index = id.x + grid.x * (id.y + grid.y * id.z);
  live = worker.places.all;
  atBarrier.warps = atClusterBarrier.warps = 0;
  for (Barrier &barrier : barriers)
    barrier.arriving.warps = barrier.stayingWarps = barrier.warps =
        barrier.votes = barrier.voters = 0;
  if (worker.observer)
    trace = worker.observer->blankTrace(worker.observer->isTraced(state.index));
  Strand &strand = strands.emplace_back();
  strand.threads = live;
  openFrame(strand, 0, kNone, live);
}

ThreadBlock::Progress ThreadBlock::run() {
  hasMoved = false;
  if (strands.empty())
    return Progress::Finished;
  for (Strand &strand : strands)
    if (strand.wait == Wait::Poll)
      strand.wait = Wait::Nothing;
  while (true) {
    // Running one may add others.
    for (auto strand = strands.begin(); strand != strands.end();) {
      runStrand(*strand);
      strand =
          strand->frames.empty() ? strands.erase(strand) : std::next(strand);
    }
    if (strands.empty())
      break;
    joinStrands();
    if (wakeStrands() || wakeEarliest()) {
      hasMoved = true;
      continue;
    }
    return std::ranges::count(strands, Wait::Poll, &Strand::wait) != 0
               ? Progress::Polling
               : Progress::Blocked;
  }
  hasMoved = true;
  if (worker.observer)
    worker.observer->finishBlock(*worker.share, state.index, trace);
  return Progress::Finished;
}

ValueId ThreadBlock::position() const { return lastStep ? lastStep->id : 0; }

void ThreadBlock::runStrand(Strand &strand) {
  while (strand.wait == Wait::Nothing && !strand.frames.empty()) {
    CallFrame &frame = *strand.frames.back();
    if (frame.running.empty() && !enterBlock(strand, frame))
      continue;
    const std::vector<Step> &steps = code.blocks[frame.block];
    Lanes *const slots = frame.slots.data();
    const Step *step = steps.data() + frame.next,
               *end = steps.data() + steps.size();
    for (; step != end; ++step) {
      if (step->kind == Step::Compute) {
        compute(code.data.code[step->id], slots[step->result],
                {&slots[step->operands[0]], &slots[step->operands[1]],
                 &slots[step->operands[2]], step->types[0], step->types[1]},
                frame.running);
        continue;
      }
      lastStep = step;
      frame.next = step + 1 - steps.data();
      if (!runStep(strand, frame, *step))
        break;
    }
    if (step == end)
      leaveBlock(strand, frame);
  }
}

/// Gives false where the function is over, or its threads have to wait.
bool ThreadBlock::enterBlock(Strand &strand, CallFrame &frame) {
  const BlockId end = frame.entry + frame.waiting.size();
  while (frame.block < end && frame.pending(frame.block).empty())
    ++frame.block;
  if (frame.block == end) {
    dropFrame(strand);
    return false;
  }
  frame.running = frame.pending(frame.block);
  frame.pending(frame.block).warps = 0;
  frame.next = 0;
  state.clock +=
      static_cast<Word>(code.plan.costs.blocks[frame.block].cycles) + 1;
  if (worker.observer)
    trace.count(frame.block, warps, frame.running, 1);
  if (++worker.visits % kVisitsPerTick == 0)
    worker.tick();
  if (strand.polled == 0 || !code.data.flow.isHeader(frame.block))
    return true;

  // An iteration whose polls gave what the last one's did has waited in vain.
  const std::uint32_t loop = code.data.flow.blocks[frame.block].loop;
  const bool isSame = strand.polled == strand.polledBefore;
  strand.polledBefore = std::exchange(strand.polled, 0);
  strand.repeats = isSame ? strand.repeats + 1 : 0;
  hasMoved |= !isSame;
  const bool waits = isSame && (code.onlyWaits[loop] ||
                                strand.repeats >= kRepeatsOfWorkingLoop);
  const auto splitsWarp = [&] {
    Mask others = strand.threads;
    others.remove(frame.running);
    return (others.warps & frame.running.warps) != 0;
  };
  ++strand.laps;
  if (!waits && (strand.laps < kLapsOfWarps ||
                 (strand.laps < kLapsOfLanes && splitsWarp())))
    return true;
  strand.repeats = strand.laps = 0;
  if (worker.share && waits && code.onlyWaits[loop])
    worker.share->waited[loop] += std::popcount(frame.running.warps);
  suspend(strand, frame.running, Wait::Poll);
  return false;
}

void ThreadBlock::leaveBlock(Strand &strand, CallFrame &frame) {
  const BlockId block = frame.block;
  const ValueId end = code.data.flow.blocks[block].end - 1;
  const Instruction &last = code.data.code[end];
  const Mask &mask = frame.running;
  if (last.op == Op::Return) {
    leaveFunction(strand, last, Mask(mask));
  } else if (last.op == Op::Jump) {
    follow(frame, block, 0, mask);
  } else if (const Lanes &condition = operand(frame, end, 0);
             condition.shape == Lanes::Uniform) {
    follow(frame, block, condition.data[0] != 0 ? 0 : 1, mask);
  } else {
    std::array<Mask, 2> sides;
    for (const unsigned warp : SetBits{mask.warps}) {
      const std::uint32_t truth = truthOf(condition.warp(warp));
      sides[0].add(warp, mask.lanes[warp] & truth);
      sides[1].add(warp, mask.lanes[warp] & ~truth);
    }
    if (worker.observer)
      trace.divergent[block] += std::popcount(sides[0].warps & sides[1].warps);
    // A jump back overwrites phis that the way out may still have to read.
    const unsigned first =
        static_cast<BlockId>(last.immediate) <= block ? 1 : 0;
    follow(frame, block, first, sides[first]);
    follow(frame, block, 1 - first, sides[1 - first]);
  }
  frame.running.warps = 0;
}

void ThreadBlock::follow(CallFrame &frame, BlockId from, unsigned side,
                         const Mask &mask) {
  if (mask.empty())
    return;
  const BlockId next = code.data.flow.blocks[from].successors[side];
  Mask &there = frame.pending(next);
  for (const auto &[to, source] : code.layout.moves[from][side])
    move(frame.slots[to], frame.slots[source], mask, !there.empty(), warps);
  if (there.empty())
    there = mask;
  else
    there.add(mask);
  frame.block = std::min(frame.block, next);
}

void ThreadBlock::leaveFunction(Strand &strand, const Instruction &last,
                                const Mask &mask) {
  const auto how = static_cast<Leaving>(last.immediate);
  CallFrame &frame = *strand.frames.back();
  if (how == Leaving::Trap)
    throw Fault{Fault::Kind::Trap, "it traps"};
  if (how == Leaving::Exit || strand.frames.size() == 1) {
    live.remove(mask);
    strand.threads.remove(mask);
    for (const auto &each : strand.frames)
      each->running.remove(mask);
    return;
  }
  CallFrame &caller = *strand.frames.end()[-2];
  if (code.data.code[frame.call].op == Op::Call)
    return frame.giveResults(code.data, code.layout, last, mask, caller, warps);
  for (std::size_t at = 0;
       at < std::min(last.operands.size(), caller.results.size() / warps);
       ++at) {
    Lanes result{caller.results[at * warps].data(), Lanes::Varying};
    move(result, frame.slots[code.layout.slots[last.operands[at]]], mask, true,
         warps);
  }
}

/// The step is repeated for each function that its threads point to.
void ThreadBlock::callByPointer(Strand &strand, CallFrame &frame,
                                const Step &step) {
  Mask rest = frame.running, callers;
  rest.remove(frame.called);
  if (rest.empty()) {
    frame.called.warps = 0;
    return;
  }
  const Lanes &pointer = operand(frame, step.id, 0);
  const unsigned firstWarp = *SetBits{rest.warps};
  const Word target = pointer.warp(firstWarp)[*SetBits{rest.lanes[firstWarp]}];
  for (const unsigned warp : SetBits{rest.warps})
    for (const unsigned lane : SetBits{rest.lanes[warp]})
      callers.add(warp, pointer.warp(warp)[lane] == target ? 1U << lane : 0);
  const auto function = code.functionsByAddress.find(target);
  if (function == code.functionsByAddress.end())
    throw Fault{
        target >> 56 == functionAddress("") >> 56 ? Fault::Kind::Unsupported
                                                  : Fault::Kind::IllegalAddress,
        fmt::format("it calls through the pointer {:#x}, which leads to no "
                    "function of its own file",
                    target)};
  frame.called.add(callers);
  --frame.next;
  openFrame(strand, function->second, step.id, callers);
}

} // namespace gpufeat::emulator
