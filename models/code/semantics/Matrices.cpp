// The tensor cores' products, and the ways that matrices reach them.
//
// Tensor work is counted in the flops of one warp, scaled to the rate of dense
// FP16 factors. The cores take the same number of bits in each cycle, so
// factors of half the width go twice as fast, as does a sparse one; FP64 is
// four times slower than its width alone would make it.
#include "models/code/semantics/Meanings.h"

#include <algorithm>
#include <charconv>

namespace gpufeat::meaning {
namespace {

constexpr unsigned kLanes = 32, kHalfBits = 16;

struct Shape {
  unsigned m = 16, n = 16, k = 16;
};

/// From a word such as "m16n8k32".
Shape shapeOf(const Mnemonic &name) {
  constexpr unsigned kLargestSide = 256;
  Shape shape;
  for (const std::string_view word : name.words) {
    const char *at = word.begin();
    for (const auto &[letter, size] :
         {std::pair{'m', &shape.m}, {'n', &shape.n}, {'k', &shape.k}}) {
      if (at == word.end() || *at != letter)
        break;
      at = std::from_chars(at + 1, word.end(), *size).ptr;
      *size = std::min(*size, kLargestSide);
    }
  }
  return shape;
}

/// The narrowest type that the operation names is that of its factors.
unsigned elementBits(const Mnemonic &name) {
  if (name.has("b1"))
    return 1;
  if (name.hasAny({"s4", "u4"}) || name.hasPrefix("kind::mxf4"))
    return 4;
  // Narrower floats are padded to a byte.
  if (name.hasAny({"e4m3", "e5m2", "e3m2", "e2m3", "e2m1"}))
    return 8;
  unsigned bits = 64;
  for (const Type type : name.types)
    bits = std::min<unsigned>(bits, type.bits);
  return bits;
}

Result product(Builder &b, const PtxOperation &op) {
  constexpr unsigned kFp64Slowdown = 4, kWarpsInGroup = 4;
  const Mnemonic &name = op.name;
  const Shape shape = shapeOf(name);
  // wmma with FP16 factors names only its accumulators.
  const unsigned named = elementBits(name);
  const unsigned bits = named == 32 && !name.has("tf32") ? kHalfBits : named;
  unsigned flops = 2 * shape.m * shape.n * shape.k / kHalfBits * bits;
  flops *= bits == 64 ? kFp64Slowdown : 1;
  flops /= name.has("sp") || name.hasPrefix("sp::") ? 2 : 1;
  flops /= name.is({"wgmma"}) ? kWarpsInGroup : 1;
  // The products of a warp group queue up, so none waits for its accumulators.
  const std::size_t skipped =
      name.is({"wgmma"}) && !op.widths.empty() ? op.widths[0] : 0;
  return just(b.work(WorkKind::Tensor, flops, firstResult(op),
                     {op.operands.begin() + skipped, op.operands.end()}));
}

/// A fragment moves as tiles of eight rows, four lanes to a row.
Result fragment(Builder &b, const PtxOperation &op) {
  const Mnemonic &name = op.name;
  const bool loads = name.has("load");
  if (op.operands.size() < (loads ? 1 : 2))
    return std::nullopt;
  const Shape shape = shapeOf(name);
  unsigned rows = name.has("b") ? shape.k : shape.m;
  unsigned columns = name.has("a") ? shape.k : shape.n;
  if (name.has("col"))
    std::swap(rows, columns);
  const unsigned elementBytes = std::max(1U, elementBits(name) / 8);
  const unsigned rowBytes = columns * elementBytes;
  const bool accumulator = !name.hasAny({"a", "b"});
  const unsigned laneBytes = std::clamp(accumulator ? 2 * elementBytes : 4, 1U,
                                        std::max(1U, rowBytes / 4));
  const bool strided = name.has("stride") || op.widths.size() > (loads ? 1 : 2);
  const ValueId stride =
      strided ? b.cast(op.operands.back(), kWord) : b.word(columns);
  const ValueId lane = b.special(SpecialRegister::Lane);
  const ValueId column = b.spell(Op::And, {lane, b.word(3)});
  const ValueId start = b.emit(Op::Index, Type::pointer(),
                               {op.operands[0], column}, laneBytes, 0, Free);
  const ValueId row = b.spell(Op::LShr, {lane, b.word(2)});
  Values moved;
  for (unsigned top = 0; top < rows; top += 8) {
    const ValueId offset =
        b.spell(Op::Mul, {b.spell(Op::Add, {row, b.word(top)}), stride});
    const ValueId address =
        b.emit(Op::Index, Type::pointer(), {start, offset}, elementBytes);
    for (unsigned at = 0; at < rowBytes; at += 4 * laneBytes)
      moved.push_back(loads ? b.emit(Op::Load, kWord, {address}, at, laneBytes,
                                     accessFlags(name))
                            : b.emit(Op::Store, {}, {address, op.operands[1]},
                                     at, laneBytes, accessFlags(name)));
  }
  if (!loads || op.results.empty())
    return Values{};
  return just(b.work(WorkKind::Integer, 0, op.results[0], moved));
}

/// tcgen05.mma has its shape in a descriptor, the operand after the matrices.
/// One instruction always takes 32 bytes of each row, which is 16 at FP16's
/// rate.
Result describedProduct(Builder &b, const PtxOperation &op) {
  const unsigned position =
      op.name.has("sp") ? 4 : 3; // Sparsity's metadata comes first.
  const auto descriptor = op.isIntrinsic() || op.operands.size() <= position
                              ? std::nullopt
                              : b.constantOf(op.operands[position]);
  if (!descriptor)
    return std::nullopt;
  const unsigned n = (*descriptor >> 17 & 0x3f) * 8,
                 m = (*descriptor >> 24 & 0x1f) * 16;
  return just(b.work(WorkKind::Tensor, 2 * m * n * kHalfBits, {}, {}));
}

} // namespace

Result matrix(Builder &b, const PtxOperation &op) {
  if (op.name.hasAny({"mma", "mma_async"}))
    return product(b, op);
  // wgmma's fence, commit and wait.
  return op.name.is({"wmma"}) ? fragment(b, op) : oneInstruction(b, op);
}

/// Each lane of the first 8, 16 or 32 names a row of 16 bytes.
Result matrixRows(Builder &b, const PtxOperation &op) {
  if (op.name.is({"movmatrix"}))
    return just(b.work(WorkKind::Exchange, 1, firstResult(op), op.operands));
  const unsigned matrices = op.name.has("x4") ? 4 : op.name.has("x2") ? 2 : 1;
  const unsigned rows =
      std::min(kLanes, matrices * (op.name.has("m16n16") ? 16 : 8));
  const ValueId lane = b.special(SpecialRegister::Lane);
  const unsigned lanesPerRow = kLanes / rows, bytes = 16 / lanesPerRow;
  const ValueId share = b.word(lanesPerRow);
  ValueId address = op.operands[0];
  const std::int64_t offset = b.splitOffset(address);
  if (lanesPerRow > 1) {
    const ValueId row =
        b.spell(Op::Shuffle, {address, b.spell(Op::UDiv, {lane, share}),
                              b.word(kLanes - 1)});
    address = b.emit(Op::Index, Type::pointer(),
                     {row, b.spell(Op::URem, {lane, share})}, bytes, 0, Free);
  }
  return just(b.emit(op.results.empty() ? Op::Store : Op::Load, firstResult(op),
                     {address}, offset, bytes, InShared));
}

Result tensorMemory(Builder &b, const PtxOperation &op) {
  if (op.name.has("mma"))
    return describedProduct(b, op);
  if (op.name.has("alloc")) {
    const auto columns =
        op.operands.size() < 2 ? std::nullopt : b.constantOf(op.operands[1]);
    if (!columns || *columns > kTensorMemoryColumns)
      return std::nullopt;
    b.program.tensorColumns =
        std::max<unsigned>(b.program.tensorColumns, *columns);
  }
  return oneInstruction(b, op);
}

} // namespace gpufeat::meaning
