// PTX's floating point, comparisons, selections, moves and conversions.
#include "models/base/Lookup.h"
#include "models/code/semantics/Meanings.h"

#include <algorithm>
#include <cmath>

namespace gpufeat::meaning {
namespace {

bool isSignedWord(std::string_view word) { return Mnemonic(word).isSigned(); }

/// Floats of 16 bits are not worked out.
bool isHalf(const Mnemonic &name) {
  return name.hasAny({"f16", "f16x2", "bf16", "bf16x2"});
}

std::uint16_t flushing(const Mnemonic &name) {
  return name.has("ftz") ? Flushing : 0;
}

/// Gives the instruction just emitted the rounding that `name` has.
ValueId withRounding(Builder &b, const Mnemonic &name, ValueId value) {
  b.code[value].size = static_cast<std::uint32_t>(name.rounding());
  return value;
}

std::optional<MathFunction> mathFunction(std::string_view word) {
  using enum MathFunction;
  return lookUp<MathFunction>(word, {{"neg", Negate},
                                     {"abs", Absolute},
                                     {"fabs", Absolute},
                                     {"saturate", Saturate},
                                     {"floor", Floor},
                                     {"ceil", Ceiling},
                                     {"trunc", Truncate},
                                     {"round", Nearest},
                                     {"rcp", Reciprocal},
                                     {"sqrt", Root},
                                     {"rsqrt", ReciprocalRoot},
                                     {"ex2", Exp2},
                                     {"lg2", Log2},
                                     {"sin", Sine},
                                     {"cos", Cosine},
                                     {"tanh", Tanh}});
}

std::optional<ValueId> floatArithmetic(Builder &b, const Mnemonic &name,
                                       const Values &in) {
  // ptxas may fuse a product and a sum that name no rounding.
  const bool fusible =
      name.is({"add", "sub", "mul"}) && !name.hasAny({"rn", "rz", "rm", "rp"});
  const std::uint16_t flags =
      (name.hasAny({"approx", "full"}) ? Approximate : 0) | flushing(name) |
      (fusible ? Contractible : 0);
  const auto function = mathFunction(name.words[0]);
  if (function && in.size() == 1)
    return withRounding(b, name, b.math(*function, in[0], flags));
  if (name.is({"fma", "mad"}) && in.size() == 3)
    return withRounding(b, name, b.apply(Op::Fma, in, flushing(name)));
  const auto binary = lookUp<Op>(name.words[0], {{"add", Op::FAdd},
                                                 {"sub", Op::FSub},
                                                 {"mul", Op::FMul},
                                                 {"div", Op::FDiv},
                                                 {"min", Op::FMin},
                                                 {"fmin", Op::FMin},
                                                 {"max", Op::FMax},
                                                 {"fmax", Op::FMax}});
  if (!binary || in.size() < 2)
    return std::nullopt;
  const ValueId result =
      withRounding(b, name, b.apply(*binary, {in[0], in[1]}, flags));
  return in.size() == 2
             ? result
             : b.apply(*binary, {result, in[2]}, Free | flushing(name));
}

/// Two floats in each operand. They take the FP32 pipe as long as two
/// instructions do.
Result pairArithmetic(Builder &b, const PtxOperation &op) {
  constexpr Type kFloat = Type::real(32);
  std::array<Values, 2> halves;
  for (const ValueId operand : op.operands) {
    const Values pair = b.repack({operand}, {kFloat, kFloat});
    halves[0].push_back(pair[0]);
    halves[1].push_back(pair[1]);
  }
  const auto low = floatArithmetic(b, op.name, halves[0]),
             high = floatArithmetic(b, op.name, halves[1]);
  return low && high ? Result(b.repack({*low, *high}, op.results))
                     : std::nullopt;
}

/// Brings an integer into the range of another type.
ValueId clampInteger(Builder &b, ValueId value, bool signedSource, Type to,
                     bool signedResult) {
  const Type from = b.typeOf(value);
  const std::uint64_t most = to.mask() >> (signedResult ? 1 : 0);
  if (most < from.mask() >> (signedSource ? 1 : 0))
    value = b.apply(signedSource ? Op::SMin : Op::UMin,
                    {value, b.constant(from, most)});
  if (signedSource && (!signedResult || to.bits < from.bits))
    value =
        b.spell(Op::SMax, {value, b.constant(from, signedResult ? ~most : 0)});
  return value;
}

ValueId convert(Builder &b, const PtxOperation &op, bool signedResult,
                bool signedSource) {
  const Mnemonic &name = op.name;
  const Type to = op.results[0];
  ValueId value = op.operands[0];
  const Type from = b.typeOf(value);
  const bool toInteger = to.kind != Type::Float;
  if (from.kind != Type::Float && toInteger)
    return b.cast(name.has("sat")
                      ? clampInteger(b, value, signedSource, to, signedResult)
                      : value,
                  to, signedSource);
  const std::uint16_t flush = flushing(name);
  if (from.kind == Type::Float)
    for (const auto &[word, function] : {std::pair{"rn", MathFunction::Nearest},
                                         {"rm", MathFunction::Floor},
                                         {"rp", MathFunction::Ceiling},
                                         {"rz", MathFunction::Truncate}})
      if ((toInteger && name.has(word)) || name.has(std::string(word) + "i"))
        value = b.math(function, value, flush | (toInteger ? Free : 0));
  if (from != to)
    value = b.emit(
        Op::Convert, to, {value}, 0,
        toInteger ? 0 : static_cast<std::uint32_t>(name.rounding()),
        flush | ((toInteger ? signedResult : signedSource) ? Signed : 0));
  if (name.has("sat") && !toInteger)
    return b.math(MathFunction::Saturate, value,
                  flush | (from == to ? 0 : Free));
  if (flush != 0 && value == op.operands[0])
    return b.apply(Op::FMax, {value, value}, Flushing | Free);
  return value;
}

} // namespace

Result arithmetic(Builder &b, const PtxOperation &op) {
  const Mnemonic &name = op.name;
  if (isHalf(name))
    return just(b.work(name.has("approx") ? WorkKind::Special
                       : name.is({"fma"}) ? WorkKind::HalfFma
                                          : WorkKind::Half,
                       1, op.results[0], op.operands));
  if (name.has("f32x2"))
    return pairArithmetic(b, op);
  if (name.hasAny({"s16x2", "u16x2"}))
    return packedIntegers(b, op);
  if (op.results[0].kind != Type::Float)
    return integer(b, op);
  const auto result = floatArithmetic(b, name, op.operands);
  if (!result)
    return std::nullopt;
  return just(name.has("sat") ? b.math(MathFunction::Saturate, *result)
                              : *result);
}

Result comparison(Builder &b, const PtxOperation &op) {
  const Mnemonic &name = op.name;
  if (isHalf(name))
    return just(b.work(WorkKind::Half, 1, op.results[0], op.operands));
  if (name.words.size() < 2)
    return std::nullopt;
  const ValueId holds = b.compare(
      op.operands[0], name.relation(), op.operands[1],
      (isSignedWord(name.words.back()) ? Signed : 0) | flushing(name));
  const Op combine = name.has("or")    ? Op::Or
                     : name.has("xor") ? Op::Xor
                                       : Op::And;
  Values results;
  // The second result is that of the opposite comparison.
  for (const Type type : op.results) {
    ValueId truth = results.empty()
                        ? holds
                        : b.spell(Op::Xor, {holds, b.constant(kBit, 1)});
    if (op.operands.size() > 2)
      truth = b.spell(combine, {truth, op.operands[2]});
    results.push_back(type.kind == Type::Float
                          ? b.select(truth, b.real(type, 1), b.real(type, 0))
                          : b.cast(truth, type, true));
  }
  return results;
}

Result selection(Builder &b, const PtxOperation &op) {
  ValueId condition = op.operands[2];
  if (op.name.is({"slct"}))
    condition = b.compare(condition, Greater | Equal,
                          b.constant(b.typeOf(condition), 0),
                          Signed | flushing(op.name));
  return just(b.emit(Op::Select, op.results[0],
                     {condition, op.operands[0], op.operands[1]}));
}

Result move(Builder &b, const PtxOperation &op) {
  return b.repack(op.operands, op.results);
}

Result conversion(Builder &b, const PtxOperation &op) {
  const auto &words = op.name.words;
  if (op.name.is({"d2i"}) && op.name.hasAny({"lo", "hi"}))
    return just(
        b.repack(op.operands, {kWord, kWord})[op.name.has("hi") ? 1 : 0]);
  // Several numbers in one register are not worked out.
  if (op.operands.size() > 1 ||
      std::ranges::any_of(words, [](std::string_view word) {
        return word.ends_with("x2") || word.ends_with("x4");
      }))
    return just(b.work(WorkKind::Integer, 1, op.results[0], op.operands));
  if (op.name.is({"cvt"}))
    return words.size() < 3
               ? std::nullopt
               : just(convert(b, op, isSignedWord(words[words.size() - 2]),
                              isSignedWord(words.back())));
  // The intrinsics are named f2i, ui2d, d2ull and so on.
  const std::size_t two = words[0].find('2');
  return just(convert(b, op, isSignedWord(words[0].substr(two + 1)),
                      isSignedWord(words[0].substr(0, two))));
}

Result floatClass(Builder &b, const PtxOperation &op) {
  const Type type = b.typeOf(op.operands[0]);
  const ValueId size = b.math(MathFunction::Absolute, op.operands[0]);
  if (op.name.hasAny({"normal", "subnormal"}))
    return just(
        b.compare(size, op.name.has("normal") ? Greater | Equal : Less,
                  b.real(type, type.bits == 64 ? 0x1p-1022 : 0x1p-126)));
  const unsigned relation = op.name.has("finite")     ? Less
                            : op.name.has("infinite") ? Equal
                            : op.name.has("number")   ? Less | Equal
                                                      : Unordered;
  return just(b.compare(size, relation, b.real(type, INFINITY)));
}

/// The sign is the first operand's.
Result copySign(Builder &b, const PtxOperation &op) {
  const Type bits = Type::integer(op.results[0].bits);
  const std::uint64_t sign = 1ULL << (bits.bits - 1);
  const auto keep = [&](ValueId value, std::uint64_t mask) {
    return b.spell(Op::And, {b.cast(value, bits), b.constant(bits, mask)});
  };
  const ValueId size = keep(op.operands[1], ~sign);
  return just(b.cast(b.apply(Op::Or, {size, keep(op.operands[0], sign)}),
                     op.results[0]));
}

} // namespace gpufeat::meaning
