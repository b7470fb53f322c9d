// Integers that saturate, that share a register, or that take two.
#include "models/base/Lookup.h"
#include "models/emulator/instructions/Scalars.h"

namespace gpufeat::emulator {
namespace {

/// `cvt.pack`: b, a, and what fits of c, from the low bits up.
Decoded packSaturated(NumberType to, bool hasThird) {
  return lanewise([=](Word a, Word b, Word c) {
    const auto fit = [&](Word value) {
      return to.clamp(signExtend(value, 32)) & to.mask();
    };
    return fit(b) | fit(a) << to.bits | (hasThird ? c << 2 * to.bits : 0);
  });
}

/// `fns`: the place of the n-th set bit from `base` up, or down for n < 0.
Word findSetBit(Word mask, Word base, Word n) {
  const std::int64_t offset = signExtend(n, 32);
  if (offset == 0)
    return base < 32 && (mask >> base & 1) != 0 ? base : ~0U;
  for (std::int64_t left = std::abs(offset); base < 32;
       base += offset > 0 ? 1 : -1)
    if ((mask >> base & 1) != 0 && --left == 0)
      return base;
  return ~0U;
}

GPUFEAT_VECTORISED void addDotProducts(NumberType left, NumberType right,
                                       unsigned first, const WarpStep &step) {
  WarpWords sums;
  std::copy_n(step.in[2], kWarpSize, sums.begin());
  for (unsigned at = 0; at < 32 / left.bits; ++at)
    for (unsigned lane = 0; lane < kWarpSize; ++lane)
      sums[lane] +=
          static_cast<std::uint32_t>(left.element(step.in[0][lane], at)) *
          static_cast<std::uint32_t>(
              right.element(step.in[1][lane], first + at));
  std::ranges::copy(sums, step.out[0]);
}

} // namespace

Decoded decodeInteger(const Program::ExactForm &form,
                      std::span<const Type> operands) {
  const Mnemonic name(form.name);
  const auto types = numberTypes(name, "sat relu hi pack");
  if (types.empty() || types[0].bits > 32 || operands.size() < 2 ||
      form.results != 1)
    return {};
  const NumberType type = types[0];
  if (name.is({"cvt"}))
    return packSaturated(type, operands.size() > 2);
  if (name.is({"fns"}))
    return lanewise(findSetBit);
  if (name.is({"mad", "mad24"}))
    return lanewise([=, narrow = name.is({"mad24"})](Word a, Word b, Word c) {
      const unsigned bits = narrow ? 24 : 32;
      return type.clamp(
          (signExtend(a, bits) * signExtend(b, bits) >> (narrow ? 16 : 32)) +
          type.element(c));
    });
  const auto op = lookUp<Op>(name.words[0], {{"add", Op::Add},
                                             {"sub", Op::Sub},
                                             {"min", Op::SMin},
                                             {"max", Op::SMax}});
  if (!op)
    return {};
  return lanewise([=, saturates = name.has("sat"),
                   rectifies = name.has("relu")](Word a, Word b, Word) {
    Word result = 0;
    for (unsigned at = 0; at < type.count; ++at) {
      const std::int64_t x = type.element(a, at), y = type.element(b, at);
      std::int64_t value = op == Op::Add    ? x + y
                           : op == Op::Sub  ? x - y
                           : op == Op::SMin ? std::min(x, y)
                                            : std::max(x, y);
      value = saturates ? type.clamp(value) : value;
      result |= (rectifies && value < 0 ? 0 : value & type.mask())
                << at * type.bits;
    }
    return result;
  });
}

Decoded decodeDotProduct(const Program::ExactForm &form,
                         std::span<const Type> operands) {
  const Mnemonic name(form.name);
  const auto types = numberTypes(name, "lo hi");
  if (types.size() != 2 || operands.size() != 3 || form.results != 1)
    return {};
  return {[left = NumberType{types[0].kind, name.is({"dp4a"}) ? 8U : 16U},
           right = NumberType{types[1].kind, 8},
           first = name.has("hi") ? 2U : 0U](const WarpStep &step) {
    addDotProducts(left, right, first, step);
  }};
}

Decoded decodePermutation(const Program::ExactForm &form,
                          std::span<const Type> operands) {
  // By the low bits of the third operand: a digit for each byte to take.
  const auto selectors = lookUp<std::array<unsigned, 4>>(
      Mnemonic(form.name).words.back(),
      {{"f4e", {0x3210, 0x4321, 0x5432, 0x6543}},
       {"b4e", {0x5670, 0x6701, 0x7012, 0x0123}},
       {"rc8", {0x0000, 0x1111, 0x2222, 0x3333}},
       {"ecl", {0x3210, 0x3211, 0x3222, 0x3333}},
       {"ecr", {0x0000, 0x1110, 0x2210, 0x3210}},
       {"rc16", {0x1010, 0x3232, 0x1010, 0x3232}}});
  if (!selectors || operands.size() != 3 || form.results != 1)
    return {};
  return lanewise([selectors = *selectors](Word a, Word b, Word c) {
    Word result = 0;
    for (unsigned at = 0; at < 4; ++at)
      result |= ((b << 32 | a) >> 8 * (selectors[c & 3] >> 4 * at & 7) & 0xff)
                << 8 * at;
    return result;
  });
}

} // namespace gpufeat::emulator
