// PTX's loads, stores, atomics and textures, and its address spaces.
#include "models/code/semantics/Meanings.h"

namespace gpufeat::meaning {
namespace {

/// Without what follows the values: a cache policy, or the barrier to signal.
Values addressAndValues(const PtxOperation &op) {
  Values operands = op.operands;
  if (operands.size() > 2 &&
      (op.name.has("L2::cache_hint") || op.name.hasPrefix("mbarrier::")))
    operands.pop_back();
  return operands;
}

/// Whether it is a variable's address with offsets added, all in 64 bits.
bool startsAtVariable(const Builder &b, ValueId address) {
  for (; b.typeOf(address).bits == 64; address = b.code[address].operands[0])
    if (const Op op = b.code[address].op; op != Op::Add && op != Op::Copy)
      return op == Op::Variable;
  return false;
}

} // namespace

std::uint16_t accessFlags(const Mnemonic &name) {
  const bool bypasses =
      name.hasAny({"cg", "cv", "volatile", "relaxed", "acquire"});
  return (name.hasPrefix("shared") ? InShared : 0) | (bypasses ? BypassL1 : 0) |
         (name.has("nc") || name.is({"ldg", "ldu"}) ? ReadOnly : 0);
}

Result load(Builder &b, const PtxOperation &op) {
  ValueId address = op.operands[0];
  const std::int64_t offset = b.splitOffset(address);
  return b.load(address, offset, op.results, accessFlags(op.name));
}

Result store(Builder &b, const PtxOperation &op) {
  ValueId address = op.operands[0];
  const std::int64_t offset = b.splitOffset(address);
  if (op.name.has("bulk")) {
    b.emit(Op::Store, {}, {address, op.operands[1]}, offset, kBulkLaneBytes,
           InShared | Sized | Bulk);
    return Values{};
  }
  const Values operands = addressAndValues(op);
  b.store(address, offset, std::span(operands).subspan(1),
          accessFlags(op.name));
  return Values{};
}

Result atomic(Builder &b, const PtxOperation &op) {
  constexpr unsigned kWidestBytes = 16;
  Values operands = addressAndValues(op);
  const Type type = b.typeOf(operands.back());
  // A vector is one access, of which the program keeps the first element.
  const bool swaps = op.name.has("cas") && operands.size() > 2;
  const unsigned elements = (operands.size() - 1) / (swaps ? 2 : 1);
  if (swaps)
    operands[2] = operands[1 + elements];
  operands.resize(swaps ? 3 : 2);
  // Its operand is where it wraps around.
  if (op.name.has("inc"))
    operands[1] = b.constant(type, 1);
  const std::int64_t offset = b.splitOffset(operands[0]);
  return just(b.emit(Op::Atomic, type, operands, offset,
                     std::min(elements * bytesOf(type), kWidestBytes),
                     (accessFlags(op.name) & InShared) |
                         (op.name.hasAny({"add", "inc"}) ? Counting : 0) |
                         (op.name.hasAny({"inc", "dec"}) ? EachLane : 0)));
}

Result texture(Builder &b, const PtxOperation &op) {
  // A layer comes before the coordinates; levels and gradients follow them.
  Values place = op.operands;
  if (!op.isIntrinsic()) {
    if (op.name.hasAny({"a1d", "a2d", "acube", "a2dms"}) && place.size() > 2)
      place.erase(place.begin() + 1);
    place.resize(std::min<std::size_t>(place.size(),
                                       op.name.hasAny({"1d", "a1d"})   ? 2
                                       : op.name.hasAny({"2d", "a2d"}) ? 3
                                                                       : 4));
  }
  return just(b.emit(Op::Texture, op.results[0], place, 0, 4, ReadOnly));
}

/// A surface costs what a texture does, also to write. Its x counts bytes.
Result surface(Builder &b, const PtxOperation &op) {
  Values place = op.operands;
  place.resize(std::min<std::size_t>(place.size(), op.name.has("1d") ? 2 : 3));
  place[1] = b.spell(Op::LShr, {place[1], b.word(2)});
  return just(b.emit(Op::Texture, firstResult(op), place, 0, 4));
}

/// An address is the same number in every space, so converting one does
/// nothing, unless it was cut to the 32 bits that shared memory needs. Another
/// block's shared memory is taken for the block's own.
Result addressSpace(Builder &b, const PtxOperation &op) {
  const Type type = op.results[0];
  ValueId address = op.operands[0];
  if (op.name.is({"getctarank"}))
    return just(lowerPtxRegister(b, "cluster_ctarank"));
  if (op.name.is({"mapa"}))
    return just(b.apply(Op::Add, {address, b.constant(type, 0)}));
  if (!op.name.is({"cvta"}) || type.bits != 64)
    return just(b.cast(address, type));
  if (op.name.hasPrefix("shared") && !op.name.has("to") &&
      !startsAtVariable(b, address)) {
    const Instruction &source = b.code[address];
    // The analysis of loops follows a sum, which is right where the bit is 0.
    const bool isWidened =
        source.op == Op::Copy && b.typeOf(source.operands[0]).bits < 64;
    address = b.spell(isWidened ? Op::Add : Op::Or,
                      {address, b.constant(type, kSharedAddressBit)});
  }
  return just(b.cast(address, Type::pointer()));
}

Result isInSpace(Builder &b, const PtxOperation &op) {
  const bool global = op.name.has("global");
  const std::uint64_t bits = global ? kSharedAddressBit | kLocalAddressBit
                             : op.name.hasPrefix("shared") ? kSharedAddressBit
                             : op.name.has("local")        ? kLocalAddressBit
                                                           : 0;
  const ValueId tag = b.spell(Op::And, {b.cast(op.operands[0], kDoubleWord),
                                        b.constant(kDoubleWord, bits)});
  return just(
      b.compare(tag, global ? Equal : Greater, b.constant(kDoubleWord, 0)));
}

} // namespace gpufeat::meaning
