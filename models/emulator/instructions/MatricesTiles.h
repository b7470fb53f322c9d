// What mma, wmma and wgmma share. A *fragment* is a matrix spread over the
// registers of a warp. A product unpacks its fragments into *tiles*, which are
// plain arrays of float, double or int32_t by rows, multiplies those, and packs
// the result again.
//
// Sums of floats are rounded as IEEE 754 has it. The tensor cores' rounding is
// not documented, and may differ from that in the last bits.
#pragma once

#include "models/code/semantics/PtxOperation.h"
#include "models/emulator/instructions/Instruction.h"
#include "models/emulator/instructions/SmallFloats.h"

namespace gpufeat::emulator::tiles {

enum class Element : std::uint8_t {
  F16,
  Bf16,
  Tf32,
  F32,
  E4m3,
  E5m2,
  F64,
  S32, ///< The integers begin here.
  S8,
  U8,
  S4,
  U4,
  B1
};

unsigned bitsOf(Element element);
/// Those that the words of a name stand for, in their order.
std::vector<Element> elementsOf(const Mnemonic &name);

/// A is m by k, B is k by n, and the accumulators C and D are m by n.
struct Shape {
  unsigned m = 0, n = 0, k = 0;
};
/// From a word such as "m16n8k32".
std::optional<Shape> shapeOf(const Mnemonic &name);

/// How a matrix is spread over a warp. Its *lines* are the rows of A and C, and
/// the columns of B. It is cut into blocks of eight lines, in which four lanes
/// share each line, and each holds `run` neighbouring elements. A lane's
/// registers go through the blocks down a strip of `strip` lines, then along
/// that strip, then through the next.
struct Layout {
  unsigned lines = 0, length = 0, run = 0, strip = 0;
  bool isByColumn = false; ///< Its lines are columns.

  static Layout ofA(Element element, unsigned rows, unsigned k);
  static Layout ofB(Element element, unsigned columns, unsigned k);
  static Layout ofC(unsigned rows, unsigned columns);

  /// The row and column of a lane's element. Past its last, they repeat.
  std::pair<unsigned, unsigned> place(unsigned lane, unsigned index) const;
};

struct Fragment {
  Element element = Element::F32;
  unsigned registers = 0;
  /// Where each element lies in the tile: by register, by lane, and from the
  /// register's low bits up.
  std::vector<std::uint16_t> places;

  Fragment() = default;
  /// `place` takes a lane and the index of one of its `count` elements.
  Fragment(Element element, unsigned count,
           const std::function<unsigned(unsigned, unsigned)> &place);
  Fragment(Element element, const Layout &layout);

