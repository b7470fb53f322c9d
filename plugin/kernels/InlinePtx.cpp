// Reads the statements of an inline assembly string. Its branches are ignored:
// the text is taken to run once, from top to bottom.
#include "plugin/kernels/PtxOperations.h"

#include <llvm/ADT/StringExtras.h>
#include <llvm/ADT/StringMap.h>

using llvm::SmallVector;
using llvm::StringRef;

namespace gpufeat {
namespace {

constexpr const char *kSpace = " \t\r\n";

SmallVector<StringRef> splitAt(StringRef text, const char *separators) {
  SmallVector<StringRef> words;
  llvm::SplitString(text, words, separators);
  return words;
}

/// Splits at the commas that no bracket encloses.
SmallVector<StringRef> splitOperands(StringRef text) {
  SmallVector<StringRef> operands;
  int depth = 0;
  for (std::size_t begin = 0, at = 0; at <= text.size(); ++at) {
    const char next = at < text.size() ? text[at] : ',';
    depth += next == '{' || next == '['   ? 1
             : next == '}' || next == ']' ? -1
                                          : 0;
    if (next == ',' && depth <= 0) {
      if (const StringRef operand = text.slice(begin, at).trim();
          !operand.empty())
        operands.push_back(operand);
      begin = at + 1;
    }
  }
  return operands;
}

std::string withoutComments(StringRef text) {
  std::string code;
  while (!text.empty()) {
    if (text.consume_front("//") || text.starts_with("/*")) {
      text = text.split(text.starts_with("/*") ? "*/" : "\n").second;
      code += ' ';
    } else {
      code += text.front();
      text = text.drop_front();
    }
  }
  return code;
}

class Reader {
public:
  explicit Reader(Builder &builder) : b(builder) {}

  llvm::StringMap<ValueId> registers;

  void statement(StringRef text) {
    text = text.ltrim("{} \t\r\n");
    while (text.take_until(llvm::isSpace).ends_with(":"))
      text = text.split(':').second.ltrim("{} \t\r\n");
    std::optional<ValueId> guard;
    if (text.consume_front("@")) {
      const auto [name, rest] = llvm::getToken(text, kSpace);
      guard = value(name, Type::integer(1));
      text = rest.ltrim();
    }
    const auto [mnemonic, rest] = llvm::getToken(text, " \t\r\n{[");
    if (mnemonic.starts_with(".reg"))
      declare(text.drop_front(4));
    else if (!mnemonic.empty() && !mnemonic.starts_with("."))
      operation(mnemonic, splitOperands(rest), guard);
  }

private:
  void declare(StringRef text) {
    const SmallVector<StringRef> words = splitAt(text, " \t\r\n,.");
    const auto type = words.empty() ? std::nullopt : ptxType(words[0]);
    for (std::size_t i = 1; type && i < words.size(); ++i)
      registers[words[i]] = b.constant(*type, 0);
  }

  ValueId value(StringRef name, Type type) {
    if (name.consume_front("!"))
      return b.spell(Op::Xor, {value(name, type), b.constant(type, 1)});
    if (const auto found = registers.find(name); found != registers.end())
      return found->second;
    if (const auto special = lowerPtxRegister(b, name.ltrim('%')))
      return *special;
    std::uint64_t bits = 0;
    double real = 0;
    if (name.starts_with_insensitive("0f") ||
        name.starts_with_insensitive("0d"))
      name.drop_front(2).getAsInteger(16, bits);
    else if (type.kind == Type::Float && !name.getAsDouble(real))
      return b.real(type, real);
    else if (!name.ltrim('-').rtrim('U').getAsInteger(0, bits) &&
             name.starts_with("-"))
      bits = -bits;
    return b.constant(type, bits);
  }

  void addOperand(PtxOperation &op, StringRef text, Type type) {
    const bool address = text.starts_with("[");
    const SmallVector<StringRef> names = splitAt(text, " \t\r\n,{}[]+");
    if (address && text.contains('+') && names.size() == 2) {
      const ValueId base = value(names[0], Type::pointer());
      op.operands.push_back(
          b.spell(Op::Add, {base, value(names[1], b.typeOf(base))}));
      return;
    }
    for (const StringRef name : names) {
      const ValueId operand = value(name, type);
      const Type own = b.typeOf(operand);
      // Registers are untyped: the instruction says how to read the bits.
      const bool reread = !address && !op.is({"mov"}) &&
                          (own.bits == type.bits || op.is({"st"}));
      op.operands.push_back(reread ? b.cast(operand, type) : operand);
    }
  }

  /// A lane that the guard turns off asks for what the first of the others
  /// does, which adds no traffic.
  ValueId guardAddress(ValueId address, ValueId guard) {
    const Type word = Type::integer(32), type = b.typeOf(address);
    const ValueId votes = b.emit(Op::Ballot, word, {guard}, 0, 0, Free);
    const ValueId first =
        b.spell(Op::LeadingZeros, {b.spell(Op::Reverse, {votes})});
    const ValueId other =
        b.spell(Op::Shuffle, {address, first, b.constant(word, 31)});
    return b.emit(Op::Select, type, {guard, address, other}, 0, 0, Free);
  }

  void operation(StringRef mnemonic, llvm::ArrayRef<StringRef> operands,
                 std::optional<ValueId> guard) {
    PtxOperation op(mnemonic);
    SmallVector<Type> named;
    for (const StringRef word : op.words)
      if (const auto type = ptxType(word))
        named.push_back(*type);
    if (named.empty())
      named.push_back(Type::integer(32));

    const bool writes = !operands.empty() && !operands[0].starts_with("[") &&
                        !op.is({"cp", "bra", "nanosleep", "call"}) &&
                        (!op.is({"bar", "barrier"}) || op.has("red"));
    SmallVector<StringRef> targets;
    if (writes)
      targets = splitAt(operands.consume_front(), " \t\r\n,{}|");
    for (const StringRef target : targets) {
      const auto found = registers.find(target);
      const Type own =
          found == registers.end() ? named[0] : b.typeOf(found->second);
      const bool asNamed = op.is({"ld", "cvt"}) ||
                           (own.bits == named[0].bits && !op.is({"mov"}));
      op.results.push_back(asNamed ? named[0] : own);
    }
    for (const StringRef operand : operands) {
      addOperand(op, operand, named.back());
      if (guard && operand.starts_with("[") && !op.operands.empty() &&
          op.is({"ld", "st", "cp"}))
        op.operands.back() = guardAddress(op.operands.back(), *guard);
    }

    const Values results = lowerPtxOperation(b, op);
    for (const auto [target, result] : llvm::zip(targets, results)) {
      const auto [entry, isNew] = registers.try_emplace(target, result);
      const Type type = b.typeOf(entry->second);
      const ValueId written = b.cast(result, type);
      entry->second = guard && !isNew
                          ? b.emit(Op::Select, type,
                                   {*guard, written, entry->second}, 0, 0, Free)
                          : written;
    }
  }

  Builder &b;
};

} // namespace

Values lowerInlinePtx(Builder &builder, StringRef text, Values operands,
                      unsigned outputs) {
  Reader reader(builder);
  const auto name = [](unsigned operand) {
    return "$" + llvm::utostr(operand);
  };
  for (unsigned i = 0; i < operands.size(); ++i)
    reader.registers[name(i)] = operands[i];
  const std::string code = withoutComments(text);
  for (const StringRef statement : splitAt(code, ";"))
    reader.statement(statement);
  operands.resize(outputs);
  for (unsigned i = 0; i < outputs; ++i)
    operands[i] = reader.registers[name(i)];
  return operands;
}

} // namespace gpufeat
