// PTX's integer arithmetic, logic and bit fields.
#include "models/base/Lookup.h"
#include "models/code/semantics/Meanings.h"

namespace gpufeat::meaning {
namespace {

/// `left + right`, or their difference, with the carry flag that goes in and
/// the one that comes out, where the instruction has them.
Values addWithCarry(Builder &b, const PtxOperation &op, Op kind, ValueId left,
                    ValueId right, std::uint16_t flags) {
  const Type type = op.results[0];
  const unsigned wrapped = kind == Op::Add ? Less : Greater;
  ValueId sum = b.emit(kind, type, {left, right}, 0, 0, flags);
  const bool givesCarry = op.results.size() > 1;
  ValueId carry = givesCarry ? b.compare(sum, wrapped, left, Free) : 0;
  if (op.name.is({"addc", "subc", "madc"})) {
    const ValueId before = sum;
    sum = b.spell(kind, {sum, b.cast(op.operands.back(), type)});
    if (givesCarry)
      carry = b.spell(Op::Or, {carry, b.compare(sum, wrapped, before, Free)});
  }
  return givesCarry ? Values{sum, carry} : Values{sum};
}

Values multiply(Builder &b, const PtxOperation &op) {
  const Type type = op.results[0];
  const bool isSigned = op.name.isSigned();
  const bool high = op.name.has("hi") || op.name.is({"mulhi"});
  const auto factor = [&](unsigned operand, Type as) {
    const ValueId value = op.operands[operand];
    return b.cast(op.name.is({"mul24", "mad24"})
                      ? b.cast(value, Type::integer(24))
                      : value,
                  as, isSigned);
  };
  // The high form of a 24-bit product is its bits from 16 on.
  const bool wide = high && op.name.is({"mul24", "mad24"});
  const ValueId left = factor(0, wide ? kDoubleWord : type),
                right = factor(1, wide ? kDoubleWord : type);
  const Op kind = !high || wide ? Op::Mul
                  : isSigned    ? Op::SMulHigh
                                : Op::UMulHigh;
  ValueId product = b.apply(kind, {left, right});
  if (wide)
    product = b.cast(b.apply(Op::LShr, {product, b.word(16)}), type);
  if (op.operands.size() == 2)
    return {product};
  return addWithCarry(b, op, Op::Add, product,
                      b.cast(op.operands[2], type, isSigned), Free);
}

/// So many low bits set, up to 63.
ValueId lowBits(Builder &b, ValueId count, Type type) {
  if (const auto known = b.constantOf(count))
    return b.constant(type, *known < 64 ? (1ULL << *known) - 1 : ~0ULL);
  const ValueId one = b.constant(kDoubleWord, 1);
  return b.cast(b.spell(Op::Sub, {b.spell(Op::Shl, {one, count}), one}), type);
}

/// The bits of a position or a length that the instruction looks at.
ValueId keepBits(Builder &b, ValueId count, std::uint32_t mask) {
  const auto known = b.constantOf(count);
  return known ? b.word(*known & mask)
               : b.spell(Op::And, {count, b.word(mask)});
}

/// Keeps the low `count` bits, and extends them.
ValueId extendField(Builder &b, ValueId value, ValueId count, bool isSigned) {
  const Type type = b.typeOf(value);
  if (!isSigned)
    return b.apply(Op::And, {value, lowBits(b, count, type)});
  const ValueId all = b.word(type.bits);
  if (b.constantOf(count).value_or(~0U) > type.bits)
    count = b.spell(Op::UMin, {count, all});
  const ValueId spare = b.spell(Op::Sub, {all, count});
  return b.apply(Op::AShr, {b.spell(Op::Shl, {value, spare}), spare});
}

} // namespace

Result integer(Builder &b, const PtxOperation &op) {
  const Mnemonic &name = op.name;
  const Values &in = op.operands;
  const Type type = b.typeOf(in[0]);
  const bool isSigned = name.isSigned();
  if (in.size() > 1 &&
      name.is({"mul", "mul24", "mulhi", "mad", "mad24", "madc"}))
    return multiply(b, op);
  if (in.size() > 1 && name.is({"add", "addc", "sub", "subc"}))
    return addWithCarry(b, op, name.is({"add", "addc"}) ? Op::Add : Op::Sub,
                        in[0], in[1], 0);
  if (name.is({"not"}))
    return just(b.apply(Op::Xor, {in[0], b.constant(type, ~0ULL)}));
  if (name.is({"cnot"}))
    return just(b.cast(b.compare(in[0], Equal, b.constant(type, 0)), type));
  if (name.is({"neg"}))
    return just(b.apply(Op::Sub, {b.constant(type, 0), in[0]}));
  const Op least = isSigned ? Op::SMin : Op::UMin,
           most = isSigned ? Op::SMax : Op::UMax;
  if (name.is({"sad"}) && in.size() == 3) {
    const ValueId larger = b.spell(most, {in[0], in[1]});
    return just(b.apply(
        Op::Add,
        {b.spell(Op::Sub, {larger, b.spell(least, {in[0], in[1]})}), in[2]}));
  }
  // Its other modes pick the bytes by tables.
  if (name.is({"prmt"}) && name.words.size() > 2)
    return packedIntegers(b, op);
  const auto plain = lookUp<std::pair<Op, unsigned>>(
      name.words[0], {{"and", {Op::And, 2}},
                      {"or", {Op::Or, 2}},
                      {"xor", {Op::Xor, 2}},
                      {"shl", {Op::Shl, 2}},
                      {"shr", {isSigned ? Op::AShr : Op::LShr, 2}},
                      {"div", {isSigned ? Op::SDiv : Op::UDiv, 2}},
                      {"rem", {isSigned ? Op::SRem : Op::URem, 2}},
                      {"min", {least, 2}},
                      {"max", {most, 2}},
                      {"abs", {Op::Abs, 1}},
                      {"popc", {Op::PopCount, 1}},
                      {"clz", {Op::LeadingZeros, 1}},
                      {"brev", {Op::Reverse, 1}},
                      {"prmt", {Op::Permute, 3}}});
  if (!plain || plain->second != in.size())
    return std::nullopt;
  ValueId result = b.apply(plain->first, in);
  if (name.has("relu"))
    result = b.spell(Op::SMax, {result, b.constant(type, 0)});
  return just(b.cast(result, op.results[0]));
}

Result bitField(Builder &b, const PtxOperation &op) {
  const Mnemonic &name = op.name;
  Values in = op.operands;
  const Type type = op.results[0];
  // Positions and lengths are the last operands.
  const bool wraps = name.is({"szext", "bmsk"}) && name.has("wrap");
  if (in.size() > 1 && (wraps || name.is({"bfe", "bfi"})))
    for (ValueId &count : std::span(in).last(name.is({"szext"}) ? 1 : 2))
      count = keepBits(b, count, wraps ? 31 : 0xff);
  if (name.is({"bfe"}) && in.size() == 3)
    return just(extendField(
        b, b.apply(name.isSigned() ? Op::AShr : Op::LShr, {in[0], in[1]}),
        in[2], name.isSigned()));
  if (name.is({"szext"}) && in.size() == 2)
    return just(extendField(b, in[0], in[1], name.isSigned()));
  if (name.is({"bmsk"}) && in.size() == 2)
    return just(b.apply(Op::Shl, {lowBits(b, in[1], type), in[0]}));
  if (name.is({"bfi"}) && in.size() == 4) {
    const ValueId changed =
        b.spell(Op::Xor, {b.apply(Op::Shl, {in[0], in[2]}), in[1]});
    const ValueId field = b.spell(Op::Shl, {lowBits(b, in[3], type), in[2]});
    return just(b.apply(Op::Xor, {in[1], b.spell(Op::And, {changed, field})}));
  }
  if (name.is({"bfind"})) {
    const unsigned bits = b.typeOf(in[0]).bits;
    const ValueId top = b.word(bits - 1);
    const ValueId searched =
        name.isSigned()
            ? b.spell(Op::Xor, {in[0], b.spell(Op::AShr, {in[0], top})})
            : in[0];
    const ValueId zeros = b.cast(b.apply(Op::LeadingZeros, {searched}), kWord);
    return just(name.has("shiftamt")
                    ? b.select(b.compare(zeros, Greater, top, Free),
                               b.word(~0U), zeros, Free)
                    : b.spell(Op::Sub, {top, zeros}));
  }
  if (!name.is({"shf"}) || in.size() != 3)
    return std::nullopt;
  const bool left = name.has("l");
  const ValueId shifted =
      b.apply(left ? Op::FunnelLeft : Op::FunnelRight, {in[1], in[0], in[2]});
  return just(name.has("clamp")
                  ? b.select(b.compare(in[2], Less, b.word(32), Free), shifted,
                             in[left ? 0 : 1], Free)
                  : shifted);
}

/// A truth table over three words, as an exclusive or of conjunctions.
Result truthTable(Builder &b, const PtxOperation &op) {
  const Values &in = op.operands;
  const auto table = b.constantOf(in[3]);
  if (!table)
    return std::nullopt;
  auto terms = static_cast<unsigned>(*table);
  terms ^= (terms & 0x55) << 1;
  terms ^= (terms & 0x33) << 2;
  terms ^= (terms & 0x0f) << 4;
  ValueId sum = b.word(0);
  for (unsigned term = 1; term < 8; ++term) {
    std::optional<ValueId> product;
    for (unsigned factor = 0; factor < 3; ++factor)
      if ((terms >> term & term >> (2 - factor) & 1) != 0)
        product =
            product ? b.spell(Op::And, {*product, in[factor]}) : in[factor];
    if (product)
      sum = b.spell(Op::Xor, {sum, *product});
  }
  Values results{b.apply(Op::Xor, {sum, b.word((terms & 1) != 0 ? ~0U : 0)})};
  if (in.size() > 4)
    results.push_back(
        b.spell(op.name.has("or") ? Op::Or : Op::And,
                {b.compare(results[0], Greater, b.word(0), Free), in[4]}));
  return results;
}

/// Work on the bytes or halves of a word, whose results are data. The video
/// instructions are emulated by several others.
Result packedIntegers(Builder &b, const PtxOperation &op) {
  constexpr unsigned kEmulatingInstructions = 4;
  const std::string_view name = op.name.words[0];
  if (name.find("dp") != std::string_view::npos)
    return just(b.work(WorkKind::Multiply, 1, op.results[0], op.operands));
  const bool emulated =
      name == "fns" || (name.starts_with('v') && name != "vabsdiff4");
  return just(b.work(WorkKind::Integer, emulated ? kEmulatingInstructions : 1,
                     op.results[0], op.operands));
}

} // namespace gpufeat::meaning
