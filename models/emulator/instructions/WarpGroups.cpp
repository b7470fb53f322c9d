// wgmma: four warps multiply 64 rows, with B and perhaps A in shared memory.
// Each warp works out its own 16 rows, at once, so there is nothing to wait
// for.
#include "models/emulator/instructions/Copies.h"
#include "models/emulator/instructions/Families.h"
#include "models/emulator/instructions/MatricesTiles.h"

#include <cstring>
#include <utility>

namespace gpufeat::emulator {
namespace tiles {
namespace {

constexpr unsigned kWarpsInGroup = 4, kRowsOfWarp = 16;

/// Says where a matrix lies in shared memory. That holds it as rows of `width`
/// bytes, in groups of eight. Such a row runs along K, unless the matrix is
/// transposed.
struct MatrixDescriptor {
  unsigned start, leading, stride, baseOffset, width;

  explicit MatrixDescriptor(Word bits)
      : start((bits & 0x3fff) * kChunkBytes),
        leading((bits >> 16 & 0x3fff) * kChunkBytes),
        stride((bits >> 32 & 0x3fff) * kChunkBytes), baseOffset(bits >> 49 & 7),
        width(bits >> 62 == 0 ? kChunkBytes : 256 >> (bits >> 62)) {}

  /// Of the chunk that starts so many bytes along a row.
  unsigned address(unsigned row, unsigned along, bool isTransposed) const {
    const bool swaps = isTransposed && width == kChunkBytes;
    const unsigned plain =
        start + row % 8 * width + row / 8 * (swaps ? leading : stride) +
        (along & (width - 1)) +
        (along >> std::countr_zero(width)) * (swaps ? stride : leading);
    return swizzled(plain, width, baseOffset);
  }
};

/// A factor in shared memory, whose lines are as in `Layout`.
struct SharedFactor {
  Element element;
  unsigned lines, k;
  unsigned lineStep, kStep; ///< In the tile.

  template <class Number>
  void unpack(const WarpStep &step, Word descriptor, bool isTransposed,
              unsigned firstLine, Number *tile) const {
    const MatrixDescriptor where(descriptor);
    BlockMemory &memory = step.block.memory;
    const Word origin = inBlock(inShared(0), memory.rank);
    const unsigned rows = isTransposed ? k : lines,
                   length = isTransposed ? lines : k,
                   firstRow = isTransposed ? 0 : firstLine,
                   first = isTransposed ? firstLine : 0;
    const std::size_t rowStep = isTransposed ? kStep : lineStep,
                      elementStep = isTransposed ? lineStep : kStep;
    withReader<Number>(element, [&](auto bits, auto read) {
      for (unsigned row = 0; row < rows; ++row)
        for (unsigned at = 0; at < length; at += 8 * kChunkBytes / bits) {
          const unsigned offset = where.address(
              firstRow + row, (first + at) * bits / 8, isTransposed);
          std::array<Word, 2> words;
          std::memcpy(words.data(),
                      memory.reach(origin + offset, kChunkBytes, Use::Read,
                                   step.thread(0)),
                      kChunkBytes);
          Number *to = tile + row * rowStep + at * elementStep;
          for (const Word word : words)
            for (unsigned shift = 0; shift < 64;
                 shift += bits, to += elementStep)
              *to = read(word >> shift);
        }
    });
  }
};

/// The operands are the accumulators, A, B, a sparse product's metadata and
/// selector, and whether to add to the accumulators. Floats then have the signs
/// of A and B, and those of 16 bits whether each that is in shared memory is
/// transposed.
struct GroupProduct {
  Product product;
  Fragment registersA, sums; ///< The first is empty where A is in memory.
  SharedFactor sharedA, sharedB;
  /// Indices of operands; 0 for those that are absent.
  unsigned descriptorB = 0, adds = 0, signs = 0, transposesA = 0,
           transposesB = 0;

  template <class Number>
  void operator()(const WarpStep &step, Number *a, Number *b, Number *c) const {
    const auto literal = [&](unsigned at) {
      return at == 0 ? 0 : static_cast<std::uint32_t>(step.in[at][0]);
    };
    const auto [m, n, k] = product.shape;
    if (registersA.registers > 0)
      registersA.unpack(&step.in[sums.registers], a);
    else
      sharedA.unpack(step, step.in[sums.registers][0],
                     literal(transposesA) != 0,
                     step.warp % kWarpsInGroup * kRowsOfWarp, a);
    if (product.isSparse)
      product.expand(a, step.in[descriptorB + 1], literal(descriptorB + 2));
    if (signs != 0 && literal(signs) != literal(signs + 1))
      std::transform(a, a + m * k, a, std::negate());
    sharedB.unpack(step, step.in[descriptorB][0], literal(transposesB) != 0, 0,
                   b);
    if (step.in[adds][0] != 0)
      sums.unpack(step.in.data(), c);
    else
      std::fill_n(c, m * n, 0);
    product.multiply(a, b, c);
    sums.pack(c, step.out.data());
  }
};

Decoded groupProduct(const Mnemonic &name, const Program::ExactForm &form,
                     std::span<const Type> operands) {
  const auto shape = shapeOf(name);
  const std::vector<Element> types = elementsOf(name); // Of D, A and B.
  if (!shape || shape->m != kWarpsInGroup * kRowsOfWarp || types.size() != 3 ||
      form.widths.size() < 2)
    return {};
  const unsigned m = kRowsOfWarp, n = shape->n, k = shape->k;
  const auto product = Product::of(name, {m, n, k}, types, types[1]);
  if (!product || product->givenK() * bitsOf(types[1]) != 256 ||
      bitsOf(types[1]) != bitsOf(types[2]))
    return {};
  const unsigned givenK = product->givenK();
  GroupProduct group{.product = *product,
                     .sums = {types[0], Layout::ofC(m, n)},
                     .sharedA = {types[1], m, givenK, givenK, 1},
                     .sharedB = {types[2], n, k, 1, n}};
  const bool isSharedA = form.widths[1] == 1;
  if (!isSharedA)
    group.registersA = {types[1], Layout::ofA(types[1], m, givenK)};
  unsigned count = form.results + (isSharedA ? 1 : group.registersA.registers);
  const auto next = [&](unsigned values) {
    return std::exchange(count, count + values);
  };
  group.descriptorB = next(product->isSparse ? 3 : 1);
  group.adds = next(1);
  if (types[1] < Element::S32)
    group.signs = next(2);
  if (bitsOf(types[1]) == 16) {
    group.transposesA = isSharedA ? next(1) : 0;
    group.transposesB = next(1);
  }
  if (form.results != group.sums.registers || operands.size() != count)
    return {};
  return product->decoded(std::move(group));
}

} // namespace
} // namespace tiles

Decoded decodeWarpGroup(const Program::ExactForm &form,
                        std::span<const Type> operands) {
  return tiles::groupProduct(Mnemonic(form.name), form, operands);
}

} // namespace gpufeat::emulator
