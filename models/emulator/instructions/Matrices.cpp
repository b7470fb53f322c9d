// mma, and the instructions that move its 8 by 8 blocks of 16-bit elements:
// ldmatrix, stmatrix and movmatrix.
#include "models/emulator/instructions/Copies.h"
#include "models/emulator/instructions/Families.h"
#include "models/emulator/instructions/MatricesTiles.h"

#include <cstring>

namespace gpufeat::emulator {
namespace tiles {
namespace {

/// Volta's m8n8k4 in f16 is four products. Each belongs to a *quad pair*: four
/// neighbouring lanes, and the four that are 16 further on.
std::array<Fragment, 4> quadPairFragments(const Mnemonic &name, Element c,
                                          Element d) {
  const auto fragment = [](Element element, unsigned count, auto place) {
    return Fragment(element, count, [=](unsigned lane, unsigned index) {
      return lane / 4 % 4 * 8 * count + place(lane % 4, lane / 16 * 4, index);
    });
  };
  const auto factor = [&](bool holdsLine, unsigned lineStep, unsigned kStep) {
    return fragment(
        Element::F16, 4, [=](unsigned low, unsigned high, unsigned index) {
          return holdsLine ? (high + low) * lineStep + index * kStep
                           : (high + index) * lineStep + low * kStep;
        });
  };
  const auto sums = [&](Element element) {
    return fragment(element, 8, [=](unsigned low, unsigned high, unsigned at) {
      return element == Element::F16
                 ? (high + low) * 8 + at
                 : (high + (low & 1) + (at & 2)) * 8 + (low & 2) + (at & 5);
    });
  };
  std::vector<std::string_view> majors = name.words; // Of A and B.
  std::erase_if(majors,
                [](auto word) { return word != "row" && word != "col"; });
  majors.resize(2);
  return {factor(majors[0] == "row", 4, 1), factor(majors[1] == "col", 1, 8),
          sums(c), sums(d)};
}

Decoded mma(const Mnemonic &name, const Program::ExactForm &form) {
  const auto shape = shapeOf(name);
  const std::vector<Element> types = elementsOf(name); // Of D, A, B and C.
  if (!shape || shape->n != 8 || types.size() != 4)
    return {};
  const auto product = Product::of(name, *shape, types, types[1]);
  if (!product)
    return {};
  const auto [m, n, k] = *shape;
  if (m == 8 && k == 4 && types[1] == Element::F16)
    return registerProduct(
        *product, quadPairFragments(name, types[3], types[0]), form, 4);
  return registerProduct(
      *product,
      {Fragment(types[1], Layout::ofA(types[1], m, product->givenK())),
       Fragment(types[2], Layout::ofB(types[2], n, k)),
       Fragment(types[3], Layout::ofC(m, n)),
       Fragment(types[0], Layout::ofC(m, n))},
      form);
}

/// By rows. In a register, each lane holds the next two elements.
struct Square {
  static constexpr unsigned kRows = 8, kRowBytes = 16;
  std::array<std::uint32_t, kWarpSize> pairs;

  void transpose() {
    const auto old = std::bit_cast<std::array<std::uint16_t, 64>>(pairs);
    for (unsigned lane = 0; lane < kWarpSize; ++lane) {
      const unsigned first = lane % 4 * 2 * kRows + lane / 4;
      pairs[lane] = old[first] | std::uint32_t{old[first + kRows]} << 16;
    }
  }
  void take(const Word *lanes) { std::copy_n(lanes, kWarpSize, pairs.begin()); }
  void give(Word *lanes) const { std::ranges::copy(pairs, lanes); }
};

/// Lanes 8i to 8i + 7 have the addresses of the rows of square i.
Decoded moveRows(const Mnemonic &name, const Program::ExactForm &form,
                 std::size_t operands) {
  const bool loads = name.is({"ldmatrix"}), transposes = name.has("trans");
  const bool isShared = name.hasPrefix("shared");
  const unsigned squares = name.has("x4") ? 4 : name.has("x2") ? 2 : 1;
  if (form.results != (loads ? squares : 0) ||
      operands != (loads ? 1 : 1 + squares))
    return {};
  return {[=](const WarpStep &step) {
    std::array<std::uint8_t *, kWarpSize> rows;
    for (unsigned lane = 0; lane < squares * Square::kRows; ++lane)
      rows[lane] = step.block.memory.reach(
          aligned(generic(step.in[0][lane], isShared), Square::kRowBytes),
          Square::kRowBytes, loads ? Use::Read : Use::Write, step.thread(lane));
    for (unsigned at = 0; at < squares; ++at) {
      Square square;
      std::uint8_t *const *row = &rows[at * Square::kRows];
      if (loads)
        for (unsigned lane = 0; lane < kWarpSize; lane += 4)
          std::memcpy(&square.pairs[lane], *row++, Square::kRowBytes);
      else
        square.take(step.in[1 + at]);
      if (transposes)
        square.transpose();
      if (loads)
        square.give(step.out[at]);
      else
        for (unsigned lane = 0; lane < kWarpSize; lane += 4)
          std::memcpy(*row++, &square.pairs[lane], Square::kRowBytes);
    }
  }};
}

void transposeRegister(const WarpStep &step) {
  Square square;
  square.take(step.in[0]);
  square.transpose();
  square.give(step.out[0]);
}

} // namespace
} // namespace tiles

Decoded decodeMatrix(const Program::ExactForm &form,
                     std::span<const Type> operands) {
  const Mnemonic name(form.name);
  if (name.is({"mma"}))
    return tiles::mma(name, form);
  if (!name.has("m8n8") || !name.has("b16"))
    return {};
  if (!name.is({"movmatrix"}))
    return tiles::moveRows(name, form, operands.size());
  if (operands.size() != 1 || form.results != 1)
    return {};
  return {tiles::transposeRegister};
}

} // namespace gpufeat::emulator
