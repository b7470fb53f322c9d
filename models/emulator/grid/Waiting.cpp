// Splits threads off that must wait, and wakes them.
//
// A barrier of the block counts warps, as the hardware does: a warp has arrived
// once all its living lanes have. Threads that have ended count as arrived at a
// barrier for the whole block, and at the cluster's.
//
// A shuffle or a vote names the lanes that take part, but the program does not
// keep that mask. So where another strand has lanes of the same warp, it waits
// until those can go no further by themselves.
#include "models/code/semantics/PtxOperation.h"
#include "models/emulator/grid/ThreadBlock.h"
#include "models/kernel/execute/Arithmetic.h"

namespace gpufeat::emulator {
namespace {

using Frames = std::vector<std::unique_ptr<CallFrame>>;

auto placeOf(const std::unique_ptr<CallFrame> &frame) {
  return std::tuple(frame->block, frame->next, frame->stackTop);
}

bool isBefore(const Frames &left, const Frames &right) {
  return std::ranges::lexicographical_compare(left, right, {}, placeOf,
                                              placeOf);
}

} // namespace

ThreadBlock::Strand &ThreadBlock::split(Strand &strand, const Mask &mask) {
  Strand &other = strands.emplace_back();
  other.threads = mask;
  other.polledBefore = strand.polledBefore;
  strand.threads.remove(mask);
  for (const auto &frame : strand.frames) {
    CallFrame &copy = *other.frames.emplace_back(takeFrame(frame->function));
    for (std::size_t slot = 0; slot < copy.slots.size(); ++slot)
      move(copy.slots[slot], frame->slots[slot], mask, false, warps);
    copy.call = frame->call;
    copy.returned = false;
    copy.running = mask;
    copy.called = frame->called & mask;
    std::tie(copy.block, copy.next, copy.stackTop) = placeOf(frame);
    copy.stackBase = frame->stackBase;
    frame->running.remove(mask);
    frame->called.remove(mask);
  }
  return other;
}

void ThreadBlock::suspend(Strand &strand, Mask mask, Wait wait,
                          const Mask &awaited) {
  Strand &waiting = mask == strand.threads ? strand : split(strand, mask);
  waiting.wait = wait;
  waiting.awaited = awaited;
}

/// A strand that waits has all its threads at one place.
void ThreadBlock::joinStrands() {
  for (auto kept = strands.begin(); kept != strands.end(); ++kept)
    for (auto other = std::next(kept); other != strands.end();) {
      // Those that wait for different things would only be split again.
      if (other->wait != kept->wait ||
          (kept->wait == Wait::Poll &&
           (kept->threads.warps & other->threads.warps) == 0) ||
          !std::ranges::equal(kept->frames, other->frames, {}, placeOf,
                              placeOf)) {
        ++other;
        continue;
      }
      kept->threads.add(other->threads);
      kept->awaited.add(other->awaited);
      while (!other->frames.empty()) {
        CallFrame &to = *kept->frames[other->frames.size() - 1],
                  &from = *other->frames.back();
        for (std::size_t slot = 0; slot < code.layout.frames[to.function].wide;
             ++slot)
          move(to.slots[slot], from.slots[slot], other->threads, true, warps);
        to.running = kept->threads;
        to.called.add(from.called);
        dropFrame(*other);
      }
      other = strands.erase(other);
    }
}

void ThreadBlock::countArrivals(Barrier &barrier) {
  for (const unsigned warp : SetBits{barrier.arriving.warps})
    if ((live.of(warp) & ~barrier.arriving.lanes[warp]) == 0) {
      barrier.arriving.warps ^= 1U << warp;
      ++barrier.warps;
    }
  const unsigned expected =
      barrier.expected != 0 ? barrier.expected : std::popcount(live.warps);
  if (barrier.warps == 0 || barrier.warps < expected)
    return;
  const std::uint32_t released = barrier.stayingWarps & ~barrier.arriving.warps;
  for (const unsigned warp : SetBits{released})
    tallies[warp] = {barrier.votes, barrier.voters};
  atBarrier.warps &= ~released;
  barrier.stayingWarps ^= released;
  barrier.warps = barrier.votes = barrier.voters = 0;
}

/// `bar.sync number, threads`, and `bar.red` has a vote after those.
bool ThreadBlock::arrive(Strand &strand, CallFrame &frame, const Step &step) {
  const Instruction &each = code.data.code[step.id];
  const Mask &mask = frame.running;
  const bool isPlain = each.op == Op::Barrier;
  if (isPlain && each.operands.empty() && barriers[0].warps == 0 &&
      mask == live)
    return true;
  const std::string_view name =
      isPlain ? std::string_view() : code.program.exact[each.immediate].name;
  const bool votes = isPlain ? !each.operands.empty()
                             : name.find(".red") != name.npos,
             stays = name.find(".arrive") == name.npos;
  const std::size_t given = each.operands.size() - (votes ? 1 : 0);
  for (const unsigned warp : SetBits{mask.warps}) {
    const std::uint32_t lanes = mask.lanes[warp];
    const auto read = [&](std::size_t at) {
      return at < given
                 ? operand(frame, step.id, at).warp(warp)[*SetBits{lanes}]
                 : 0;
    };
    Barrier &barrier = barriers[read(0) % kBarriers];
    barrier.expected = (read(1) + kWarpSize - 1) / kWarpSize;
    barrier.arriving.add(warp, lanes);
    barrier.voters += std::popcount(lanes);
    if (votes)
      barrier.votes += std::popcount(
          lanes & truthOf(operand(frame, step.id, given).warp(warp)));
    if (stays) {
      atBarrier.add(warp, lanes);
      barrier.stayingWarps |= 1U << warp;
    }
    countArrivals(barrier);
  }
  const Mask held = mask & atBarrier;
  if (!held.empty())
    suspend(strand, held, Wait::Barrier);
  return held.empty();
}

void ThreadBlock::collect(CallFrame &frame, const Step &step) {
  const Instruction &each = code.data.code[step.id];
  const bool isPlain = each.op == Op::Barrier;
  const Mnemonic name(isPlain ? std::string_view("bar")
                              : code.program.exact[each.immediate].name);
  if (isPlain)
    frame.slots[step.result].shape = Lanes::Varying;
  for (const unsigned warp : SetBits{frame.running.warps}) {
    const auto [votes, voters] = tallies[warp];
    std::fill_n(isPlain ? frame.slots[step.result].warp(warp)
                        : frame.results[warp].data(),
                kWarpSize,
                name.has("and")  ? Word{votes == voters}
                : name.has("or") ? Word{votes != 0}
                                 : votes);
  }
}

bool ThreadBlock::meetInWarp(Strand &strand, CallFrame &frame,
                             const Step &step) {
  const bool isBarrier = step.kind == Step::WarpBarrier;
  if (!isBarrier && strands.size() == 1)
    return true;
  Mask missing, held;
  for (const unsigned warp : SetBits{frame.running.warps}) {
    const std::uint32_t here = frame.running.lanes[warp],
                        absent =
                            live.lanes[warp] &
                            ~(isBarrier ? here : strand.threads.lanes[warp]);
    std::uint32_t members = isBarrier ? 0 : kAllLanes;
    for (const unsigned lane : SetBits{isBarrier && absent != 0 ? here : 0})
      members |= operand(frame, step.id, 0).warp(warp)[lane];
    missing.add(warp, members & absent);
  }
  if (missing.empty())
    return true;
  suspend(strand, frame.running, isBarrier ? Wait::Warp : Wait::Lanes, missing);
  return false;
}

void ThreadBlock::completeClusterBarrier() {
  if (std::ranges::all_of(cluster, [](const ThreadBlock &block) {
        return (block.live & block.atClusterBarrier) == block.live;
      }))
    for (ThreadBlock &block : cluster) {
      block.atClusterBarrier.warps = 0;
      block.hasMoved = true;
    }
}

bool ThreadBlock::wakeStrands() {
  for (Barrier &barrier : barriers)
    if (barrier.warps != 0 || !barrier.arriving.empty())
      countArrivals(barrier);
  if (!atClusterBarrier.empty())
    completeClusterBarrier();
  Mask atWarpBarrier;
  for (const Strand &strand : strands)
    if (strand.wait == Wait::Warp)
      atWarpBarrier.add(strand.threads);
  bool woke = false;
  for (Strand &strand : strands) {
    Mask missing = strand.awaited & live;
    missing.remove(strand.wait == Wait::Warp ? atWarpBarrier : strand.threads);
    const Mask held =
        strand.threads &
        (strand.wait == Wait::Barrier ? atBarrier : atClusterBarrier);
    const bool isAtBarrier =
        strand.wait == Wait::Barrier || strand.wait == Wait::Cluster;
    if (strand.wait == Wait::Poll ||
        (isAtBarrier ? held == strand.threads : !missing.empty()))
      continue;
    if (isAtBarrier && !held.empty())
      split(strand, held).wait = strand.wait;
    strand.wait = Wait::Nothing;
    woke = true;
  }
  return woke;
}

/// Of the strands that wait for lanes which are held up themselves, the one
/// that is furthest behind goes on without them.
bool ThreadBlock::wakeEarliest() {
  Mask polling;
  for (const Strand &strand : strands)
    if (strand.wait == Wait::Poll)
      polling.add(strand.threads);
  Strand *earliest = nullptr;
  for (Strand &strand : strands)
    if ((strand.wait == Wait::Warp || strand.wait == Wait::Lanes) &&
        (strand.awaited & polling).empty() &&
        (!earliest || isBefore(strand.frames, earliest->frames)))
      earliest = &strand;
  if (earliest)
    earliest->wait = Wait::Nothing;
  return earliest != nullptr;
}

} // namespace gpufeat::emulator
