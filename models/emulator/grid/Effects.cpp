// The steps that are more than arithmetic.
#include "models/emulator/grid/ThreadBlock.h"

#include "models/kernel/execute/Arithmetic.h"

namespace gpufeat::emulator {
namespace {

/// Adds a warp's values to a hash that is never zero.
void hashLanes(Word &hash, const Word *values, unsigned warp,
               std::uint32_t lanes) {
  hash = scramble(hash + lanes + (Word{warp} << 32));
  for (const unsigned lane : SetBits{lanes})
    hash = hash * 0x100000001b3 + values[lane];
  hash |= 1;
}

GPUFEAT_VECTORISED void copyCut(Word *__restrict to, const Word *from,
                                Word keep) {
  for (unsigned lane = 0; lane < kWarpSize; ++lane)
    to[lane] = from[lane] & keep;
}

GPUFEAT_VECTORISED bool reachesLocal(const Word *addresses) {
  Word any = 0;
  for (unsigned lane = 0; lane < kWarpSize; ++lane)
    any |= addresses[lane];
  return (any & kLocalAddressBit) != 0;
}

} // namespace

bool ThreadBlock::runStep(Strand &strand, CallFrame &frame, const Step &step) {
  const Instruction &each = code.data.code[step.id];
  if (worker.observer && step.kind <= Step::Observe)
    worker.observer->access(*worker.share, trace, step.id, frame, frame.running,
                            worker.visits | 1U << 31);
  switch (step.kind) {
  case Step::Load:
    load(strand, frame, step);
    break;
  case Step::Store:
    store(frame, step);
    break;
  case Step::Exact:
    runExact(strand, frame, step);
    break;
  case Step::Take:
    take(frame, step);
    break;
  case Step::Gather:
  case Step::WarpBarrier:
    return meetInWarp(strand, frame, step);
  case Step::Arrive:
    return arrive(strand, frame, step);
  case Step::Collect:
    collect(frame, step);
    break;
  case Step::ClusterArrive:
    atClusterBarrier.add(frame.running);
    completeClusterBarrier();
    break;
  case Step::ClusterWait:
    if ((atClusterBarrier & frame.running).empty())
      break;
    suspend(strand, frame.running, Wait::Cluster);
    return false;
  case Step::Call:
    openFrame(strand, each.immediate, step.id, frame.running);
    return false;
  case Step::CallByPointer:
    callByPointer(strand, frame, step);
    return false;
  case Step::Stack:
    changeStack(frame, step);
    break;
  case Step::Clock:
    state.hasSideEffects = true;
    frame.slots[step.result].fill(state.clock & each.type.mask());
    break;
  case Step::Fence:
    std::atomic_thread_fence(std::memory_order_seq_cst);
    break;
  case Step::Sleep:
    trace.sleep(operand(frame, step.id, 0), frame.running, 1);
    break;
  case Step::Unsupported:
    throw Fault{Fault::Kind::Unsupported,
                "it has " + code.refusals[step.first]};
  default:
    break;
  }
  return true;
}

void ThreadBlock::load(Strand &strand, CallFrame &frame, const Step &step) {
  const Instruction &each = code.data.code[step.id];
  const Lanes &address = frame.slots[step.operands[0]];
  const Mask &mask = frame.running;
  std::unique_lock lock(worker.vectorLock, std::defer_lock);
  if (step.count > 1 && each.has(BypassL1))
    lock.lock();
  // Warps with the same addresses get the same data, but for local memory.
  const Lanes::Shape shape =
      address.shape == Lanes::Varying ||
              (!each.has(InShared) && reachesLocal(address.data))
          ? Lanes::Varying
          : address.shape;
  std::uint32_t anyLanes = shape == Lanes::Uniform ? kAllLanes : 0;
  for (const unsigned warp :
       SetBits{shape == Lanes::SameInEachWarp ? mask.warps : 0})
    anyLanes |= mask.lanes[warp];
  for (auto &[access, slot] :
       std::span(worker.scalars).subspan(step.first, step.count)) {
    Lanes &result = frame.slots[slot];
    result.shape = shape;
    for (const unsigned warp : result.distinct(mask)) {
      const std::uint32_t lanes =
          shape == Lanes::Varying ? mask.lanes[warp] : anyLanes;
      state.memory.load(access, address.warp(warp), warp, lanes,
                        result.warp(warp));
      if (step.polls) {
        hashLanes(strand.polled, address.warp(warp), warp, lanes);
        hashLanes(strand.polled, result.warp(warp), warp, lanes);
      }
    }
  }
}

void ThreadBlock::store(CallFrame &frame, const Step &step) {
  const Lanes &address = frame.slots[step.operands[0]];
  std::unique_lock lock(worker.vectorLock, std::defer_lock);
  if (step.count > 1 && code.data.code[step.id].has(BypassL1))
    lock.lock();
  for (const unsigned warp : SetBits{frame.running.warps})
    for (auto &[access, slot] :
         std::span(worker.scalars).subspan(step.first, step.count))
      state.memory.store(access, address.warp(warp), warp,
                         frame.running.lanes[warp],
                         frame.slots[slot].warp(warp));
}

void ThreadBlock::runExact(Strand &strand, CallFrame &frame, const Step &step) {
  const Instruction &each = code.data.code[step.id];
  worker.in.resize(each.operands.size());
  worker.out.resize(code.program.exact[each.immediate].results);
  for (const unsigned warp : SetBits{frame.running.warps}) {
    for (std::size_t at = 0; at < worker.in.size(); ++at)
      worker.in[at] =
          frame.slots[code.layout.slots[each.operands[at]]].warp(warp);
    for (std::size_t at = 0; at < worker.out.size(); ++at)
      worker.out[at] = frame.results[at * warps + warp].data();
    const std::uint32_t lanes = frame.running.lanes[warp];
    code.decoded[step.first].run({worker.in, worker.out, lanes, warp, state});
    if (step.polls) {
      hashLanes(strand.polled, worker.in[0], warp, lanes);
      hashLanes(strand.polled, worker.out[0], warp, lanes);
    }
  }
}

void ThreadBlock::take(CallFrame &frame, const Step &step) const {
  const Instruction &each = code.data.code[step.id];
  const std::size_t first = (each.exactResult - std::size_t{1}) * warps;
  Lanes &result = frame.slots[step.result];
  result.shape = Lanes::Varying;
  for (const unsigned warp :
       SetBits{first < frame.results.size() ? frame.running.warps : 0})
    copyCut(result.warp(warp), frame.results[first + warp].data(),
            each.type.mask());
}

/// All threads share one top of the stack, so each gets what the most needs.
/// Nothing is given back before the function returns, unless all are together.
void ThreadBlock::changeStack(CallFrame &frame, const Step &step) {
  constexpr Word kAlignment = 16, kMostBytes = 512 << 10;
  const Instruction &each = code.data.code[step.id];
  Word most = 0;
  for (const unsigned warp :
       SetBits{each.operands.empty() ? 0 : frame.running.warps})
    for (const unsigned lane : SetBits{frame.running.lanes[warp]})
      most = std::max(most,
                      operand(frame, step.id, 0).warp(warp)[lane] & 0xffffffff);
  if (code.program.exact[each.immediate].results == 0) {
    if (frame.running == live)
      frame.stackTop = std::clamp(most, frame.stackBase, frame.stackTop);
    return;
  }
  frame.stackTop = (frame.stackTop + kAlignment - 1) & -kAlignment;
  for (unsigned warp = 0; warp < warps; ++warp)
    frame.results[warp].fill(kLocalAddressBit | frame.stackTop);
  frame.stackTop += most;
  if (frame.stackTop > kMostBytes)
    throw Fault{Fault::Kind::IllegalAddress, "its stack overflows"};
  state.memory.growLocal(frame.stackTop);
}

} // namespace gpufeat::emulator
