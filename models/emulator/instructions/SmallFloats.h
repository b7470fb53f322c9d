// Floats of fewer than 32 bits. All is inline and free of loops and tables, so
// that a loop over lanes with a fixed format vectorises.
#pragma once

#include "models/formats/program/Operation.h"
#include "models/kernel/execute/Lanes.h"

#include <limits>

namespace gpufeat::emulator {

/// A Tf32 is kept as the float of the same value.
enum class SmallFloat : std::uint8_t { F16, Bf16, E4m3, E5m2, Tf32 };

struct SmallLayout {
  unsigned exponentBits, fractionBits;
  /// The largest finite number. The next is infinity, or NaN in E4m3.
  Word largest;
  unsigned paddingBits = 0;

  constexpr Word sign() const {
    return Word{1} << (exponentBits + fractionBits);
  }
  constexpr int leastExponent() const { return 2 - (1 << (exponentBits - 1)); }
};

constexpr SmallLayout layoutOf(SmallFloat format) {
  switch (format) {
  case SmallFloat::F16:
    return {5, 10, 0x7bff};
  case SmallFloat::Bf16:
    return {8, 7, 0x7f7f};
  case SmallFloat::E4m3:
    return {4, 3, 0x7e};
  case SmallFloat::E5m2:
    return {5, 2, 0x7b};
  default:
    return {8, 10, 0x3fbff, 13};
  }
}

/// Bits above the format's width do not count.
GPUFEAT_INLINE inline float fromSmall(SmallFloat format, Word bits) {
  using Limits = std::numeric_limits<float>;
  const SmallLayout layout = layoutOf(format);
  bits >>= layout.paddingBits;
  const auto magnitude = static_cast<std::uint32_t>(bits & (layout.sign() - 1));
  const std::uint32_t aligned = magnitude << (23 - layout.fractionBits);
  const auto power = [](int exponent) {
    return static_cast<std::uint32_t>(exponent + 127) << 23;
  };
  float value = std::bit_cast<float>(aligned);
  if (layout.exponentBits < 8) {
    const int least = layout.leastExponent();
    const float unit = std::bit_cast<float>(
        power(least - static_cast<int>(layout.fractionBits)));
    value = magnitude >> layout.fractionBits == 0
                ? static_cast<float>(static_cast<int>(magnitude)) * unit
                : std::bit_cast<float>(aligned + power(least - 1));
    if (magnitude > layout.largest)
      value = magnitude == layout.sign() - 1 || magnitude > layout.largest + 1
                  ? Limits::quiet_NaN()
                  : Limits::infinity();
  }
  return (bits & layout.sign()) != 0 ? -value : value;
}

/// With `saturates`, all beyond the largest finite number becomes that. A NaN
/// has all bits set but the sign, as on the GPU.
GPUFEAT_INLINE inline Word toSmall(SmallFloat format, double value,
                                   Rounding rounding = Rounding::Nearest,
                                   bool saturates = false) {
  constexpr Word kOne = Word{1} << 52, kInfinity = 0x7ff * kOne;
  const SmallLayout layout = layoutOf(format);
  const Word bits = std::bit_cast<Word>(value), magnitude = bits << 1 >> 1;
  const bool negative = bits != magnitude;
  // Below 0, the result is subnormal and keeps so many bits fewer.
  const std::int64_t exponent = static_cast<std::int64_t>(magnitude >> 52) -
                                1023 - layout.leastExponent();
  const Word dropped = std::min<std::int64_t>(
      52 - layout.fractionBits - std::min<std::int64_t>(exponent, 0), 62);
  const Word significand = magnitude % kOne + (magnitude >= kOne ? kOne : 0);
  const Word unit = Word{1} << dropped;
  const bool nearest = rounding == Rounding::Nearest,
             outward = rounding == (negative ? Rounding::Down : Rounding::Up);
  const Word bias = nearest   ? unit / 2 - 1 + (significand >> dropped & 1)
                    : outward ? unit - 1
                              : 0;
  // The leading one, and a carry out of the fraction, add to the exponent.
  const Word rounded =
      (std::max<std::int64_t>(exponent, 0) << layout.fractionBits) +
      ((significand + bias) >> dropped);
  const bool mayOverflow =
      !saturates && (nearest || outward || magnitude == kInfinity);
  const Word result =
      magnitude > kInfinity
          ? layout.sign() - 1
          : std::min(rounded, layout.largest + (mayOverflow ? 1 : 0)) |
                (negative ? layout.sign() : 0);
  return result << layout.paddingBits;
}

} // namespace gpufeat::emulator
