// Arithmetic, comparisons and conversions of small floats, and the rarer forms
// on floats of 32 bits. A double holds the exact sum or product of two halves,
// so rounding it gives the right result.
#include "models/base/Lookup.h"
#include "models/emulator/instructions/Scalars.h"

#include <cmath>

namespace gpufeat::emulator {
namespace {

/// `a * b + c` for an exact product. Where the sum is not exact, it takes the
/// odd one of its two neighbours, so that rounding it again does no harm.
GPUFEAT_INLINE inline double fusedToOdd(double a, double b, double c) {
  const double product = a * b, sum = product + c, share = sum - product;
  const double error = (product - (sum - share)) + (c - share);
  const Word bits = std::bit_cast<Word>(sum);
  const Word odd = (bits - ((error < 0) != (sum < 0) ? 1 : 0)) | 1;
  return std::bit_cast<double>(error < 0 || error > 0 ? odd : bits);
}

GPUFEAT_VECTORISED void combineReals(Op op, double *__restrict a,
                                     const double *b, const double *c) {
  for (unsigned lane = 0; lane < kWarpSize; ++lane)
    a[lane] = op == Op::FAdd   ? a[lane] + b[lane]
              : op == Op::FSub ? a[lane] - b[lane]
              : op == Op::FMul ? a[lane] * b[lane]
                               : fusedToOdd(a[lane], b[lane], c[lane]);
}

struct Extreme {
  bool isLeast, keepsNan, ignoresSigns, multipliesSigns;

