// Asynchronous copies: a thread's own (cp.async), and the bulk and tensor
// copies that one thread hands to the tensor memory accelerator (TMA).
//
// A copy is a load and a store that no register takes part in. The side in
// global memory counts as the instruction; the other is free.
#include "models/code/semantics/Meanings.h"
#include "models/formats/program/ControlFlow.h"

#include <algorithm>

namespace gpufeat {
namespace {

/// Emits one side of a bulk copy. `operands` are as `Flag::Bulk` says.
void bulkAccess(Builder &b, Op op, Values operands, std::uint16_t flags) {
  const std::int64_t offset = b.splitOffset(operands[0]);
  b.emit(op, {}, std::move(operands), offset, kBulkLaneBytes,
         flags | Async | Sized | Bulk | BypassL1);
}

meaning::Result threadCopy(Builder &b, const PtxOperation &op) {
  Values in = op.operands;
  // The instruction has the size as an operand, the intrinsic in its name.
  std::uint64_t bytes = op.name.has("4") ? 4 : op.name.has("8") ? 8 : 16;
  if (!op.isIntrinsic() && in.size() > 2) {
    bytes = b.constantOf(in[2]).value_or(bytes);
    in.erase(in.begin() + 2);
  }
  if (op.name.has("L2::cache_hint"))
    in.pop_back();
  if (in.size() < 2 || bytes == 0 || bytes > kBulkLaneBytes)
    return std::nullopt;
  Values source{in[1]};
  // What the source's size leaves over is filled with zeros. A predicate in its
  // place says to read nothing.
  if (in.size() > 2 && b.constantOf(in[2]) != bytes)
    source.push_back(b.typeOf(in[2]) == kBit
                         ? b.select(in[2], b.word(0), b.word(bytes), Free)
                         : in[2]);
  const std::int64_t from = b.splitOffset(source[0]), to = b.splitOffset(in[0]);
  b.emit(Op::Load, {}, source, from, bytes,
         Async | ReadOnly | (op.name.has("cg") ? BypassL1 : 0) |
             (source.size() > 1 ? Sized : 0));
  b.emit(Op::Store, {}, {in[0]}, to, bytes, Async | InShared | Free);
  return Values{};
}

meaning::Result bulkCopy(Builder &b, const PtxOperation &op) {
  const auto &words = op.name.words;
  const auto isSpace = [](std::string_view word) {
    return word == "global" || word.starts_with("shared");
  };
  const auto to = std::ranges::find_if(words, isSpace);
  if (op.isIntrinsic() || words.end() - to < 2 || !isSpace(to[1]) ||
      op.operands.size() < 3)
    return std::nullopt;
  const bool stores = *to == "global", remote = !stores && to[1] != "global";
  Values far{op.operands[stores ? 0 : 1], op.operands[2]};
  ValueId near = op.operands[stores ? op.widths[0] : 0];
  if (op.name.has("tensor")) {
    // `sizeTensorCopies` fills the size in.
    far[1] = b.emit(Op::Constant, kWord);
    const auto coordinates = op.operands.begin() + (stores ? 1 : 2);
    far.insert(far.end(), coordinates,
               coordinates + std::min<unsigned>(op.widths[stores ? 0 : 1] - 1,
                                                kMaxTensorRank));
  }
  const std::uint16_t tiled = op.name.has("tensor") ? Tiled : 0;
  // A reduction reads and writes at L2, which costs what a store does there.
  bulkAccess(b, stores ? Op::Store : Op::Load, far,
             tiled | (remote   ? InShared
                      : stores ? 0
                               : ReadOnly));
  bulkAccess(b, stores ? Op::Load : Op::Store, {near, far[1]}, InShared | Free);
  return Values{};
}

/// The `expect_tx` that a load's bytes count toward: the one before it, unless
/// its own block has one only after it. kNone where the function has none.
ValueId expectationOf(const Values &expectations, const ControlFlow &flow,
                      ValueId load) {
  if (expectations.empty())
    return kNone;
  const auto after = std::ranges::upper_bound(expectations, load);
  if (after == expectations.begin())
    return *after;
  const auto isBeside = [&](ValueId id) {
    return flow.blockOf[id] == flow.blockOf[load];
  };
  return after != expectations.end() && isBeside(*after) && !isBeside(after[-1])
             ? *after
             : after[-1];
}

/// The most of `loads` that one thread can run: those on two sides of a branch
/// do not add up.
unsigned mostOnOnePath(const Values &loads, const ControlFlow &flow) {
  const BlockId first = flow.blockOf[loads.front()];
  std::vector<unsigned> most(flow.blockOf[loads.back()] - first + 1);
  for (const ValueId load : loads)
    ++most[flow.blockOf[load] - first];
  for (BlockId at = 0; at < most.size(); ++at) {
    unsigned before = 0;
    for (const BlockId from : flow.blocks[first + at].predecessors)
      if (from >= first && from < first + at)
        before = std::max(before, most[from - first]);
    most[at] += before;
  }
  return std::ranges::max(most);
}

} // namespace

meaning::Result meaning::asyncCopy(Builder &b, const PtxOperation &op) {
  if (op.name.hasAny({"wait", "wait_group", "wait_all"})) {
    b.emit(Op::Wait, {}, {},
           op.operands.empty() ? 0 : b.constantOf(op.operands[0]).value_or(0));
    return Values{};
  }
  if (op.name.hasAny({"commit", "commit_group", "mbarrier", "prefetch"}))
    return oneInstruction(b, op);
  return op.name.has("bulk") ? bulkCopy(b, op) : threadCopy(b, op);
}

// A tile's size is in the tensor map, which the host makes. But a kernel must
// tell the barrier that its loads signal how many bytes to expect, so the loads
// that count toward one `expect_tx` share its bytes. A store has no such
// figure, and is taken to be as large as the first load.
void sizeTensorCopies(Program &program) {
  for (Function &code : program.functions) {
    Values expectations, loads, stores;
    for (ValueId id = 0; id < code.size(); ++id)
      if (code[id].isWork(WorkKind::Expect))
        expectations.push_back(id);
      else if (code[id].has(Tiled))
        (code[id].op == Op::Load ? loads : stores).push_back(id);
    if (loads.empty())
      continue;
    const ControlFlow flow(code);
    const auto bytesOfCopy = [&](ValueId copy) -> std::int64_t & {
      return code[code[copy].operands[1]].immediate;
    };
    std::map<ValueId, Values> byExpectation;
    for (const ValueId load : loads)
      byExpectation[expectationOf(expectations, flow, load)].push_back(load);
    for (const auto &[expectation, sharers] : byExpectation) {
      if (expectation == kNone)
        continue;
      const Instruction &bytes = code[code[expectation].operands[0]];
      const unsigned shares = mostOnOnePath(sharers, flow);
      for (const ValueId load : sharers)
        bytesOfCopy(load) =
            bytes.op == Op::Constant ? bytes.immediate / shares : 0;
    }
    for (const ValueId store : stores)
      bytesOfCopy(store) = bytesOfCopy(loads.front());
  }
}

} // namespace gpufeat
