// The list of PTX's instructions, in the order of the PTX ISA's chapter 9.7.
#include "models/base/Lookup.h"
#include "models/base/Text.h"
#include "models/code/semantics/Exactness.h"
#include "models/code/semantics/Intrinsics.h"
#include "models/code/semantics/Meanings.h"

#include <algorithm>
#include <charconv>
#include <unordered_map>
#include <utility>

namespace gpufeat {
namespace {

struct Family {
  meaning::Function *lower;
  /// What an instruction must have at least, so that `lower` need not check.
  unsigned operands, results;
  std::string_view instructions;
  std::string_view intrinsics; ///< Further names, which only NVVM has.
};

// The reader itself handles bra, brx, call, ret, exit, trap, alloca, stacksave
// and stackrestore. These stay unmodelled: multimem (other GPUs' memory),
// clusterlaunchcontrol (blocks that cancel others), txq, suq and istypep (what
// only the host knows of a texture), and brkpt.
const std::initializer_list<Family> kFamilies = {
    {meaning::arithmetic, 1, 1,
     "add sub mul mad mul24 mad24 div rem abs neg min max addc subc madc fma "
     "rcp sqrt rsqrt sin cos lg2 ex2 tanh",
     "mulhi fabs fmin fmax floor ceil trunc round saturate"},
    {meaning::integer, 1, 1,
     "popc clz brev sad and or xor not cnot shl shr prmt"},
    {meaning::bitField, 1, 1, "bfind bfe bfi bmsk szext shf"},
    {meaning::truthTable, 4, 1, "lop3"},
    {meaning::packedIntegers, 2, 1,
     "fns dp4a dp2a vadd vsub vabsdiff vmin vmax vshl vshr vmad vset vadd2 "
     "vsub2 vavrg2 vabsdiff2 vmin2 vmax2 vset2 vadd4 vsub4 vavrg4 vabsdiff4 "
     "vmin4 vmax4 vset4",
     "idp4a idp2a"},
    {meaning::floatClass, 1, 1, "testp"},
    {meaning::copySign, 2, 1, "copysign"},
    {meaning::comparison, 2, 1, "set setp"},
    {meaning::selection, 3, 1, "selp slct"},
    {meaning::move, 1, 1, "mov", "lohi"},
    {meaning::conversion, 1, 1, "cvt",
     "f2i f2ui f2ll f2ull d2i d2ui d2ll d2ull d2f i2f ui2f ll2f ull2f i2d ui2d "
     "ll2d ull2d f2h f2f16 f2bf16 f2tf32 ff2f16x2 ff2bf16x2"},
    {meaning::shuffle, 3, 1, "shfl"},
    {meaning::load, 1, 1, "ld ldu", "ldg"},
    {meaning::store, 2, 0, "st"},
    {meaning::isInSpace, 1, 1, "isspacep"},
    {meaning::addressSpace, 1, 1, "cvta mapa getctarank",
     "ptr compiler internal texsurf"},
    {meaning::asyncCopy, 0, 0, "cp"},
    {meaning::texture, 2, 1, "tex tld4"},
    {meaning::surface, 2, 0, "suld sust sured"},
    {meaning::barrier, 0, 0, "bar barrier", "barrier0"},
    {meaning::fence, 0, 0, "membar fence"},
    {meaning::atomic, 2, 0, "atom red", "atomic"},
    {meaning::vote, 0, 1, "vote activemask"},
    {meaning::match, 2, 1, "match"},
    {meaning::reduction, 2, 1, "redux"},
    {meaning::elect, 1, 1, "elect"},
    {meaning::memoryBarrier, 1, 0, "mbarrier"},
    {meaning::matrix, 0, 0, "wmma mma wgmma"},
    {meaning::matrixRows, 1, 0, "ldmatrix stmatrix movmatrix"},
    {meaning::tensorMemory, 0, 0, "tcgen05"},
    {meaning::sleep, 1, 0, "nanosleep"},
    // Hints to the caches, and changes of state that take an issue slot.
    {meaning::oneInstruction, 0, 0,
     "prefetch prefetchu applypriority discard createpolicy tensormap "
     "griddepcontrol setmaxnreg pmevent"}};

const Family *familyOf(std::string_view name) {
  static const auto kByName = [] {
    std::unordered_map<std::string_view, const Family *> byName;
    for (const Family &family : kFamilies)
      for (const std::string_view names :
           {family.instructions, family.intrinsics})
        for (const std::string_view each : splitWords(names, " "))
          byName[each] = &family;
    return byName;
  }();
  const auto found = kByName.find(name);
  return found == kByName.end() ? nullptr : found->second;
}

/// As the manual's headings have it: without types, and what follows them.
std::string headingOf(const Mnemonic &name) {
  constexpr std::size_t kMostWords = 4;
  std::string heading;
  for (const std::string_view word :
       std::span(name.words).first(std::min(name.words.size(), kMostWords))) {
    if (!heading.empty() && ptxType(word))
      break;
    heading.append(heading.empty() ? "" : ".").append(word);
  }
  return heading;
}

} // namespace

std::optional<Type> ptxType(std::string_view word) {
  if (word == "pred")
    return kBit;
  if (word == "tf32" || word == "bf16")
    return Type::real(word == "tf32" ? 32 : 16);
  if (word == "f32x2")
    return kDoubleWord;
  if (word.ends_with("16x2"))
    return kWord;
  // Floats of 8 bits or fewer, such as e4m3 and ue8m0, come in twos or fours.
  if (const auto format = word.substr(word.starts_with('u') ? 1 : 0);
      format.size() == 6 && format[0] == 'e' && format[2] == 'm' &&
      format[4] == 'x')
    return Type::integer((format.starts_with("e2m1") ? 4 : 8) *
                         (format[5] == '4' ? 4 : 2));
  unsigned bits = 0;
  if (word.size() < 2 || std::string_view("bsuf").find(word[0]) == word.npos ||
      std::from_chars(word.begin() + 1, word.end(), bits).ptr != word.end() ||
      bits < (word[0] == 'f' ? 16 : 8) || !std::has_single_bit(bits))
    return std::nullopt;
  bits = std::min(bits, 64U);
  return word[0] == 'f' ? Type::real(bits) : Type::integer(bits);
}

Mnemonic::Mnemonic(std::string_view text)
    : text(text), words(splitWords(text, ".")) {
  if (words.empty())
    words.push_back(text);
  for (const std::string_view word : words)
    if (const auto type = ptxType(word))
      types.push_back(*type);
}

bool Mnemonic::has(std::string_view word) const {
  return std::ranges::find(words, word) != words.end();
}

bool Mnemonic::hasAny(std::initializer_list<std::string_view> some) const {
  return std::ranges::find_first_of(words, some) != words.end();
}

bool Mnemonic::hasPrefix(std::string_view prefix) const {
  return std::ranges::any_of(
      words, [&](std::string_view word) { return word.starts_with(prefix); });
}

bool Mnemonic::is(std::initializer_list<std::string_view> names) const {
  return std::ranges::find(names, words[0]) != names.end();
}

bool Mnemonic::isSigned() const {
  return hasAny({"s8", "s16", "s32", "s64", "s", "i", "ll"});
}

bool Mnemonic::hasSmallFloat() const {
  return std::ranges::any_of(words, [](std::string_view word) {
    return word.starts_with("f16") || word.starts_with("bf16") ||
           word == "tf32" ||
           ((word.starts_with('e') || word.starts_with("ue")) && ptxType(word));
  });
}

Rounding Mnemonic::rounding() const {
  return hasAny({"rz", "rzi"})   ? Rounding::TowardZero
         : hasAny({"rm", "rmi"}) ? Rounding::Down
         : hasAny({"rp", "rpi"}) ? Rounding::Up
                                 : Rounding::Nearest;
}

unsigned Mnemonic::relation() const {
  for (std::string_view word : words) {
    const bool unordered = word.size() == 3 && word.ends_with('u');
    word.remove_suffix(unordered ? 1 : 0);
    if (const auto found = lookUp<unsigned>(word, {{"eq", Equal},
                                                   {"ne", Less | Greater},
                                                   {"lt", Less},
                                                   {"lo", Less},
                                                   {"le", Less | Equal},
                                                   {"ls", Less | Equal},
                                                   {"gt", Greater},
                                                   {"hi", Greater},
                                                   {"ge", Greater | Equal},
                                                   {"hs", Greater | Equal},
                                                   {"nan", Unordered}}))
      return *found | (unordered ? Unordered : 0);
  }
  return Less | Equal | Greater;
}

Values lowerPtxOperation(Builder &b, const PtxOperation &op) {
  Exactness exactness = exactnessOf(b, op);
  const auto beginExact = [&] {
    WrittenInstruction call =
        op.isIntrinsic()
            ? instructionOf(b, op)
            : WrittenInstruction{std::string(op.name.text) + op.selectors,
                                 op.operands, op.widths};
    return b.beginExact(std::move(call.name), std::move(call.operands),
                        op.results.size(), exactness == Exactness::Memory,
                        std::move(call.widths));
  };
  ValueId exact = exactness == Exactness::SpelledOut ? 0 : beginExact();
  const Family *family = familyOf(op.name.words[0]);
  meaning::Result lowered;
  if (family && op.operands.size() >= family->operands &&
      op.results.size() >= family->results)
    lowered = family->lower(b, op);
  if (!lowered) {
    if (std::exchange(exactness, Exactness::Memory) == Exactness::SpelledOut)
      exact = beginExact();
    b.unmodelled(headingOf(op.name));
    // A made-up integer could be taken for a trip count of billions.
    lowered.emplace();
    for (const Type type : op.results)
      lowered->push_back(type.kind == Type::Integer
                             ? b.constant(type, 0)
                             : b.work(WorkKind::Integer, 0, type, {}));
  }
  // Further results arrive with the last instruction and cost nothing more.
  Values results = std::move(*lowered);
  std::erase_if(results, [&](ValueId id) { return b.typeOf(id).bits == 0; });
  const Values source = results.empty() ? Values{} : Values{results.back()};
  while (results.size() < op.results.size())
    results.push_back(
        b.work(WorkKind::Integer, 0, op.results[results.size()], source));
  results.resize(op.results.size());
  if (exactness == Exactness::SpelledOut)
    return results;
  for (std::size_t at = 0; at < results.size(); ++at)
    if (b.typeOf(results[at]).bits != op.results[at].bits)
      results[at] = b.cast(results[at], op.results[at]);
  return b.endExact(exact, std::move(results));
}

} // namespace gpufeat