  template <class Number>
  void unpack(const Word *const *in, Number *tile) const;
  template <class Number> void pack(const Number *tile, Word *const *out) const;
};

/// A table of each value of a format of up to 16 bits.
const float *valuesOf(Element element);

template <unsigned Bits> using Width = std::integral_constant<unsigned, Bits>;

/// Calls `use` with an element's `Width`, and a function that gives
/// its value from a word that has it at the low end.
template <class Number, class Use> void withReader(Element element, Use use) {
  if constexpr (std::is_same_v<Number, double>) {
    use(Width<64>{}, [](Word x) { return toReal(x, 64); });
  } else if constexpr (std::is_same_v<Number, float>) {
    // The tensor cores ignore the 13 bits that tf32 lacks.
    const std::uint32_t kept = element == Element::Tf32 ? ~0x1fffU : ~0U;
    const unsigned bits = bitsOf(element);
    const float *values = bits < 32 ? valuesOf(element) : nullptr;
    if (bits == 8)
      use(Width<8>{}, [=](Word x) { return values[x & 0xff]; });
    else if (bits == 16)
      use(Width<16>{}, [=](Word x) { return values[x & 0xffff]; });
    else
      use(Width<32>{}, [=](Word x) {
        return std::bit_cast<float>(static_cast<std::uint32_t>(x) & kept);
      });
  } else {
    const unsigned bits = bitsOf(element);
    const std::uint32_t mask = ~0U >> (32 - bits);
    const std::uint32_t sign =
        element == Element::S8 || element == Element::S4 ? mask / 2 + 1 : 0;
    const auto read = [=](Word x) {
      return static_cast<std::int32_t>(((x & mask) ^ sign) - sign);
    };
    if (bits == 1)
      use(Width<1>{}, read);
    else if (bits == 4)
      use(Width<4>{}, read);
    else if (bits == 8)
      use(Width<8>{}, read);
    else
      use(Width<32>{}, read);
  }
}

template <class Number>
void Fragment::unpack(const Word *const *in, Number *tile) const {
  withReader<Number>(element, [&](auto bits, auto read) {
    const std::uint16_t *place = places.data();
    for (const Word *words : std::span(in, registers))
      for (const Word word : std::span(words, kWarpSize))
        for (unsigned shift = 0; shift < 32; shift += bits)
          tile[*place++] = read(word >> shift);
  });
}

template <class Number>
void Fragment::pack(const Number *tile, Word *const *out) const {
  using Bits = std::conditional_t<sizeof(Number) == 8, Word, std::uint32_t>;
  const std::uint16_t *place = places.data();
  for (Word *words : std::span(out, registers))
    if (element == Element::F16)
      for (unsigned lane = 0; lane < kWarpSize; ++lane, place += 2)
        words[lane] = toSmall(SmallFloat::F16, tile[place[0]]) |
                      toSmall(SmallFloat::F16, tile[place[1]]) << 16;
    else
      for (Word &word : std::span(words, kWarpSize))
        word = std::bit_cast<Bits>(tile[*place++]);
}

/// The operation of one warp: C += A B.
struct Product {
  Shape shape;
  Element factor = Element::F16; ///< That of A.
  bool isSparse = false;  ///< A comes with half of its columns, and metadata.
  bool saturates = false; ///< Integers do, instead of wrapping around.
  bool countsDiffering = false; ///< Bits are combined with xor, not and.

  /// Empty where the name has a modifier that is not supported, or its types
  /// are not all of one kind.
  static std::optional<Product> of(const Mnemonic &name, Shape shape,
                                   std::span<const Element> elements,
                                   Element factor);

  /// How many columns of A are given.
  unsigned givenK() const { return isSparse ? shape.k / 2 : shape.k; }

  void multiply(const float *a, const float *b, float *c) const;
  void multiply(const double *a, const double *b, double *c) const;
  void multiply(const std::int32_t *a, const std::int32_t *b,
                std::int32_t *c) const;

  /// The column of A that a sparse A's element stands for.
  unsigned columnOf(unsigned row, unsigned given, const Word *metadata,
                    unsigned selector) const;
  /// Puts in the zeros that a sparse A leaves out.
  template <class Number>
  void expand(Number *a, const Word *metadata, unsigned selector) const {
    constexpr unsigned kLongestRow = 64;
    for (unsigned row = shape.m; row-- > 0;) {
      std::array<Number, kLongestRow> given;
      std::copy_n(a + row * givenK(), givenK(), given.begin());
      std::fill_n(a + row * shape.k, shape.k, 0);
      for (unsigned at = 0; at < givenK(); ++at)
        a[row * shape.k + columnOf(row, at, metadata, selector)] = given[at];
    }
  }

  /// `run` takes a step and the tiles of A, B and C, in the type that suits the
  /// factors. Each has room for `batches` matrices.
  template <class Run> Decoded decoded(Run run, unsigned batches = 1) const {
    const auto as = [&]<class Number>(Number) {
      const unsigned a = batches * shape.m * shape.k,
                     b = batches * shape.k * shape.n,
                     c = batches * shape.m * shape.n;
      return Decoded{[=](const WarpStep &step) {
        thread_local std::vector<Number> room;
        room.resize(std::max<std::size_t>(room.size(), a + b + c));
        run(step, room.data(), room.data() + a, room.data() + a + b);
      }};
    };
    return factor < Element::F64    ? as(float{})
           : factor == Element::F64 ? as(double{})
                                    : as(std::int32_t{});
  }
};

/// A product whose matrices all come in registers, as mma and wmma have it:
/// A, B and C, then a sparse one's metadata and selector. `batches` products
/// lie one after another in the tiles.
Decoded registerProduct(const Product &product,
                        std::array<Fragment, 4> fragmentsABCD,
                        const Program::ExactForm &form, unsigned batches = 1);

} // namespace gpufeat::emulator::tiles
