// Most operations are monotonic in each operand, so that their range is spanned
// by their results at the operands' ends.
#include "models/kernel/execute/Intervals.h"

#include "models/kernel/execute/Arithmetic.h"

#include <cmath>

namespace gpufeat {
namespace {

using Exact = long double;

Exact valuesOf(Type type) { return static_cast<Exact>(type.mask()) + 1; }

Word bitsOf(const TypedInterval &point) {
  return point.type.kind == Type::Float
             ? fromReal(static_cast<double>(point.low), point.type.bits)
             : static_cast<std::int64_t>(point.low) & point.type.mask();
}

Interval exactly(const Instruction &each, std::span<const TypedInterval> in) {
  std::array<WarpWords, 4> words;
  std::array<Lanes, 4> lanes;
  for (std::size_t at = 0; at < lanes.size(); ++at) {
    lanes[at].data = words[at].data();
    words[at][0] = bitsOf(in[at < in.size() ? at : 0]);
  }
  compute(
      each, lanes[3],
      {lanes.data(), &lanes[1], &lanes[2], in[0].type, in[in.size() > 1].type},
      Mask{});
  return Interval::of(words[3][0], each.type);
}

Interval asUnsigned(const TypedInterval &value) {
  const Exact values = valuesOf(value.type);
  return value.low >= 0   ? Interval(value)
         : value.high < 0 ? Interval{value.low + values, value.high + values}
                          : Interval{0, values - 1};
}

template <class Combine>
Interval atEnds(const Interval &a, const Interval &b, Combine combine) {
  const auto [low, high] =
      std::minmax({combine(a.low, b.low), combine(a.low, b.high),
                   combine(a.high, b.low), combine(a.high, b.high)});
  return {low, high};
}

Interval product(const Interval &a, const Interval &b, bool isSquare) {
  Interval result = atEnds(a, b, std::multiplies());
  result.low = isSquare ? std::max<Exact>(result.low, 0) : result.low;
  return result;
}

Interval compareRanges(const Interval &a, const Interval &b, Word relations) {
  const Word possible = (a.low < b.high ? Less : 0) |
                        (a.high > b.low ? Greater : 0) |
                        (a.low <= b.high && b.low <= a.high ? Equal : 0);
  return {(possible & ~relations) == 0 ? 1.0L : 0,
          (possible & relations) != 0 ? 1.0L : 0};
}

/// `a` is not negative, and `divisor` is positive.
Interval remainderOf(const Interval &a, const Interval &divisor) {
  const Exact before = std::floor(a.low / divisor.low) * divisor.low;
  if (divisor.isPoint() && a.high - before < divisor.low)
    return {a.low - before, a.high - before};
  return {0, std::min(a.high, divisor.high - 1)};
}

/// Of two numbers that are not negative.
Interval logicOf(Op op, const Interval &a, const Interval &b) {
  const auto mask = static_cast<Word>(b.low), first = static_cast<Word>(a.low),
             last = static_cast<Word>(a.high);
  // The bits above those in which the ends differ are the same throughout.
  const unsigned free = std::bit_width(first ^ last);
  const Word varying = free == 64 ? ~Word{0} : (Word{1} << free) - 1;
  if (op == Op::And && b.isPoint()) {
    const Word fixed = first & ~varying & mask;
    return (varying & ~mask) == 0
               ? Interval{Exact(first & mask), Exact(last & mask)}
               : Interval{Exact(fixed), Exact(fixed | (varying & mask))};
  }
  if (op == Op::And)
    return {0, std::min(a.high, b.high)};
  return {op == Op::Or ? std::max(a.low, b.low) : 0, a.high + b.high};
}

Interval truthLogic(Op op, const Interval &a, const Interval &b) {
  return atEnds(a, b, [&](Exact x, Exact y) -> Exact {
    return op == Op::And ? x * y : op == Op::Or ? std::max(x, y) : x != y;
  });
}

std::optional<Interval> integerRange(const Instruction &each,
                                     std::span<const TypedInterval> in) {
  const TypedInterval &a = in[0], &b = in[in.size() > 1];
  const Interval ua = asUnsigned(a), ub = asUnsigned(b);
  const auto quotient = [](Exact x, Exact y) { return std::trunc(x / y); };
  const auto shifted = [](Exact x, Exact by) {
    return std::floor(x / static_cast<Exact>(Word{1} << static_cast<int>(by)));
  };
  const auto high = [&](Exact x, Exact y) {
    return std::floor(x * y / valuesOf(a.type));
  };
  const auto least = [](Exact x, Exact y) { return std::min(x, y); };
  const auto most = [](Exact x, Exact y) { return std::max(x, y); };
  const bool shifts = ub.high < 64;
  switch (each.op) {
  case Op::Copy:
    if (a.type.kind == Type::Float)
      return std::nullopt;
    return each.type.bits > a.type.bits ? ua : Interval(a);
  case Op::SignExtend:
    return a.type.bits == 1 ? Interval{-a.high, -a.low} : Interval(a);
  case Op::Index:
    return atEnds(a, b,
                  [&](Exact x, Exact y) { return x + y * each.immediate; });
  case Op::Add:
    return Interval{a.low + b.low, a.high + b.high};
  case Op::Sub:
    return Interval{a.low - b.high, a.high - b.low};
  case Op::Mul:
    return product(a, b, each.operands[0] == each.operands[1]);
  case Op::UMulHigh:
    return atEnds(ua, ub, high);
  case Op::SMulHigh:
    return atEnds(a, b, high);
  case Op::UDiv:
    return ub.low > 0 ? std::optional(atEnds(ua, ub, quotient)) : std::nullopt;
  case Op::SDiv:
    return b.low > 0 ? std::optional(atEnds(a, b, quotient)) : std::nullopt;
  case Op::URem:
    return ub.low > 0 ? std::optional(remainderOf(ua, ub)) : std::nullopt;
  case Op::SRem:
    if (b.low <= 0)
      return std::nullopt;
    return a.low >= 0 ? remainderOf(a, b) : Interval{1 - b.high, b.high - 1};
  case Op::PopCount:
  case Op::LeadingZeros:
    return Interval{0, Exact(a.type.bits)};
  case Op::Shl:
    return shifts
               ? std::optional(atEnds(a, ub,
                                      [](Exact x, Exact by) {
                                        return x * static_cast<Exact>(
                                                       Word{1}
                                                       << static_cast<int>(by));
                                      }))
               : std::nullopt;
  case Op::LShr:
  case Op::AShr:
    return shifts ? std::optional(atEnds(each.op == Op::LShr ? ua : Interval(a),
                                         ub, shifted))
                  : std::nullopt;
  case Op::And:
  case Op::Or:
  case Op::Xor:
    if (each.type.bits == 1)
      return truthLogic(each.op, a, b);
    if (each.op == Op::Xor && b.isPoint() && b.low == -1)
      return Interval{-1 - a.high, -1 - a.low};
    return a.isPoint() ? logicOf(each.op, ub, ua) : logicOf(each.op, ua, ub);
  case Op::UMin:
    return atEnds(ua, ub, least);
  case Op::UMax:
    return atEnds(ua, ub, most);
  case Op::SMin:
    return atEnds(a, b, least);
  case Op::SMax:
    return atEnds(a, b, most);
  case Op::Abs:
    return a.magnitude();
  case Op::Convert:
    return Interval{std::floor(a.low), std::ceil(a.high)};
  default:
    return std::nullopt;
  }
}

std::optional<Interval> realRange(const Instruction &each,
                                  std::span<const TypedInterval> in) {
  const TypedInterval &a = in[0], &b = in[in.size() > 1];
  const bool isSquare = in.size() > 1 && each.operands[0] == each.operands[1];
  switch (each.op) {
  case Op::FAdd:
    return Interval{a.low + b.low, a.high + b.high};
  case Op::FSub:
    return Interval{a.low - b.high, a.high - b.low};
  case Op::FMul:
    return product(a, b, isSquare);
  case Op::Fma: {
    const Interval part = product(a, b, isSquare);
    return Interval{part.low + in[2].low, part.high + in[2].high};
  }
  case Op::FDiv:
    return b.low > 0 || b.high < 0 ? std::optional(atEnds(a, b, std::divides()))
                                   : std::nullopt;
  case Op::FMin:
    return Interval{std::min(a.low, b.low), std::min(a.high, b.high)};
  case Op::FMax:
    return Interval{std::max(a.low, b.low), std::max(a.high, b.high)};
  case Op::Convert:
    return a.type.kind == Type::Float || each.has(Signed) ? Interval(a)
                                                          : asUnsigned(a);
  case Op::Math:
    switch (static_cast<MathFunction>(each.immediate)) {
    case MathFunction::Negate:
      return Interval{-a.high, -a.low};
    case MathFunction::Absolute:
      return a.magnitude();
    case MathFunction::Root:
      return Interval{std::sqrt(std::max<Exact>(a.low, 0)),
                      std::sqrt(std::max<Exact>(a.high, 0))};
    case MathFunction::Floor:
    case MathFunction::Ceiling:
    case MathFunction::Truncate:
    case MathFunction::Nearest:
    case MathFunction::Round:
      return Interval{std::floor(a.low), std::ceil(a.high)};
    default:
      return std::nullopt;
    }
  default:
    return std::nullopt;
  }
}

} // namespace

Interval Interval::all(Type type) {
  // Finite, so that products stay numbers.
  constexpr Exact kLargestReal = 1e300L;
  if (type.kind == Type::Float)
    return {-kLargestReal, kLargestReal};
  const Exact half = valuesOf(type) / 2;
  return type.bits == 1 ? Interval{0, 1} : Interval{-half, half - 1};
}

Interval Interval::of(Word bits, Type type) {
  const Exact value = type.kind == Type::Float ? toReal(bits, type.bits)
                      : type.bits == 1 ? Exact(bits & 1)
                                       : Exact(signExtend(bits, type.bits));
  return value > -1e300L && value < 1e300L ? Interval{value, value} : all(type);
}

Interval Interval::wrapped(Exact low, Exact high, Type type) {
  const Interval whole = all(type);
  if (low >= whole.low && high <= whole.high)
    return {low, high};
  if (type.kind == Type::Float || !(std::max(-low, high) < 0x1p64L))
    return whole;
  const Exact values = valuesOf(type),
              shift = std::floor((low - whole.low) / values) * values;
  return high - shift <= whole.high ? Interval{low - shift, high - shift}
                                    : whole;
}

Interval rangeOf(const Instruction &each, std::span<const TypedInterval> in) {
  if (each.op == Op::Select)
    return !in[0].isPoint() ? in[1].hull(in[2])
                            : Interval(in[in[0].low != 0 ? 1 : 2]);
  if (each.op == Op::Compare) {
    const bool plain = each.has(Signed) || in[0].type.kind == Type::Float;
    return compareRanges(plain ? Interval(in[0]) : asUnsigned(in[0]),
                         plain ? Interval(in[1]) : asUnsigned(in[1]),
                         each.immediate);
  }
  if (std::ranges::all_of(in, &Interval::isPoint))
    return exactly(each, in);
  const auto range = each.type.kind == Type::Float ? realRange(each, in)
                                                   : integerRange(each, in);
  return range ? Interval::wrapped(range->low, range->high, each.type)
               : Interval::all(each.type);
}

} // namespace gpufeat
