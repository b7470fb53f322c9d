// PTX's arithmetic, conversions and warp operations.
#include "plugin/kernels/PtxOperations.h"

#include <llvm/ADT/StringSwitch.h>

using llvm::StringRef;
using llvm::StringSwitch;

namespace gpufeat {
namespace {

constexpr Type kWord = Type::integer(32), kBit = Type::integer(1);
using Result = std::optional<ValueId>;

bool isSignedWord(StringRef word) {
  return llvm::is_contained({"s8", "s16", "s32", "s64", "s", "i", "ll"}, word);
}

std::optional<MathFunction> mathFunction(StringRef word) {
  using enum MathFunction;
  return StringSwitch<std::optional<MathFunction>>(word)
      .Case("neg", Negate)
      .Cases({"abs", "fabs"}, Absolute)
      .Case("saturate", Saturate)
      .Case("floor", Floor)
      .Case("ceil", Ceiling)
      .Case("trunc", Truncate)
      .Case("round", Nearest)
      .Case("rcp", Reciprocal)
      .Case("sqrt", Root)
      .Case("rsqrt", ReciprocalRoot)
      .Case("ex2", Exp2)
      .Case("lg2", Log2)
      .Case("sin", Sine)
      .Case("cos", Cosine)
      .Case("tanh", Tanh)
      .Default(std::nullopt);
}

ValueId convert(Builder &b, const PtxOperation &op, bool signedResult,
                bool signedSource) {
  const Type to = op.results[0];
  ValueId value = op.operands[0];
  const Type from = b.typeOf(value);
  if (from.kind != Type::Float && to.kind != Type::Float)
    return b.cast(value, to, signedSource);
  const bool toInteger = to.kind != Type::Float;
  if (from.kind == Type::Float)
    for (const auto &[word, function] : {std::pair{"rn", MathFunction::Nearest},
                                         {"rm", MathFunction::Floor},
                                         {"rp", MathFunction::Ceiling},
                                         {"rz", MathFunction::Truncate}})
      if ((toInteger && op.has(word)) || op.has(std::string(word) + "i"))
        value = b.math(function, value, toInteger ? Free : 0);
  if (from == to)
    return op.has("sat") ? b.math(MathFunction::Saturate, value) : value;
  return b.emit(Op::Convert, to, {value}, 0, 0,
                (toInteger ? signedResult : signedSource) ? Signed : 0);
}

Result lowerConversion(Builder &b, const PtxOperation &op) {
  if (op.is({"cvt"})) {
    if (op.operands.size() > 1 || op.words.size() < 3)
      return b.work(WorkKind::Integer, 1, op.results[0], op.operands);
    return convert(b, op, isSignedWord(op.words[op.words.size() - 2]),
                   isSignedWord(op.words.back()));
  }
  if (op.is({"lohi"}))
    return b.repack(op.operands, op.results)[0];
  if (op.is({"d2i"}) && (op.has("lo") || op.has("hi")))
    return b.repack(op.operands, {kWord, kWord})[op.has("hi") ? 1 : 0];
  // The intrinsics are named f2i, ui2d, d2ull and so on.
  const auto [from, to] = op.words[0].split('2');
  const auto names = [](StringRef word) {
    return llvm::is_contained({"f", "d", "i", "ui", "ll", "ull"}, word);
  };
  if (names(from) && names(to))
    return convert(b, op, isSignedWord(to), isSignedWord(from));
  return std::nullopt;
}

Result lowerComparison(Builder &b, const PtxOperation &op, bool isSigned) {
  StringRef name = op.words.size() > 1 ? op.words[1] : "";
  const bool unordered = name.size() == 3 && name.consume_back("u");
  const unsigned relation = StringSwitch<unsigned>(name)
                                .Case("eq", Equal)
                                .Case("ne", Less | Greater)
                                .Cases({"lt", "lo"}, Less)
                                .Cases({"le", "ls"}, Less | Equal)
                                .Cases({"gt", "hi"}, Greater)
                                .Cases({"ge", "hs"}, Greater | Equal)
                                .Case("nan", Unordered)
                                .Default(Less | Equal | Greater);
  ValueId result =
      b.compare(op.operands[0], relation | (unordered ? Unordered : 0),
                op.operands[1], isSigned ? Signed : 0);
  if (op.operands.size() > 2)
    result = b.spell(op.has("or") ? Op::Or : Op::And, {result, op.operands[2]});
  return b.cast(result, op.results[0], true);
}

Result lowerFloat(Builder &b, const PtxOperation &op) {
  const std::uint16_t flags =
      (op.has("approx") || op.has("full") ? Approximate : 0) |
      (op.has("ftz") ? Flushing : 0);
  const auto &in = op.operands;
  const auto function = mathFunction(op.words[0]);
  if (function && in.size() == 1)
    return b.math(*function, in[0], flags);
  if (op.is({"fma", "mad"}) && in.size() == 3)
    return b.apply(Op::Fma, in);
  const auto binary = StringSwitch<std::optional<Op>>(op.words[0])
                          .Case("add", Op::FAdd)
                          .Case("sub", Op::FSub)
                          .Case("mul", Op::FMul)
                          .Case("div", Op::FDiv)
                          .Cases({"min", "fmin"}, Op::FMin)
                          .Cases({"max", "fmax"}, Op::FMax)
                          .Default(std::nullopt);
  if (binary && in.size() == 2)
    return b.apply(*binary, in, flags);
  return std::nullopt;
}

Result lowerMultiplication(Builder &b, const PtxOperation &op, bool isSigned) {
  const Type type = op.results[0];
  const Op high = isSigned ? Op::SMulHigh : Op::UMulHigh;
  const ValueId product =
      b.apply(op.has("hi") || op.is({"mulhi"}) ? high : Op::Mul,
              {b.cast(op.operands[0], type, isSigned),
               b.cast(op.operands[1], type, isSigned)});
  return op.operands.size() > 2 ? b.spell(Op::Add, {product, op.operands[2]})
                                : product;
}

Result lowerBitField(Builder &b, const PtxOperation &op) {
  const auto &in = op.operands;
  const Type type = op.results[0];
  const auto mask = [&](ValueId width) {
    const ValueId one = b.constant(Type::integer(64), 1);
    return b.cast(b.spell(Op::Sub, {b.spell(Op::Shl, {one, width}), one}),
                  type);
  };
  if (op.is({"bfe"}) && in.size() == 3)
    return b.apply(Op::And, {b.apply(Op::LShr, {in[0], in[1]}), mask(in[2])});
  if (op.is({"bmsk"}) && in.size() == 2)
    return b.apply(Op::Shl, {mask(in[1]), in[0]});
  if (op.is({"bfi"}) && in.size() == 4) {
    const ValueId changed =
        b.spell(Op::Xor, {b.apply(Op::Shl, {in[0], in[2]}), in[1]});
    const ValueId field = b.spell(Op::Shl, {mask(in[3]), in[2]});
    return b.apply(Op::Xor, {in[1], b.spell(Op::And, {changed, field})});
  }
  if (op.is({"bfind"})) {
    const ValueId zeros = b.cast(b.apply(Op::LeadingZeros, {in[0]}), type);
    const ValueId top = b.constant(type, b.typeOf(in[0]).bits - 1);
    return op.has("shiftamt") ? zeros : b.spell(Op::Sub, {top, zeros});
  }
  if (op.is({"shf"}) && in.size() == 3)
    return b.apply(op.has("l") ? Op::FunnelLeft : Op::FunnelRight,
                   {in[1], in[0], in[2]});
  return std::nullopt;
}

/// A truth table over three words, as an exclusive or of conjunctions.
ValueId lowerTruthTable(Builder &b, llvm::ArrayRef<ValueId> in) {
  auto terms = static_cast<unsigned>(b.code[in[3]].immediate);
  terms ^= (terms & 0x55) << 1;
  terms ^= (terms & 0x33) << 2;
  terms ^= (terms & 0x0f) << 4;
  ValueId sum = b.constant(kWord, 0);
  for (unsigned term = 1; term < 8; ++term) {
    Result product;
    for (unsigned factor = 0; factor < 3; ++factor)
      if ((terms >> term & term >> (2 - factor) & 1) != 0)
        product =
            product ? b.spell(Op::And, {*product, in[factor]}) : in[factor];
    if (product)
      sum = b.spell(Op::Xor, {sum, *product});
  }
  return b.apply(Op::Xor, {sum, b.constant(kWord, (terms & 1) != 0 ? ~0U : 0)});
}

Result lowerInteger(Builder &b, const PtxOperation &op, bool isSigned) {
  const auto &in = op.operands;
  if (op.is({"mul", "mul24", "mulhi", "mad", "mad24", "madc"}) && in.size() > 1)
    return lowerMultiplication(b, op, isSigned);
  if (op.is({"dp4a", "dp2a", "idp4a", "idp2a"}))
    return b.work(WorkKind::Multiply, 1, op.results[0], in);
  if (op.is({"lop3"}) && in.size() == 4)
    return lowerTruthTable(b, in);
  if (op.is({"not"}))
    return b.apply(Op::Xor, {in[0], b.constant(b.typeOf(in[0]), ~0ULL)});
  if (op.is({"neg"}))
    return b.apply(Op::Sub, {b.constant(b.typeOf(in[0]), 0), in[0]});
  using Entry = std::pair<Op, unsigned>;
  const auto [plain, count] =
      StringSwitch<Entry>(op.words[0])
          .Cases({"add", "addc"}, {Op::Add, 2})
          .Cases({"sub", "subc"}, {Op::Sub, 2})
          .Case("and", {Op::And, 2})
          .Case("or", {Op::Or, 2})
          .Case("xor", {Op::Xor, 2})
          .Case("shl", {Op::Shl, 2})
          .Case("shr", {isSigned ? Op::AShr : Op::LShr, 2})
          .Case("div", {isSigned ? Op::SDiv : Op::UDiv, 2})
          .Case("rem", {isSigned ? Op::SRem : Op::URem, 2})
          .Case("min", {isSigned ? Op::SMin : Op::UMin, 2})
          .Case("max", {isSigned ? Op::SMax : Op::UMax, 2})
          .Case("abs", {Op::Abs, 1})
          .Case("popc", {Op::PopCount, 1})
          .Case("clz", {Op::LeadingZeros, 1})
          .Case("brev", {Op::Reverse, 1})
          .Case("prmt", {Op::Permute, 3})
          .Default({Op::Work, 0});
  if (count == in.size())
    return b.cast(b.apply(plain, in), op.results[0]);
  return lowerBitField(b, op);
}

Values lowerShuffle(Builder &b, const PtxOperation &op) {
  // The intrinsic has the member mask first, the instruction last.
  const bool maskFirst = op.has("sync") && !op.has("b32");
  const auto in = llvm::ArrayRef(op.operands).slice(maskFirst ? 1 : 0, 3);
  const ShuffleMode mode = op.has("up")     ? ShuffleMode::Up
                           : op.has("down") ? ShuffleMode::Down
                           : op.has("bfly") ? ShuffleMode::Butterfly
                                            : ShuffleMode::Index;
  Values results{
      b.emit(Op::Shuffle, op.results[0], in, static_cast<int>(mode))};
  if (op.results.size() > 1) {
    const ValueId lane = b.special(SpecialRegister::Lane);
    const ValueId source = b.emit(Op::Shuffle, kWord, {lane, in[1], in[2]},
                                  static_cast<int>(mode), 0, Free);
    results.push_back(b.compare(source, Less | Greater, lane, Free));
  }
  return results;
}

Result lowerVote(Builder &b, const PtxOperation &op) {
  const ValueId truth = b.constant(kBit, 1);
  const auto *predicate = llvm::find_if(
      op.operands, [&](ValueId value) { return b.typeOf(value) == kBit; });
  const ValueId votes = b.emit(
      Op::Ballot, kWord, {predicate == op.operands.end() ? truth : *predicate});
  if (op.results[0] != kBit)
    return votes;
  if (op.has("any"))
    return b.compare(votes, Greater, b.constant(kWord, 0), Free);
  return b.compare(votes, Equal, b.emit(Op::Ballot, kWord, {truth}, 0, 0, Free),
                   Free);
}

/// Exact where the members are an aligned group of 2, 4, ... 32 lanes.
Result lowerReduction(Builder &b, const PtxOperation &op) {
  const bool plain = op.has("u32");
  const Op combine = op.has("add")                                ? Op::Add
                     : op.has("and")                              ? Op::And
                     : op.has("or")                               ? Op::Or
                     : op.has("xor")                              ? Op::Xor
                     : op.has("umin") || (plain && op.has("min")) ? Op::UMin
                     : op.has("umax") || (plain && op.has("max")) ? Op::UMax
                     : op.has("min") || op.has("fmin")            ? Op::SMin
                                                                  : Op::SMax;
  const ValueId lane = b.emit(Op::Register, kWord, {},
                              static_cast<int>(SpecialRegister::Lane), 0, Free);
  ValueId value = op.operands[0];
  for (unsigned distance = 16; distance > 0; distance /= 2) {
    const ValueId partner =
        b.spell(Op::Xor, {lane, b.constant(kWord, distance)});
    const ValueId other =
        b.apply(Op::Shuffle, {value, partner, b.constant(kWord, 31)},
                distance == 1 ? 0 : Free);
    const ValueId member =
        b.cast(b.spell(Op::LShr, {op.operands[1], partner}), kBit);
    value =
        b.emit(Op::Select, op.results[0],
               {member, b.spell(combine, {value, other}), value}, 0, 0, Free);
  }
  return value;
}

/// The members that hold the same value as this lane.
Result lowerMatch(Builder &b, const PtxOperation &op) {
  const bool maskFirst = !op.has("b32") && !op.has("b64");
  const ValueId value = op.operands[maskFirst ? 1 : 0];
  const ValueId last = b.constant(kWord, 31);
  ValueId peers = b.constant(kWord, 0);
  for (unsigned lane = 0; lane < 32; ++lane) {
    const ValueId source = b.constant(kWord, lane);
    const ValueId other =
        b.apply(Op::Shuffle, {value, source, last}, lane == 0 ? 0 : Free);
    const ValueId same = b.cast(b.compare(value, Equal, other, Free), kWord);
    peers = b.spell(Op::Or, {peers, b.spell(Op::Shl, {same, source})});
  }
  return b.spell(Op::And, {peers, op.operands[maskFirst ? 0 : 1]});
}

Result lowerScalar(Builder &b, const PtxOperation &op) {
  if (op.is({"vote", "activemask"}))
    return lowerVote(b, op);
  if (op.operands.empty())
    return std::nullopt;
  const Type type = op.results[0];
  if (op.is({"redux"}) && op.operands.size() == 2)
    return lowerReduction(b, op);
  if (op.is({"match"}) && op.has("any") && op.operands.size() == 2)
    return lowerMatch(b, op);
  if (op.is({"match", "redux"}))
    return b.work(WorkKind::Exchange, 1, type, op.operands);
  if (op.is({"cvta", "ptr", "mapa", "compiler"}))
    return b.cast(op.operands[0], type);
  if (op.is({"isspacep"}))
    return b.constant(type, op.has("global") ? 1 : 0);
  if (const Result converted = lowerConversion(b, op))
    return converted;
  const bool isSigned = isSignedWord(op.words.back());
  const StringRef last = op.words.back();
  if (last.ends_with("f16") || last.ends_with("f16x2")) {
    const WorkKind kind = op.has("approx") ? WorkKind::Special
                          : op.is({"fma"}) ? WorkKind::HalfFma
                                           : WorkKind::Half;
    return b.work(kind, 1, type, op.operands);
  }
  if (op.is({"setp", "set"}) && op.operands.size() > 1)
    return lowerComparison(b, op, isSigned);
  if (op.is({"selp"}) && op.operands.size() == 3)
    return b.emit(Op::Select, type,
                  {op.operands[2], op.operands[0], op.operands[1]});
  return type.kind == Type::Float ? lowerFloat(b, op)
                                  : lowerInteger(b, op, isSigned);
}

} // namespace

std::optional<Type> ptxType(StringRef word) {
  if (word == "pred")
    return kBit;
  if (word.ends_with("16x2") || word == "tf32")
    return Type{word == "tf32" ? Type::Float : Type::Integer, 32};
  if (word == "bf16")
    return Type::real(16);
  unsigned bits = 0;
  if (word.size() < 2 || !StringRef("bsuf").contains(word[0]) ||
      word.drop_front().getAsInteger(10, bits) || bits < 8)
    return std::nullopt;
  bits = std::min(bits, 64U);
  return word[0] == 'f' ? Type::real(bits) : Type::integer(bits);
}

std::optional<ValueId> lowerPtxRegister(Builder &b, StringRef name) {
  using enum SpecialRegister;
  const auto [stem, axis] = name.split('.');
  const auto first = StringSwitch<SpecialRegister>(stem)
                         .Case("tid", ThreadX)
                         .Case("ntid", BlockSizeX)
                         .Cases({"ctaid", "clusterid"}, BlockX)
                         .Cases({"nctaid", "nclusterid"}, GridSizeX)
                         .Case("laneid", Lane)
                         .Case("warpid", Warp)
                         .Case("dynamic_smem_size", DynamicSharedBytes)
                         .Cases({"clock", "clock64", "globaltimer"}, Clock)
                         .Default(Count);
  if (first != Count) {
    const int offset = axis == "y" ? 1 : axis == "z" ? 2 : 0;
    return b.special(
        static_cast<SpecialRegister>(static_cast<int>(first) + offset));
  }
  if (name == "warpsize" || name == "WARP_SZ")
    return b.constant(kWord, 32);
  // A count is at least one, and a barrier over the grid traps unless the
  // driver has put an address into the environment registers.
  if (llvm::is_contained({"nsmid", "nwarpid"}, name) ||
      name.starts_with("cluster_n") || name.starts_with("cluster.n") ||
      name.starts_with("envreg"))
    return b.constant(kWord, 1);
  if (!name.consume_front("lanemask"))
    return std::nullopt;
  name = name.drop_front();
  const std::uint64_t seed = name == "eq" || name == "lt" ? 1
                             : name == "le"               ? 2
                             : name == "ge"               ? ~0ULL
                                                          : ~1ULL;
  const ValueId mask =
      b.spell(Op::Shl, {b.constant(kWord, seed), b.special(Lane)});
  return name.starts_with("l") ? b.spell(Op::Sub, {mask, b.constant(kWord, 1)})
                               : mask;
}

Values lowerPtxOperation(Builder &b, const PtxOperation &op) {
  Values results;
  if (const auto accessed = lowerPtxMemory(b, op))
    results = *accessed;
  else if (op.results.empty())
    b.work(WorkKind::Integer, 1, {}, op.operands);
  else if (op.is({"mov"}))
    results = b.repack(op.operands, op.results);
  else if (op.is({"shfl"}) && op.operands.size() >= (op.has("sync") ? 4 : 3))
    results = lowerShuffle(b, op);
  else if (const Result value = lowerScalar(b, op))
    results = {*value};
  else
    results = {b.work(WorkKind::Integer, 1, op.results[0], op.operands)};
  // Further results arrive with the last instruction and cost nothing more.
  llvm::erase_if(results, [&](ValueId id) { return b.typeOf(id).bits == 0; });
  const Values source = results.empty() ? Values{} : Values{results.back()};
  while (results.size() < op.results.size())
    results.push_back(
        b.work(WorkKind::Integer, 0, op.results[results.size()], source));
  results.resize(op.results.size());
  return results;
}

} // namespace gpufeat
