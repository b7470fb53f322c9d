#include "models/emulator/instructions/MatricesTiles.h"

#include <charconv>
#include <cmath>
#include <cstring>

namespace gpufeat::emulator::tiles {
namespace {

/// In the order of `Element`.
constexpr std::array<std::pair<std::string_view, unsigned>, 13> kElements{
    {{"f16", 16},
     {"bf16", 16},
     {"tf32", 32},
     {"f32", 32},
     {"e4m3", 8},
     {"e5m2", 8},
     {"f64", 64},
     {"s32", 32},
     {"s8", 8},
     {"u8", 8},
     {"s4", 4},
     {"u4", 4},
     {"b1", 1}}};

/// Every m and n is a multiple of it.
constexpr unsigned kSide = 8;

unsigned perRegister(Element element) {
  return std::max(1U, 32 / bitsOf(element));
}

template <SmallFloat Format, unsigned Bits> const float *tableOf() {
  static const auto kValues = [] {
    std::vector<float> values(1 << Bits);
    for (Word bits = 0; bits < values.size(); ++bits)
      values[bits] = fromSmall(Format, bits);
    return values;
  }();
  return kValues.data();
}

/// Works on squares whose sums fit the host's vector registers. `add` adds one
/// term to a row of sums, and `finish` joins a sum with its element of C.
template <class Row, class Number, class Add, class Finish>
GPUFEAT_INLINE inline void bySquares(Shape shape, const Number *a,
                                     const Number *b, Number *c, Add add,
                                     Finish finish) {
  for (unsigned top = 0; top < shape.m; top += kSide)
    for (unsigned left = 0; left < shape.n; left += kSide) {
      Row sums[kSide] = {};
      for (unsigned k = 0; k < shape.k; ++k) {
        Row factors;
        std::memcpy(&factors, b + k * shape.n + left, sizeof factors);
        for (unsigned row = 0; row < kSide; ++row)
          add(sums[row], a[(top + row) * shape.k + k], factors);
      }
      for (unsigned row = 0; row < kSide; ++row) {
        Row totals;
        Number *place = c + (top + row) * shape.n + left;
        std::memcpy(&totals, place, sizeof totals);
        finish(totals, sums[row]);
        std::memcpy(place, &totals, sizeof totals);
      }
    }
}

GPUFEAT_VECTORISED void multiplyFloats(Shape shape, const float *a,
                                       const float *b, float *c) {
  using Row = float __attribute__((vector_size(kSide * sizeof(float))));
  bySquares<Row>(
      shape, a, b, c,
      [](Row &sums, float x, const Row &y) GPUFEAT_INLINE { sums += x * y; },
      [](Row &totals, const Row &sums) GPUFEAT_INLINE { totals += sums; });
}

/// A chain of fused multiply-adds, as on the GPU.
GPUFEAT_VECTORISED void multiplyDoubles(Shape shape, const double *a,
                                        const double *b, double *__restrict c) {
  for (unsigned row = 0; row < shape.m; ++row, c += shape.n)
    for (std::size_t k = 0; k < shape.k; ++k, ++a)
      for (std::size_t left = 0; left < shape.n; left += kSide)
        for (std::size_t at = left; at < left + kSide; ++at)
          c[at] = std::fma(*a, b[k * shape.n + at], c[at]);
}

GPUFEAT_VECTORISED void multiplyIntegers(const Product &product,
                                         const std::int32_t *a,
                                         const std::int32_t *b,
                                         std::int32_t *c) {
  using Row = std::int32_t __attribute__((vector_size(kSide * sizeof(*a))));
  const auto finish = [&](Row &totals, const Row &sums) GPUFEAT_INLINE {
    for (unsigned at = 0; at < kSide; ++at) {
      const std::int64_t total = std::int64_t{totals[at]} + sums[at];
      totals[at] = static_cast<std::int32_t>(
          product.saturates
              ? std::clamp<std::int64_t>(total, INT32_MIN, INT32_MAX)
              : total);
    }
  };
  if (product.countsDiffering)
    bySquares<Row>(
        product.shape, a, b, c,
        [](Row &sums, int x, const Row &y) GPUFEAT_INLINE { sums += x ^ y; },
        finish);
  else
    bySquares<Row>(
        product.shape, a, b, c,
        [](Row &sums, int x, const Row &y) GPUFEAT_INLINE { sums += x * y; },
        finish);
}

} // namespace

unsigned bitsOf(Element element) {
  return kElements[static_cast<unsigned>(element)].second;
}

std::vector<Element> elementsOf(const Mnemonic &name) {
  std::vector<Element> elements;
  for (const std::string_view word : name.words)
    for (unsigned at = 0; at < kElements.size(); ++at)
      if (kElements[at].first == word)
        elements.push_back(static_cast<Element>(at));
  return elements;
}

std::optional<Shape> shapeOf(const Mnemonic &name) {
  constexpr unsigned kLargestM = 64, kLargestSide = 256;
  for (const std::string_view word : name.words) {
    Shape shape;
    const char *at = word.begin();
    for (const auto &[letter, size] :
         {std::pair{'m', &shape.m}, {'n', &shape.n}, {'k', &shape.k}})
      if (at != word.end() && *at == letter)
        at = std::from_chars(at + 1, word.end(), *size).ptr;
    if (at == word.end() && shape.m >= kSide && shape.m <= kLargestM &&
        std::has_single_bit(shape.m) && shape.n > 0 && shape.n % kSide == 0 &&
        shape.k >= 4 && std::has_single_bit(shape.k) &&
        std::max(shape.n, shape.k) <= kLargestSide)
      return shape;
  }
  return std::nullopt;
}

Layout Layout::ofA(Element element, unsigned rows, unsigned k) {
  return {rows, k, perRegister(element), std::min(rows, 16U)};
}

Layout Layout::ofB(Element element, unsigned columns, unsigned k) {
  // With 32 columns, the hardware swaps the factors, and B is laid out as an A.
  return {columns, k, perRegister(element), columns == 32 ? 16U : 8U, true};
}

Layout Layout::ofC(unsigned rows, unsigned columns) {
  // Those swapped factors give a transposed product.
  if (rows == 8 && columns == 32)
    return {columns, rows, 2, 16, true};
  return {rows, columns, 2, std::min(rows, 16U)};
}

std::pair<unsigned, unsigned> Layout::place(unsigned lane,
                                            unsigned index) const {
  const unsigned down = strip / 8, along = std::max(1U, length / (4 * run));
  const unsigned block = index / run;
  const unsigned line =
      (block / (down * along) * strip + block % down * 8 + lane / 4) % lines;
  const unsigned position =
      ((block / down % along * 4 + lane % 4) * run + index % run) % length;
  return isByColumn ? std::pair{position, line} : std::pair{line, position};
}

Fragment::Fragment(Element element, unsigned count,
                   const std::function<unsigned(unsigned, unsigned)> &place)
    : element(element), registers(count / perRegister(element)) {
  const unsigned each = perRegister(element);
  for (unsigned first = 0; first < registers * each; first += each)
    for (unsigned lane = 0; lane < kWarpSize; ++lane)
      for (unsigned index = first; index < first + each; ++index)
        places.push_back(place(lane, index));
}

Fragment::Fragment(Element element, const Layout &layout)
    : Fragment(element, layout.lines * layout.length / kWarpSize,
               [&](unsigned lane, unsigned index) {
                 const auto [row, column] = layout.place(lane, index);
                 return row *
                            (layout.isByColumn ? layout.lines : layout.length) +
                        column;
               }) {}

const float *valuesOf(Element element) {
  switch (element) {
  case Element::F16:
    return tableOf<SmallFloat::F16, 16>();
  case Element::Bf16:
    return tableOf<SmallFloat::Bf16, 16>();
  case Element::E4m3:
    return tableOf<SmallFloat::E4m3, 8>();
  default:
    return tableOf<SmallFloat::E5m2, 8>();
  }
}

std::optional<Product> Product::of(const Mnemonic &name, Shape shape,
                                   std::span<const Element> elements,
                                   Element factor) {
  const Product product{shape, factor, name.has("sp") || name.hasPrefix("sp::"),
                        name.has("satfinite"), name.has("xor")};
  const auto isOfAnotherKind = [&](Element element) {
    return (element <=> Element::F64) != (factor <=> Element::F64);
  };
  // Metadata is defined for 16 rows of 32 or 64 bytes.
  const unsigned rowBits = shape.k * bitsOf(factor);
  const bool canBeSparse = shape.m == 16 &&
                           (rowBits == 256 || rowBits == 512) &&
                           factor != Element::F64 && factor != Element::B1;
  if (name.hasAny({"rz", "rm", "rp", "block_scale"}) ||
      std::ranges::any_of(elements, isOfAnotherKind) ||
      (product.saturates && factor < Element::S32) ||
      (product.isSparse && !canBeSparse))
    return std::nullopt;
  return product;
}

void Product::multiply(const float *a, const float *b, float *c) const {
  multiplyFloats(shape, a, b, c);
}

void Product::multiply(const double *a, const double *b, double *c) const {
  multiplyDoubles(shape, a, b, c);
}

void Product::multiply(const std::int32_t *a, const std::int32_t *b,
                       std::int32_t *c) const {
  multiplyIntegers(*this, a, b, c);
}

// A row is cut into groups, of which two quarters are given. Four bits of
// metadata say which two. Those for rows r and r + 8 are held by one, two or
// all four of the lanes that hold the rows, and the selector picks these lanes.
unsigned Product::columnOf(unsigned row, unsigned given, const Word *metadata,
                           unsigned selector) const {
  const unsigned bits = bitsOf(factor);
  const unsigned span = bits == 32 ? 2 : bits == 4 ? 8 : 4, kept = span / 2;
  const unsigned group = given / kept, within = given % kept;
  const unsigned holders = shape.k / span / 4;
  const unsigned holder = bits >= 16 ? group / 4 : row / 8 + group / 8 * 2;
  const unsigned nibble = bits >= 16 ? row / 8 * 4 + group % 4 : group % 8;
  const Word word = metadata[row % 8 * 4 + (selector * holders + holder) % 4];
  const unsigned quarter = word >> (4 * nibble + within * 2 / kept * 2) & 3;
  return group * span + quarter * span / 4 + within % std::max(1U, span / 4);
}

Decoded registerProduct(const Product &product,
                        std::array<Fragment, 4> fragmentsABCD,
                        const Program::ExactForm &form, unsigned batches) {
  if (form.widths.size() != (product.isSparse ? 5 : 3) ||
      form.results != fragmentsABCD[3].registers)
    return {};
  // wmma's factors in f16 have further registers, which repeat the first.
  for (unsigned at = 0; at < 3; ++at)
    if (form.widths[at] < fragmentsABCD[at].registers ||
        fragmentsABCD[at].registers == 0)
      return {};
  const unsigned firstB = form.widths[0], firstC = firstB + form.widths[1],
                 metadata = firstC + form.widths[2];
  return product.decoded(
      [=, fragments = std::move(fragmentsABCD)](const WarpStep &step, auto *a,
                                                auto *b, auto *c) {
        fragments[0].unpack(step.in.data(), a);
        fragments[1].unpack(&step.in[firstB], b);
        fragments[2].unpack(&step.in[firstC], c);
        if (product.isSparse)
          product.expand(a, step.in[metadata], step.in.back()[0]);
        const auto [m, n, k] = product.shape;
        for (unsigned at = 0; at < batches; ++at)
          product.multiply(a + at * m * k, b + at * k * n, c + at * m * n);
        fragments[3].pack(c, step.out.data());
      },
      batches);
}

} // namespace gpufeat::emulator::tiles
