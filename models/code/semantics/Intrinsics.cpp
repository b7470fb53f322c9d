#include "models/code/semantics/Intrinsics.h"

#include "models/base/Lookup.h"

#include <algorithm>
#include <fmt/format.h>

namespace gpufeat {
namespace {

using Written = std::optional<WrittenInstruction>;

/// Each of `wanted` that the name has, behind a dot.
std::string wordsAmong(const Mnemonic &name,
                       std::initializer_list<std::string_view> wanted) {
  std::string words;
  for (const std::string_view word : wanted)
    if (name.has(word))
      words.append(".").append(word);
  return words;
}

/// "atomic.add.gen.f.cta" and "redux.sync.umin".
Written combiningInstruction(const Builder &b, const PtxOperation &op) {
  const bool isAtomic = op.name.is({"atomic"});
  if (op.name.words.size() < 3 || op.name.words.size() > (isAtomic ? 7 : 3))
    return std::nullopt;
  std::string_view operation = op.name.words[isAtomic ? 1 : 2];
  const Type type =
      b.typeOf(op.operands[isAtomic ? op.operands.size() - 1 : 0]);
  const char letter = type.kind == Type::Float         ? 'f'
                      : op.name.hasAny({"min", "max"}) ? 's'
                                                       : 'u';
  if (operation.ends_with("min") || operation.ends_with("max"))
    operation = operation.substr(operation.size() - 3);
  return {{fmt::format("{}.{}.{}{}", isAtomic ? "atom" : "redux.sync",
                       operation, letter, type.bits),
           op.operands}};
}

/// "wmma.m16n16k16.load.a.row.stride.f16" and "wmma.m16n16k16.mma.row.col.s8".
Written fragmentInstruction(const PtxOperation &op) {
  const Mnemonic &name = op.name;
  constexpr std::size_t kLeastWords = 6;
  if (name.words.size() < kLeastWords || name.hasAny({"b1", "s4", "u4"}))
    return std::nullopt;
  const auto &words = name.words;
  const auto count = static_cast<unsigned>(op.operands.size());
  if (!name.has("mma")) {
    const unsigned strides = name.has("stride") ? 1 : 0;
    WrittenInstruction move{
        fmt::format("wmma.{}.{}.sync.aligned.{}.{}{}", words[2], words[3],
                    words[4], words[1],
                    wordsAmong(name, {"f16", "bf16", "tf32", "f32", "f64", "s8",
                                      "u8", "s32"})),
        op.operands};
    if (name.has("store")) {
      move.widths = {1, count - 1 - strides};
      move.widths.resize(2 + strides, 1);
    }
    return move;
  }
  // With factors in f16, it names the types of D and C; else that of A and B.
  const auto results = static_cast<unsigned>(op.results.size());
  const bool inHalves = name.hasAny({"f16", "f32"});
  const std::string factor =
      wordsAmong(name, {"bf16", "tf32", "f64", "s8", "u8"});
  const std::string_view sum = name.has("f64")             ? ".f64"
                               : name.hasAny({"s8", "u8"}) ? ".s32"
                                                           : ".f32";
  if (inHalves && words.size() <= kLeastWords)
    return std::nullopt;
  constexpr unsigned kHalfRegisters = 8;
  const unsigned factors = inHalves ? 2 * kHalfRegisters : count - results;
  // A and B share their registers as the rows of one do the columns of the
  // other.
  const unsigned ofA = inHalves                 ? kHalfRegisters
                       : words[1] == "m32n8k16" ? factors * 4 / 5
                       : words[1] == "m8n32k16" ? factors / 5
                                                : factors / 2;
  return {{fmt::format("wmma.mma.sync.aligned.{}.{}.{}{}{}", words[3], words[4],
                       words[1],
                       inHalves ? fmt::format(".{}.{}", words[5], words[6])
                                : fmt::format("{0}{1}{1}{0}", sum, factor),
                       wordsAmong(name, {"rz", "rm", "rp", "satfinite"})),
           op.operands,
           {ofA, factors - ofA, count - factors}}};
}

Written knownInstruction(Builder &b, const PtxOperation &op) {
  const Mnemonic &name = op.name;
  const auto &words = name.words;
  const Values &in = op.operands;
  const std::string whole(name.text);
  if (name.is({"bar", "barrier", "isspacep", "mapa", "getctarank"}) ||
      (name.is({"prmt"}) && in.size() == 3))
    return {{whole, in}};
  if (name.is({"fns"}))
    return {{"fns.b32", in}};
  if (name.is({"atomic", "redux"}))
    return combiningInstruction(b, op);
  if (name.is({"wmma"}))
    return fragmentInstruction(op);
  if (name.is({"match"}) && in.size() == 2)
    return {{fmt::format("match.{}.sync.b{}", words[1], b.typeOf(in[1]).bits),
             {in[1], in[0]}}};
  if (name.is({"idp4a"}) && words.size() == 3)
    return {{fmt::format("dp4a.{}32.{}32", words[1], words[2]), in}};
  if (name.is({"idp2a"}) && words.size() == 3 && in.size() == 4)
    return {{fmt::format("dp2a.{}.{}32.{}32",
                         b.constantOf(in[2]) == 0 ? "lo" : "hi", words[1],
                         words[2]),
             {in[0], in[1], in[3]}}};
  if (name.is({"cp"}) && name.hasAny({"ca", "cg"}) && in.size() > 1) {
    // The instruction has the size as its third operand.
    WrittenInstruction copy{
        "cp.async" + wordsAmong(name, {"ca", "cg"}) + ".shared.global", in};
    copy.operands.insert(copy.operands.begin() + 2,
                         b.word(name.has("4")   ? 4
                                : name.has("8") ? 8
                                                : 16));
    return copy;
  }
  if (const auto types =
          lookUp<std::string_view>(words[0], {{"f2h", ".f16.f32"},
                                              {"f2f16", ".f16.f32"},
                                              {"f2bf16", ".bf16.f32"},
                                              {"f2tf32", ".tf32.f32"},
                                              {"ff2f16x2", ".f16x2.f32"},
                                              {"ff2bf16x2", ".bf16x2.f32"}}))
    return {{"cvt" + whole.substr(words[0].size()) + std::string(*types), in}};
  if (name.is({"fmin", "fmax", "fma", "neg", "ex2"}) && name.hasSmallFloat())
    return {{(name.is({"fmin", "fmax"}) ? whole.substr(1) : whole), in}};
  return std::nullopt;
}

} // namespace

WrittenInstruction instructionOf(Builder &b, const PtxOperation &op) {
  return knownInstruction(b, op).value_or(WrittenInstruction{
      "llvm.nvvm." + std::string(op.name.text), op.operands});
}

} // namespace gpufeat
