#include "models/emulator/instructions/Scalars.h"

#include "models/base/Lookup.h"
#include "models/base/Text.h"

#include <charconv>
#include <cmath>

namespace gpufeat::emulator {
namespace {

std::optional<NumberType> numberType(std::string_view word) {
  using enum SmallFloat;
  NumberType type;
  if (word.ends_with("x2")) {
    type.count = 2;
    word.remove_suffix(2);
  }
  if (const auto small =
          lookUp<std::pair<SmallFloat, unsigned>>(word, {{"f16", {F16, 16}},
                                                         {"bf16", {Bf16, 16}},
                                                         {"e4m3", {E4m3, 8}},
                                                         {"e5m2", {E5m2, 8}},
                                                         {"tf32", {Tf32, 32}}}))
    return NumberType{NumberType::Small, small->second, type.count,
                      small->first};
  if (word.size() < 2 || std::string_view("bsuf").find(word[0]) == word.npos ||
      std::from_chars(word.begin() + 1, word.end(), type.bits).ptr !=
          word.end() ||
      !std::has_single_bit(type.bits) || type.bits * type.count > 64 ||
      (word[0] == 'f' && type.bits < 32))
    return std::nullopt;
  type.kind = word[0] == 'f'   ? NumberType::Float
              : word[0] == 's' ? NumberType::Signed
                               : NumberType::Unsigned;
  return type;
}

/// Drops the bits that a double has no room for, but for whether any is set.
double withStickyBit(Word magnitude) {
  constexpr Word kSpare = 0x7ff;
  if (magnitude >> 53 != 0 && (magnitude & kSpare) != 0)
    magnitude = (magnitude & ~kSpare) | (kSpare + 1);
  return static_cast<double>(magnitude);
}

#define EACH_LANE for (unsigned lane = 0; lane < kWarpSize; ++lane)

GPUFEAT_VECTORISED void widenFloats(NumberType type, const Word *from,
                                    unsigned shift, double *__restrict to) {
  const auto small = [&](SmallFloat format) GPUFEAT_INLINE {
    EACH_LANE to[lane] = fromSmall(format, from[lane] >> shift);
  };
  if (type.kind == NumberType::Float)
    EACH_LANE to[lane] = toReal(from[lane] >> shift, type.bits);
  else if (type.format == SmallFloat::F16)
    small(SmallFloat::F16);
  else if (type.format == SmallFloat::Bf16)
    small(SmallFloat::Bf16);
  else
    small(type.format);
}

GPUFEAT_VECTORISED void narrowFloats(const Narrowing &how, const double *from,
                                     unsigned shift, Word *__restrict to) {
  const NumberType type = how.type;
  const auto small = [&](SmallFloat format, Rounding rounding,
                         bool saturates) GPUFEAT_INLINE {
    EACH_LANE to[lane] |= toSmall(format, from[lane], rounding, saturates)
                          << shift;
  };
  const bool isUsual = how.rounding == Rounding::Nearest && !how.staysFinite;
  if (type.kind == NumberType::Float)
    EACH_LANE to[lane] |= fromReal(from[lane], type.bits) << shift;
  else if (isUsual && type.format == SmallFloat::F16)
    small(SmallFloat::F16, Rounding::Nearest, false);
  else if (isUsual && type.format == SmallFloat::Bf16)
    small(SmallFloat::Bf16, Rounding::Nearest, false);
  else
    small(type.format, how.rounding, how.staysFinite);
}

/// `value` is whole. A NaN gives the top bit of 64, and else zero.
Word toInteger(NumberType type, double value) {
  const bool isSigned = type.kind == NumberType::Signed;
  const Word most = type.mask() >> (isSigned ? 1 : 0);
  const auto high = static_cast<double>(most);
  if (std::isnan(value))
    return type.bits == 64 ? Word{1} << 63 : 0;
  return value >= high ? most
         : value >= 0  ? static_cast<Word>(value)
                       : static_cast<Word>(static_cast<std::int64_t>(
                             std::max(value, isSigned ? -high - 1 : 0)));
}

} // namespace

std::vector<NumberType> numberTypes(const Mnemonic &name,
                                    std::string_view modifiers) {
  const std::vector<std::string_view> allowed = splitWords(modifiers, " ");
  std::vector<NumberType> types;
  for (const std::string_view word : std::span(name.words).subspan(1))
    if (const auto type = numberType(word))
      types.push_back(*type);
    else if (std::ranges::count(allowed, word) == 0)
      return {};
  return types;
}

Reals widen(NumberType type, const Word *values, unsigned element,
            bool flushes) {
  Reals reals;
  if (!type.isInteger())
    widenFloats(type, values, element * type.bits, reals.data());
  else
    EACH_LANE {
      const std::int64_t value = type.element(values[lane], element);
      reals[lane] = type.kind == NumberType::Signed && value < 0
                        ? -withStickyBit(-static_cast<Word>(value))
                        : withStickyBit(value);
    }
  if (const double least = type.leastNormal(); flushes)
    for (double &value : reals)
      value = std::abs(value) < least ? std::copysign(0, value) : value;
  return reals;
}

Narrowing::Narrowing(const Mnemonic &name, NumberType type)
    : type(type), rounding(name.rounding()),
      flushes(name.has("ftz") && !type.isInteger() && type.bits < 64),
      clampsToUnit(name.has("sat") && !type.isInteger()),
      rectifies(name.has("relu")), staysFinite(name.has("satfinite")) {}

void Narrowing::apply(Reals &reals, unsigned element, WarpWords &to) const {
  if (clampsToUnit)
    for (double &value : reals)
      value = value > 0 ? std::min(value, 1.0) : 0;
  if (rectifies)
    for (double &value : reals)
      value = value <= 0 ? 0 : value;
  const unsigned shift = element * type.bits;
  if (type.isInteger())
    EACH_LANE to[lane] |= (toInteger(type, reals[lane]) & type.mask()) << shift;
  else
    narrowFloats(*this, reals.data(), shift, to.data());
  if (!flushes)
    return;
  const unsigned fractionBits =
      type.kind == NumberType::Float ? 23 : layoutOf(type.format).fractionBits;
  const Word fraction = ((Word{1} << fractionBits) - 1) << shift,
             exponent = type.mask() / 2 << shift & ~fraction;
  for (Word &bits : to)
    bits &= (bits & exponent) == 0 ? ~fraction : ~Word{0};
}

#undef EACH_LANE

} // namespace gpufeat::emulator
