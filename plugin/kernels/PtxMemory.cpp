// PTX's loads, stores, atomics, textures, tensor cores and synchronisation.
#include "plugin/kernels/PtxOperations.h"

using llvm::ArrayRef;
using llvm::StringRef;

namespace gpufeat {
namespace {

constexpr Type kWord = Type::integer(32);
constexpr unsigned kWarpSize = 32;

bool namesShared(const PtxOperation &op) {
  return llvm::any_of(
      op.words, [](StringRef word) { return word.starts_with("shared"); });
}

std::uint16_t accessFlags(const PtxOperation &op) {
  const bool bypasses = op.has("cg") || op.has("cv") || op.has("volatile") ||
                        op.has("relaxed") || op.has("acquire");
  return (namesShared(op) ? InShared : 0) | (bypasses ? BypassL1 : 0) |
         (op.has("nc") || op.is({"ldg", "ldu"}) ? ReadOnly : 0);
}

struct Shape {
  unsigned m = 16, n = 16, k = 16;
};

Shape shapeOf(const PtxOperation &op) {
  Shape shape;
  for (StringRef word : op.words)
    if (word.consume_front("m") && !word.consumeInteger(10, shape.m) &&
        word.consume_front("n") && !word.consumeInteger(10, shape.n) &&
        word.consume_front("k"))
      word.consumeInteger(10, shape.k);
  return shape;
}

/// The narrowest type that the operation names is that of its factors.
unsigned elementBits(const PtxOperation &op) {
  if (op.has("s4") || op.has("u4") || op.has("b1"))
    return 4;
  if (op.has("e4m3") || op.has("e5m2"))
    return 8;
  unsigned bits = 64;
  for (const StringRef word : op.words)
    if (const auto type = ptxType(word))
      bits = std::min<unsigned>(bits, type->bits);
  return bits;
}

Values lowerMatrixProduct(Builder &b, const PtxOperation &op) {
  const Shape shape = shapeOf(op);
  // Intrinsics for FP16 factors name only their accumulators.
  const unsigned named = elementBits(op);
  const unsigned bits = named == 32 && !op.has("tf32") ? 16 : named;
  const unsigned slowdown = bits == 64 ? 4 : 1;
  const unsigned warps = op.is({"wgmma"}) ? 4 : 1;
  const unsigned flops = 2 * shape.m * shape.n * shape.k / warps;
  return {b.work(WorkKind::Tensor, flops * bits / 16 * slowdown,
                 op.results.empty() ? Type{} : op.results[0], op.operands)};
}

/// A fragment moves as tiles of eight rows, four lanes to a row.
Values lowerFragment(Builder &b, const PtxOperation &op) {
  const Shape shape = shapeOf(op);
  unsigned rows = op.has("b") ? shape.k : shape.m;
  unsigned columns = op.has("a") ? shape.k : shape.n;
  if (op.has("col"))
    std::swap(rows, columns);
  const unsigned elementBytes = std::max(1U, elementBits(op) / 8);
  const unsigned rowBytes = columns * elementBytes;
  const bool accumulator = !op.has("a") && !op.has("b");
  const unsigned laneBytes = std::clamp(accumulator ? 2 * elementBytes : 4, 1U,
                                        std::max(1U, rowBytes / 4));
  const auto word = [&](unsigned value) { return b.constant(kWord, value); };
  const ValueId stride =
      op.has("stride") ? b.cast(op.operands.back(), kWord) : word(columns);
  const ValueId lane = b.special(SpecialRegister::Lane);
  const ValueId column = b.spell(Op::And, {lane, word(3)});
  const ValueId start = b.emit(Op::Index, Type::pointer(),
                               {op.operands[0], column}, laneBytes, 0, Free);
  const ValueId row = b.spell(Op::LShr, {lane, word(2)});
  Values loaded;
  for (unsigned top = 0; top < rows; top += 8) {
    const ValueId offset =
        b.spell(Op::Mul, {b.spell(Op::Add, {row, word(top)}), stride});
    const ValueId address =
        b.emit(Op::Index, Type::pointer(), {start, offset}, elementBytes);
    for (unsigned at = 0; at < rowBytes; at += 4 * laneBytes)
      loaded.push_back(op.has("load")
                           ? b.emit(Op::Load, kWord, {address}, at, laneBytes,
                                    accessFlags(op))
                           : b.emit(Op::Store, {}, {address, op.operands[1]},
                                    at, laneBytes, accessFlags(op)));
  }
  if (op.results.empty())
    return {};
  return {b.work(WorkKind::Integer, 0, op.results[0], loaded)};
}

/// Each lane of the first 8, 16 or 32 names a row of 16 bytes.
Values lowerMatrixRows(Builder &b, const PtxOperation &op) {
  const unsigned rows = op.has("x4") ? 32 : op.has("x2") ? 16 : 8;
  const ValueId lane = b.special(SpecialRegister::Lane);
  const unsigned lanesPerRow = kWarpSize / rows, bytes = 16 / lanesPerRow;
  const ValueId share = b.constant(kWord, lanesPerRow);
  const ValueId row = b.emit(Op::Shuffle, b.typeOf(op.operands[0]),
                             {op.operands[0], b.spell(Op::UDiv, {lane, share}),
                              b.constant(kWord, kWarpSize - 1)},
                             0, 0, Free);
  const ValueId address =
      b.emit(Op::Index, Type::pointer(),
             {row, b.spell(Op::URem, {lane, share})}, bytes, 0, Free);
  return {b.emit(op.results.empty() ? Op::Store : Op::Load,
                 op.results.empty() ? Type{} : op.results[0], {address}, 0,
                 bytes, InShared)};
}

std::optional<Values> lowerAsyncCopy(Builder &b, const PtxOperation &op) {
  const auto number = [&](unsigned operand) -> std::int64_t {
    if (operand >= op.operands.size())
      return 0;
    const Instruction &value = b.code[op.operands[operand]];
    return value.op == Op::Constant ? value.immediate : 0;
  };
  if (op.has("wait") || op.has("wait_group") || op.has("wait_all")) {
    b.emit(Op::Wait, {}, {}, number(0));
    return Values{};
  }
  if ((!op.has("ca") && !op.has("cg")) || op.operands.size() < 2)
    return std::nullopt;
  const unsigned bytes = op.has("4") || number(2) == 4   ? 4
                         : op.has("8") || number(2) == 8 ? 8
                                                         : 16;
  b.emit(Op::Load, {}, {op.operands[1]}, 0, bytes,
         Async | ReadOnly | (op.has("cg") ? BypassL1 : 0));
  b.emit(Op::Store, {}, {op.operands[0]}, 0, bytes, Async | InShared | Free);
  return Values{};
}

Values lowerBarrier(Builder &b, const PtxOperation &op) {
  if (op.has("warp") || op.has("arrive")) {
    b.work(WorkKind::Integer, 1, {}, {});
    return {};
  }
  if (op.results.empty() || op.operands.empty()) {
    b.emit(Op::Barrier, {});
    return {};
  }
  const Type result = op.results[0];
  const ValueId vote = b.cast(op.operands.back(), Type::integer(1));
  const ValueId zero = b.constant(kWord, 0);
  if (op.has("and")) {
    const ValueId dissent =
        b.spell(Op::Xor, {vote, b.constant(Type::integer(1), 1)});
    return {b.cast(
        b.compare(b.emit(Op::Barrier, kWord, {dissent}), Equal, zero), result)};
  }
  const ValueId sum = b.emit(Op::Barrier, kWord, {vote});
  return {b.cast(op.has("or") ? b.compare(sum, Greater, zero) : sum, result)};
}

Values lowerAtomic(Builder &b, const PtxOperation &op) {
  const Type type = b.typeOf(op.operands.back());
  const bool adds = op.has("add") || op.has("inc");
  return {b.emit(Op::Atomic, type, op.operands, 0, bytesOf(type),
                 (namesShared(op) ? InShared : 0) | (adds ? Counting : 0))};
}

/// A surface costs what a texture does, also to write. Its x counts bytes.
Values lowerSurface(Builder &b, const PtxOperation &op) {
  Values place(ArrayRef(op.operands).take_front(op.has("1d") ? 2 : 3));
  place[1] = b.spell(Op::LShr, {place[1], b.constant(kWord, 2)});
  return {b.emit(Op::Texture, op.results.empty() ? Type{} : op.results[0],
                 place, 0, 4)};
}

} // namespace

std::optional<Values> lowerPtxMemory(Builder &b, const PtxOperation &op) {
  if (op.is({"bar", "barrier", "barrier0"}))
    return lowerBarrier(b, op);
  if (op.is({"membar", "fence"})) {
    const FenceScope scope = op.has("sys") ? FenceScope::System
                             : op.has("gl") || op.has("gpu")
                                 ? FenceScope::Device
                                 : FenceScope::Block;
    b.emit(Op::Fence, {}, {}, static_cast<int>(scope));
    return Values{};
  }
  if (op.is({"cp"}))
    return lowerAsyncCopy(b, op);
  if (op.operands.empty())
    return std::nullopt;
  // A wait for a memory barrier ends; its polling is no work of the kernel's.
  if (op.is({"mbarrier"}) && !op.results.empty() && op.results[0].bits == 1) {
    b.emit(Op::Barrier, {});
    return Values{b.constant(op.results[0], 1)};
  }
  if (op.is({"mma"}) || op.has("mma") || op.has("mma_async"))
    return lowerMatrixProduct(b, op);
  if (op.is({"wmma"}) && (op.has("load") || op.operands.size() > 1))
    return lowerFragment(b, op);
  if (op.is({"ldmatrix", "stmatrix"}))
    return lowerMatrixRows(b, op);
  if (op.is({"ld", "ldg", "ldu"}))
    return b.load(op.operands[0], 0, op.results, accessFlags(op));
  if (op.is({"st"})) {
    b.store(op.operands[0], 0, ArrayRef(op.operands).drop_front(),
            accessFlags(op));
    return Values{};
  }
  if (op.is({"atom", "red", "atomic"}) && op.operands.size() > 1)
    return lowerAtomic(b, op);
  if (op.is({"suld", "sust"}) && op.operands.size() > 1)
    return lowerSurface(b, op);
  if (op.is({"tex", "tld4"}) && !op.results.empty())
    return Values{
        b.emit(Op::Texture, op.results[0], op.operands, 0, 4, ReadOnly)};
  return std::nullopt;
}

} // namespace gpufeat