  double operator()(double a, double b) const {
    const bool negative = std::signbit(a) != std::signbit(b);
    if (ignoresSigns) {
      a = std::abs(a);
      b = std::abs(b);
    }
    const bool isBelow = a == b ? std::signbit(a) : a < b;
    const double result = std::isnan(a)        ? (keepsNan ? a : b)
                          : std::isnan(b)      ? (keepsNan ? b : a)
                          : isBelow == isLeast ? a
                                               : b;
    return multipliesSigns && negative ? -result : result;
  }
};

/// Leaves the result in the first of the operands.
using RealStep = std::function<void(std::array<Reals, 3> &)>;

RealStep realStep(const Mnemonic &name, std::size_t operands) {
  if (const auto op = lookUp<Op>(name.words[0], {{"add", Op::FAdd},
                                                 {"sub", Op::FSub},
                                                 {"mul", Op::FMul},
                                                 {"fma", Op::Fma}});
      op && operands == (op == Op::Fma ? 3 : 2))
    return [op = *op, last = operands - 1](std::array<Reals, 3> &in) {
      combineReals(op, in[0].data(), in[1].data(), in[last].data());
    };
  const auto fold = [operands](auto function) -> RealStep {
    return [=](std::array<Reals, 3> &in) {
      for (std::size_t at = 1; at < operands; ++at)
        std::ranges::transform(in[0], in[at], in[0].begin(), function);
    };
  };
  if (name.is({"min", "max"}) && operands > 1)
    return fold(Extreme{name.is({"min"}), name.has("NaN"), name.has("abs"),
                        name.has("xorsign")});
  // These two, and the roots, are what LLVM has beyond PTX.
  if (name.is({"div"}) && operands == 2)
    return fold(std::divides());
  if (name.is({"rem"}) && operands == 2)
    return fold([](double a, double b) { return std::fmod(a, b); });
  const auto function = lookUp<double (*)(double)>(
      name.words[0], {{"neg", [](double a) { return -a; }},
                      {"abs", [](double a) { return std::abs(a); }},
                      {"sqrt", [](double a) { return std::sqrt(a); }},
                      {"ex2", [](double a) { return std::exp2(a); }},
                      {"tanh", [](double a) { return std::tanh(a); }}});
  if (!function || operands != 1)
    return {};
  return [function = *function](std::array<Reals, 3> &in) {
    std::ranges::transform(in[0], in[0].begin(), function);
  };
}

double roundToWhole(double value, Rounding rounding) {
  return rounding == Rounding::TowardZero ? std::trunc(value)
         : rounding == Rounding::Down     ? std::floor(value)
         : rounding == Rounding::Up       ? std::ceil(value)
                                          : std::nearbyint(value);
}

/// The hardware adds half of the last place, and cuts the rest off.
Decoded roundAwayToTf32(bool staysFinite) {
  return lanewise([=](Word a, Word, Word) {
    constexpr Word kLastPlace = 1 << 13, kInfinity = 0x7f800000;
    const Word magnitude = a & 0x7fffffff;
    if (magnitude > kInfinity)
      return a & -kLastPlace;
    return (a - magnitude) |
           std::min((magnitude + kLastPlace / 2) & -kLastPlace,
                    kInfinity - (staysFinite ? kLastPlace : 0));
  });
}

} // namespace

Decoded decodeFloat(const Program::ExactForm &form,
                    std::span<const Type> operands) {
  const Mnemonic name(form.name);
  const auto types =
      numberTypes(name, "rn ftz sat relu approx NaN xorsign abs");
  if (types.empty() || types.back().isInteger() || operands.size() > 3 ||
      form.results != 1)
    return {};
  RealStep compute = realStep(name, operands.size());
  if (!compute)
    return {};
  // In mixed precision, the last operand has the result's type.
  return {[compute = std::move(compute), source = types.back(),
           narrowing = Narrowing(name, types[0])](const WarpStep &step) {
    WarpWords result{};
    std::array<Reals, 3> in;
    for (unsigned element = 0; element < narrowing.type.count; ++element) {
      for (std::size_t at = 0; at < step.in.size(); ++at)
        in[at] = widen(at + 1 < step.in.size() ? source : narrowing.type,
                       step.in[at], element, narrowing.flushes);
      compute(in);
      narrowing.apply(in[0], element, result);
    }
    std::ranges::copy(result, step.out[0]);
  }};
}

Decoded decodeComparison(const Program::ExactForm &form,
                         std::span<const Type> operands) {
  const Mnemonic name(form.name);
  const auto types = numberTypes(name, "eq ne lt le gt ge equ neu ltu leu gtu "
                                       "geu num nan and or xor ftz");
  const bool combines = name.hasAny({"and", "or", "xor"});
  if (types.empty() || operands.size() != (combines ? 3 : 2) ||
      form.results == 0 || form.results > 2 ||
      (types.back().isInteger() && types.back().bits > 32))
    return {};
  const NumberType from = types.back(), to = types[0];
  const bool givesPredicates = name.is({"setp"});
  const Word truth = givesPredicates  ? 1
                     : to.isInteger() ? to.mask() >> (from.count - 1) * 16
                     : to.kind == NumberType::Float ? fromReal(1, to.bits)
                                                    : toSmall(to.format, 1);
  // By whether the comparison holds, and above that by the third operand.
  const unsigned table = name.has("and")   ? 0b1000
                         : name.has("or")  ? 0b1110
                         : name.has("xor") ? 0b0110
                                           : 0b1010;
  return {[=, relations = name.relation(),
           flushes = name.has("ftz")](const WarpStep &step) {
    std::array<WarpWords, 2> results{};
    // A second predicate is of the upper half, or else is the opposite one.
    const std::size_t parts = givesPredicates ? step.out.size() : from.count;
    for (unsigned part = 0; part < parts; ++part) {
      const Reals a = widen(from, step.in[0], part % from.count, flushes),
                  b = widen(from, step.in[1], part % from.count, flushes);
      for (unsigned lane = 0; lane < kWarpSize; ++lane) {
        const unsigned found = a[lane] == b[lane]  ? Equal
                               : a[lane] > b[lane] ? Greater
                               : a[lane] < b[lane] ? Less
                                                   : Unordered;
        const bool holds = ((found & relations) != 0) != (part >= from.count);
        if ((table >> (2 * (step.in.back()[lane] & 1) + holds) & 1) != 0)
          results[givesPredicates ? part : 0][lane] |=
              givesPredicates ? truth : truth << 16 * part;
      }
    }
    for (std::size_t at = 0; at < step.out.size(); ++at)
      std::ranges::copy(results[at], step.out[at]);
  }};
}

Decoded decodeFloatClass(const Program::ExactForm &form,
                         std::span<const Type> operands) {
  const Mnemonic name(form.name);
  const auto types = numberTypes(name, "normal subnormal class");
  if (types.empty() || operands.size() != (name.has("class") ? 2 : 1) ||
      form.results != 1)
    return {};
  // A bit for each class, as in LLVM: two for NaN, then from -infinity up.
  constexpr Word kSubnormal = 0b0010010000, kNormalOrZero = 0b0101101000;
  const Word named = name.has("normal") ? kNormalOrZero : kSubnormal;
  return lanewise([type = types[0], named,
                   isGiven = name.has("class")](Word a, Word given, Word) {
    const double value = type.kind == NumberType::Small
                             ? fromSmall(type.format, a)
                             : toReal(a, type.bits);
    const unsigned size = value == 0                             ? 0
                          : std::abs(value) < type.leastNormal() ? 1
                          : std::isfinite(value)                 ? 2
                                                                 : 3;
    const unsigned found = std::isnan(value)     ? 1
                           : std::signbit(value) ? 5 - size
                                                 : 6 + size;
    return (isGiven ? given : named) >> found & 1;
  });
}

Decoded decodeConversion(const Program::ExactForm &form,
                         std::span<const Type> operands) {
  const Mnemonic name(form.name);
  const auto types = numberTypes(
      name, "rn rz rm rp rna rni rzi rmi rpi ftz sat relu satfinite");
  if (types.size() != 2 || form.results != 1 ||
      operands.size() * types[1].count != types[0].count)
    return {};
  if (name.has("rna"))
    return roundAwayToTf32(name.has("satfinite"));
  const NumberType from = types[1];
  // Only floats of 32 bits are flushed.
  Narrowing narrowing(name, types[0]);
  narrowing.flushes &= types[0].kind == NumberType::Float;
  const bool flushes =
      name.has("ftz") && from.kind == NumberType::Float && from.bits == 32;
  return {[=, isWhole = name.hasAny({"rni", "rzi", "rmi", "rpi"})](
              const WarpStep &step) {
    WarpWords result{};
    // Of two operands, the first goes to the upper half.
    for (unsigned element = 0; element < narrowing.type.count; ++element) {
      Reals reals = widen(from, element == 0 ? step.in.back() : step.in[0],
                          element % from.count, flushes);
      if (isWhole)
        for (double &value : reals)
          value = roundToWhole(value, narrowing.rounding);
      narrowing.apply(reals, element, result);
    }
    std::ranges::copy(result, step.out[0]);
  }};
}

} // namespace gpufeat::emulator
