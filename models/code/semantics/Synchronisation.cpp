// PTX's barriers, fences and pauses.
#include "models/code/semantics/Meanings.h"

namespace gpufeat::meaning {

Result oneInstruction(Builder &b, const PtxOperation &op) {
  return just(b.work(WorkKind::Integer, 1, firstResult(op), {}));
}

Result barrier(Builder &b, const PtxOperation &op) {
  if (op.name.hasAny({"warp", "arrive"}))
    return oneInstruction(b, op);
  if (op.results.empty() || op.operands.empty())
    return just(b.emit(Op::Barrier, {}));
  const Type result = op.results[0];
  const ValueId vote = b.cast(op.operands.back(), kBit);
  const ValueId zero = b.word(0);
  if (op.name.has("and")) {
    const ValueId dissent = b.spell(Op::Xor, {vote, b.constant(kBit, 1)});
    return just(b.cast(
        b.compare(b.emit(Op::Barrier, kWord, {dissent}), Equal, zero), result));
  }
  const ValueId sum = b.emit(Op::Barrier, kWord, {vote});
  return just(
      b.cast(op.name.has("or") ? b.compare(sum, Greater, zero) : sum, result));
}

Result memoryBarrier(Builder &b, const PtxOperation &op) {
  // A wait ends; its polling is no work of the kernel's.
  if (firstResult(op) == kBit) {
    b.emit(Op::Barrier, {});
    return just(b.constant(kBit, 1));
  }
  if (!op.name.has("expect_tx") || op.operands.size() < 2)
    return oneInstruction(b, op);
  return just(b.work(WorkKind::Expect, 1, firstResult(op), {op.operands[1]}));
}

Result fence(Builder &b, const PtxOperation &op) {
  const FenceScope scope = op.name.has("proxy")            ? FenceScope::Block
                           : op.name.has("sys")            ? FenceScope::System
                           : op.name.hasAny({"gl", "gpu"}) ? FenceScope::Device
                                                           : FenceScope::Block;
  return just(b.emit(Op::Fence, {}, {}, static_cast<int>(scope)));
}

Result sleep(Builder &b, const PtxOperation &op) {
  return just(b.work(WorkKind::Sleep, 1, {}, {op.operands[0]}));
}

} // namespace gpufeat::meaning
