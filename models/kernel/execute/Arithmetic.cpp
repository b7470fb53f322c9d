#include "models/kernel/execute/Arithmetic.h"

#include <cfenv>
#include <cmath>
#include <cstring>

namespace gpufeat {
namespace {

using Signed64 = std::int64_t;

/// Applies a function of up to three operands, and cuts it to the result's
/// type.
struct Mapper {
  Lanes &result;
  const Operands &in;
  const Mask &mask;
  Word keep;

  template <class Function>
  GPUFEAT_INLINE void operator()(Function function) const {
    result.shape = std::max({in.a->shape, in.b->shape, in.c->shape});
    const Word bits = keep;
    if (result.shape == Lanes::Uniform) {
      result.fill(function(in.a->data[0], in.b->data[0], in.c->data[0]) & bits);
      return;
    }
    for (const unsigned warp : result.distinct(mask)) {
      Word *__restrict out = result.warp(warp);
      const Word *a = in.a->warp(warp), *b = in.b->warp(warp),
                 *c = in.c->warp(warp);
#pragma GCC unroll 1
      for (unsigned lane = 0; lane < kWarpSize; ++lane)
        out[lane] = function(a[lane], b[lane], c[lane]) & bits;
    }
  }
};

#define LANEWISE(expression)                                                   \
  map([=]([[maybe_unused]] Word a, [[maybe_unused]] Word b,                    \
          [[maybe_unused]] Word c)                                             \
          GPUFEAT_INLINE { return static_cast<Word>(expression); })

/// Exact for 32-bit operands, and unlike integer division it vectorises.
GPUFEAT_INLINE inline Signed64 smallQuotient(Signed64 a, Signed64 b) {
  return static_cast<Signed64>(static_cast<double>(a) /
                               static_cast<double>(b == 0 ? 1 : b));
}

Word wideQuotient(Word a, Word b, bool isSigned) {
  if (b == 0 || (isSigned && b == ~Word{0}))
    return -a;
  return isSigned ? static_cast<Signed64>(a) / static_cast<Signed64>(b) : a / b;
}

Word permute(Word low, Word high, Word selector) {
  const Word bytes = high << 32 | low;
  Word result = 0;
  for (unsigned i = 0; i < 4; ++i, selector >>= 4) {
    const Word byte = bytes >> 8 * (selector & 7) & 0xff;
    // A selector's top bit asks for the byte's sign.
    result |= ((selector & 8) != 0 ? (byte >> 7) * 0xff : byte) << 8 * i;
  }
  return result;
}

Word reverse(Word value) {
  value = (value >> 1 & 0x5555555555555555) | (value & 0x5555555555555555) << 1;
  value = (value >> 2 & 0x3333333333333333) | (value & 0x3333333333333333) << 2;
  value = (value >> 4 & 0x0f0f0f0f0f0f0f0f) | (value & 0x0f0f0f0f0f0f0f0f) << 4;
  return __builtin_bswap64(value);
}

template <class Number>
GPUFEAT_INLINE inline bool related(Number a, Number b, Word relations) {
  const Word holds = a == b  ? Equal
                     : a > b ? Greater
                     : a < b ? Less
                             : Unordered;
  return (holds & relations) != 0;
}

/// A stand-in for a result that is not worked out.
GPUFEAT_INLINE inline Word madeUp(Word key, Type type) {
  const Word random = scramble(key);
  return type.kind == Type::Float && type.bits >= 32
             ? fromReal(unitInterval(random), type.bits)
             : random;
}

GPUFEAT_VECTORISED void computeInteger(const Instruction &each,
                                       const Mapper &map) {
  const unsigned bits = std::max<unsigned>(each.type.bits, 1);
  const unsigned from = map.in.first.bits, indexBits = map.in.second.bits;
  const Word immediate = each.immediate;
  const bool isSigned = each.op == Op::SDiv || each.op == Op::SRem;
  // The top bit of a narrow unsigned operand is no sign.
  const unsigned extension = isSigned ? bits : bits + 1;
  switch (each.op) {
  case Op::Copy:
    return LANEWISE(a);
  case Op::SignExtend:
    return LANEWISE(signExtend(a, from));
  case Op::Index:
    return LANEWISE(a + signExtend(b, indexBits) * immediate);
  case Op::Add:
    return LANEWISE(a + b);
  case Op::Sub:
    return LANEWISE(a - b);
  case Op::Mul:
    return LANEWISE(a * b);
  case Op::UMulHigh:
    return LANEWISE(static_cast<__uint128_t>(a) * b >> bits);
  case Op::SMulHigh:
    return LANEWISE(static_cast<__int128_t>(signExtend(a, bits)) *
                        signExtend(b, bits) >>
                    bits);
  case Op::UDiv:
  case Op::SDiv:
    if (bits > 32)
      return LANEWISE(wideQuotient(a, b, isSigned));
    return LANEWISE(
        smallQuotient(signExtend(a, extension), signExtend(b, extension)));
  case Op::URem:
  case Op::SRem:
    if (bits > 32)
      return LANEWISE(a - b * wideQuotient(a, b, isSigned));
    return LANEWISE(a - b * smallQuotient(signExtend(a, extension),
                                          signExtend(b, extension)));
  case Op::Shl:
    return LANEWISE(b < 64 ? a << b : 0);
  case Op::LShr:
    return LANEWISE(b < 64 ? a >> b : 0);
  case Op::AShr:
    return LANEWISE(signExtend(a, bits) >> std::min<Word>(b, 63));
  case Op::And:
    return LANEWISE(a & b);
  case Op::Or:
    return LANEWISE(a | b);
  case Op::Xor:
    return LANEWISE(a ^ b);
  case Op::UMin:
    return LANEWISE(a < b ? a : b);
  case Op::UMax:
    return LANEWISE(a > b ? a : b);
  case Op::SMin:
    return LANEWISE(signExtend(a, bits) < signExtend(b, bits) ? a : b);
  case Op::SMax:
    return LANEWISE(signExtend(a, bits) > signExtend(b, bits) ? a : b);
  case Op::Abs:
    return LANEWISE(signExtend(a, bits) < 0 ? -a : a);
  case Op::PopCount:
    return LANEWISE(std::popcount(a));
  case Op::LeadingZeros:
    return LANEWISE(std::countl_zero(a) - (64 - bits));
  case Op::Reverse:
    return LANEWISE(reverse(a) >> (64 - bits));
  case Op::Permute:
    return LANEWISE(permute(a, b, c));
  case Op::FunnelLeft:
    return LANEWISE(a << (c & (bits - 1)) | b >> 1 >> (~c & (bits - 1)));
  case Op::FunnelRight:
    return LANEWISE(b >> (c & (bits - 1)) | a << 1 << (~c & (bits - 1)));
  case Op::Select:
    return LANEWISE(a != 0 ? b : c);
  case Op::Compare:
    if (each.has(Signed))
      return LANEWISE(
          related(signExtend(a, from), signExtend(b, from), immediate));
    return LANEWISE(related(a, b, immediate));
  default: {
    const Type type = each.type;
    return LANEWISE(madeUp(a + 3 * b + 5 * c, type));
  }
  }
}

/// Reads and writes floats of one width.
template <class Number, bool Flushes = false> struct Format {
  using Real = Number;
  static constexpr unsigned kBits = 8 * sizeof(Real);

  GPUFEAT_INLINE static Word flush(Word word) {
    return Flushes && (word & 0x7f800000) == 0 ? word & 0x80000000 : word;
  }
  GPUFEAT_INLINE static Real get(Word word) {
    return static_cast<Real>(toReal(flush(word), kBits));
  }
  GPUFEAT_INLINE static Word put(Real value) {
    return flush(fromReal(value, kBits));
  }
  /// A NaN yields to a number, and -0 is less than +0.
  template <bool Least> GPUFEAT_INLINE static Word extreme(Word a, Word b) {
    const Real left = get(a), right = get(b);
    return left == right ? (Least ? flush(a) | flush(b) : flush(a) & flush(b))
           : (Least ? left < right : left > right) || std::isnan(right)
               ? flush(a)
               : flush(b);
  }
};

template <class F>
GPUFEAT_INLINE inline void computeMath(MathFunction function,
                                       const Mapper &map) {
  using enum MathFunction;
  switch (function) {
  case Negate:
    return LANEWISE(F::put(-F::get(a)));
  case Absolute:
    return LANEWISE(F::put(std::abs(F::get(a))));
  case Saturate:
    return LANEWISE(F::get(a) > 1 ? F::put(1) : F::get(a) > 0 ? a : 0);
  case Floor:
    return LANEWISE(F::put(std::floor(F::get(a))));
  case Ceiling:
    return LANEWISE(F::put(std::ceil(F::get(a))));
  case Truncate:
    return LANEWISE(F::put(std::trunc(F::get(a))));
  case Round:
    return LANEWISE(F::put(std::round(F::get(a))));
  case Nearest:
    return LANEWISE(F::put(std::nearbyint(F::get(a))));
  case Reciprocal:
    return LANEWISE(F::put(1 / F::get(a)));
  case Root:
    return LANEWISE(F::put(std::sqrt(F::get(a))));
  case ReciprocalRoot:
    return LANEWISE(F::put(1 / std::sqrt(F::get(a))));
  case Exp2:
    return LANEWISE(F::put(std::exp2(F::get(a))));
  case Log2:
    return LANEWISE(F::put(std::log2(F::get(a))));
  case Sine:
    return LANEWISE(F::put(std::sin(F::get(a))));
  case Cosine:
    return LANEWISE(F::put(std::cos(F::get(a))));
  default:
    return LANEWISE(F::put(std::tanh(F::get(a))));
  }
}

template <class F>
GPUFEAT_INLINE inline void convertReal(const Instruction &each,
                                       const Mapper &map) {
  if (each.type == Type::real(64))
    return LANEWISE(fromReal(F::get(a), 64));
  if (each.type.kind == Type::Float && each.has(Flushing))
    return LANEWISE((Format<float, true>::flush(fromReal(F::get(a), 32))));
  if (each.type.kind == Type::Float)
    return LANEWISE(fromReal(F::get(a), 32));
  // The hardware saturates. A NaN gives the top bit where either side has 64
  // bits, and else zero.
  const Word all = each.type.mask(), most = all >> (each.has(Signed) ? 1 : 0);
  const Word forNan = F::kBits == 64 || each.type.bits == 64 ? all / 2 + 1 : 0;
  const double high = static_cast<double>(most);
  const double low = each.has(Signed) ? -high - 1 : 0;
  LANEWISE(F::get(a) >= high ? most
           : F::get(a) >= 0  ? static_cast<Word>(F::get(a))
           : F::get(a) < 0   ? static_cast<Word>(static_cast<Signed64>(
                                   std::max<double>(F::get(a), low)))
                             : forNan);
}

template <class F>
GPUFEAT_INLINE inline void computeReal(const Instruction &each,
                                       const Mapper &map) {
  const Word relations = each.immediate;
  switch (each.op) {
  case Op::FAdd:
    return LANEWISE(F::put(F::get(a) + F::get(b)));
  case Op::FSub:
    return LANEWISE(F::put(F::get(a) - F::get(b)));
  case Op::FMul:
    return LANEWISE(F::put(F::get(a) * F::get(b)));
  case Op::FDiv:
    return LANEWISE(F::put(F::get(a) / F::get(b)));
  case Op::Fma:
    return LANEWISE(F::put(std::fma(F::get(a), F::get(b), F::get(c))));
  case Op::FMin:
    return LANEWISE(F::template extreme<true>(a, b));
  case Op::FMax:
    return LANEWISE(F::template extreme<false>(a, b));
  case Op::Compare:
    return LANEWISE(related(F::get(a), F::get(b), relations));
  case Op::Math:
    return computeMath<F>(static_cast<MathFunction>(each.immediate), map);
  default:
    return convertReal<F>(each, map);
  }
}

template <class F>
GPUFEAT_INLINE inline void convertInteger(const Instruction &each,
                                          const Mapper &map) {
  using Real = F::Real;
  const unsigned from = map.in.first.bits;
  if (each.has(Signed))
    return LANEWISE(F::put(static_cast<Real>(signExtend(a, from))));
  // The compiler's way to convert gives -0 for 0 when rounding down.
  LANEWISE(a == 0 ? 0 : F::put(static_cast<Real>(a)));
}

GPUFEAT_VECTORISED void computeFloat(const Instruction &each,
                                     const Mapper &map) {
  const Type from = map.in.first;
  if (from.kind != Type::Float && each.type.bits == 64)
    convertInteger<Format<double>>(each, map);
  else if (from.kind != Type::Float)
    convertInteger<Format<float>>(each, map);
  else if (from.bits == 64)
    computeReal<Format<double>>(each, map);
  else if (each.has(Flushing))
    computeReal<Format<float, true>>(each, map);
  else
    computeReal<Format<float>>(each, map);
}

/// The call is opaque, so that no arithmetic moves past the changes of mode.
void computeRounded(const Instruction &each, const Mapper &map) {
  constexpr std::array kModes{FE_TONEAREST, FE_TOWARDZERO, FE_DOWNWARD,
                              FE_UPWARD};
  void (*const volatile opaque)(const Instruction &, const Mapper &) =
      computeFloat;
  std::fesetround(kModes[each.size % kModes.size()]);
  opaque(each, map);
  std::fesetround(FE_TONEAREST);
}

void shuffle(const Instruction &each, Lanes &result, const Operands &in,
             const Mask &mask) {
  const auto mode = static_cast<ShuffleMode>(each.immediate);
  result.shape = std::max({in.a->shape, in.b->shape, in.c->shape});
  for (const unsigned warp : result.distinct(mask)) {
    const Word *values = in.a->warp(warp), *offsets = in.b->warp(warp);
    const Word *controls = in.c->warp(warp);
    for (int lane = 0; lane < static_cast<int>(kWarpSize); ++lane) {
      const Word control = controls[lane];
      const int segment = static_cast<int>(control >> 8 & 31);
      const int offset = static_cast<int>(offsets[lane] & 31);
      const int first = lane & segment;
      const int edge = first | (static_cast<int>(control & 31) & ~segment);
      const int source = mode == ShuffleMode::Up     ? lane - offset
                         : mode == ShuffleMode::Down ? lane + offset
                         : mode == ShuffleMode::Butterfly
                             ? lane ^ offset
                             : first | (offset & ~segment);
      const bool inside =
          mode == ShuffleMode::Up ? source >= edge : source <= edge;
      result.warp(warp)[lane] = values[inside ? source : lane];
    }
  }
}

void vote(const Instruction &each, Lanes &result, const Lanes &predicate,
          const Mask &mask) {
  Word sum = 0;
  result.shape = Lanes::Varying;
  for (const unsigned warp : SetBits{mask.warps}) {
    const std::uint32_t votes =
        truthOf(predicate.warp(warp)) & mask.lanes[warp];
    std::fill_n(result.warp(warp), kWarpSize, votes);
    sum += std::popcount(votes);
  }
  if (each.op == Op::Barrier)
    result.fill(sum);
}

GPUFEAT_VECTORISED void blend(Word *__restrict to, const Word *from,
                              std::uint32_t lanes) {
  for (Word lane = 0; lane < kWarpSize; ++lane)
    to[lane] = (Word{lanes} >> lane & 1) != 0 ? from[lane] : to[lane];
}

GPUFEAT_VECTORISED void copyWarps(Word *__restrict to, const Word *from,
                                  std::uint32_t warps) {
  for (; warps != 0; warps &= warps - 1) {
    const unsigned first = std::countr_zero(warps) * kWarpSize;
    std::memcpy(to + first, from + first, sizeof(WarpWords));
  }
}

GPUFEAT_VECTORISED std::uint32_t gatherTruth(const Word *values) {
  std::uint32_t truth = 0;
#pragma GCC unroll 1
  for (std::uint32_t lane = 0; lane < kWarpSize; ++lane)
    truth |= static_cast<std::uint32_t>(values[lane] != 0) << lane;
  return truth;
}

} // namespace

void compute(const Instruction &each, Lanes &result, const Operands &in,
             const Mask &mask) {
  const Mapper map{result, in, mask, each.type.mask()};
  const bool real = (each.op >= Op::FAdd && each.op <= Op::Convert) ||
                    (each.op == Op::Compare && in.first.kind == Type::Float);
  if (each.op == Op::Shuffle)
    shuffle(each, result, in, mask);
  else if (each.op == Op::Ballot || each.op == Op::Barrier)
    vote(each, result, *in.a, mask);
  else if (real && (in.first == Type::real(16) || each.type == Type::real(16)))
    computeInteger({.op = Op::Work, .type = each.type}, map);
  else if (real && each.size != 0)
    computeRounded(each, map);
  else if (real)
    computeFloat(each, map);
  else
    computeInteger(each, map);
}

void move(Lanes &to, const Lanes &from, const Mask &mask, bool keepOthers,
          unsigned warps) {
  if (!keepOthers) {
    to.shape = from.shape;
    if (to.data != from.data)
      copyWarps(to.data, from.data, to.distinct(mask).rest);
    return;
  }
  if (to.shape == Lanes::Uniform && from.shape == Lanes::Uniform &&
      to.data[0] == from.data[0])
    return;
  if (to.shape != Lanes::Varying) {
    to.shape = Lanes::Varying;
    for (unsigned warp = 1; warp < warps; ++warp)
      std::copy_n(to.data, kWarpSize, to.warp(warp));
  }
  for (const unsigned warp : SetBits{mask.warps})
    blend(to.warp(warp), from.warp(warp), mask.lanes[warp]);
}

std::uint32_t truthOf(const Word *values) { return gatherTruth(values); }

} // namespace gpufeat
