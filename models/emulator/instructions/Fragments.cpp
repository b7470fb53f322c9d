// wmma: loads, stores and products of whole fragments. PTX leaves their layout
// open, but programs index their elements, so it is that of the code that ptxas
// makes for sm_75 and later. It is the same for both orders in memory.
#include "models/emulator/instructions/Copies.h"
#include "models/emulator/instructions/Families.h"
#include "models/emulator/instructions/MatricesTiles.h"

#include <cstring>

namespace gpufeat::emulator {
namespace tiles {
namespace {

Decoded fragmentProduct(const Mnemonic &name, Shape shape,
                        const Program::ExactForm &form) {
  // Of D, A, B and C. Factors in f16 are not named.
  std::vector<Element> types = elementsOf(name);
  if (types.size() == 2)
    types.insert(types.begin() + 1, 2, Element::F16);
  const auto product = types.size() == 4
                           ? Product::of(name, shape, types, types[1])
                           : std::nullopt;
  if (!product)
    return {};
  const auto [m, n, k] = shape;
  return registerProduct(*product,
                         {Fragment(types[1], Layout::ofA(types[1], m, k)),
                          Fragment(types[2], Layout::ofB(types[2], n, k)),
                          Fragment(types[3], Layout::ofC(m, n)),
                          Fragment(types[0], Layout::ofC(m, n))},
                         form);
}

/// A load or a store. Memory holds the matrix as `lines` rows or columns.
struct FragmentMove {
  /// Neighbouring bytes of a line that are neighbours in a register too.
  struct Piece {
    std::uint8_t line, offset, value, lane, shift;
  };

  std::vector<Piece> pieces;
  unsigned lines = 0, lineBytes = 0, pieceBytes = 0, elementBits = 0;
  bool loads = false, isShared = false, hasStride = false;

  template <class Cell>
  void move(const WarpStep &step, std::uint8_t *const *starts) const {
    for (const Piece &piece : pieces) {
      std::uint8_t *place = starts[piece.line] + piece.offset;
      Cell cell;
      if (loads) {
        std::memcpy(&cell, place, sizeof cell);
        Word &word = step.out[piece.value][piece.lane];
        word = (piece.shift == 0 ? 0 : word) | Word{cell} << piece.shift;
      } else {
        cell = step.in[1 + piece.value][piece.lane] >> piece.shift;
        std::memcpy(place, &cell, sizeof cell);
      }
    }
  }

  void operator()(const WarpStep &step) const {
    const unsigned lane = std::countr_zero(step.lanes);
    const Word stride =
        hasStride ? signExtend(step.in.back()[lane], 32) * elementBits / 8
                  : lineBytes;
    const Word first = generic(step.in[0][lane], isShared);
    std::array<std::uint8_t *, kWarpSize> starts;
    for (unsigned line = 0; line < lines; ++line)
      starts[line] = step.block.memory.reach(
          aligned(first + line * stride, pieceBytes), lineBytes,
          loads ? Use::Read : Use::Write, step.thread(lane));
    if (pieceBytes == 1)
      move<std::uint8_t>(step, starts.data());
    else if (pieceBytes == 2)
      move<std::uint16_t>(step, starts.data());
    else if (pieceBytes == 4)
      move<std::uint32_t>(step, starts.data());
    else
      move<Word>(step, starts.data());
  }
};

Decoded fragmentMove(const Mnemonic &name, Shape shape,
                     const Program::ExactForm &form) {
  const std::vector<Element> types = elementsOf(name);
  const bool loads = name.has("load"), isByColumn = name.has("col");
  const std::size_t needed = loads ? 1 : 2;
  if (types.size() != 1 || form.widths.size() < needed)
    return {};
  const Layout layout = name.has("a") ? Layout::ofA(types[0], shape.m, shape.k)
                        : name.has("b")
                            ? Layout::ofB(types[0], shape.n, shape.k)
                            : Layout::ofC(shape.m, shape.n);
  const unsigned bits = bitsOf(types[0]), registerBits = std::max(bits, 32U);
  const bool isAlong = isByColumn == layout.isByColumn;
  const unsigned pieceBits = isAlong ? registerBits : bits;
  FragmentMove move{.lines = isAlong ? layout.lines : layout.length,
                    .lineBytes =
                        (isAlong ? layout.length : layout.lines) * bits / 8,
                    .pieceBytes = pieceBits / 8,
                    .elementBits = bits,
                    .loads = loads,
                    .isShared = name.hasPrefix("shared"),
                    .hasStride = form.widths.size() > needed};
  const unsigned registers = loads ? form.results : form.widths[1];
  if (pieceBits < 8 || move.lines > kWarpSize || move.lineBytes > UINT8_MAX ||
      move.lineBytes < move.pieceBytes || registers > UINT8_MAX)
    return {};
  for (unsigned value = 0; value < registers; ++value)
    for (unsigned lane = 0; lane < kWarpSize; ++lane)
      for (unsigned shift = 0; shift < registerBits; shift += pieceBits) {
        auto [line, position] =
            layout.place(lane, (value * registerBits + shift) / bits);
        if (isByColumn)
          std::swap(line, position);
        move.pieces.emplace_back(line, position * bits / 8, value, lane, shift);
      }
  return {std::move(move)};
}

} // namespace
} // namespace tiles

Decoded decodeFragment(const Program::ExactForm &form, std::span<const Type>) {
  const Mnemonic name(form.name);
  const auto shape = tiles::shapeOf(name);
  if (!shape)
    return {};
  return name.has("mma") ? tiles::fragmentProduct(name, *shape, form)
                         : tiles::fragmentMove(name, *shape, form);
}

} // namespace gpufeat::emulator
