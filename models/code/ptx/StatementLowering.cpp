// Gives each instruction its operands, and keeps its results in registers.
// Registers hold mere bits: the instruction says how to read them.
#include "models/code/ptx/Lowering.h"

#include "models/code/semantics/UnseenCalls.h"

#include <algorithm>

namespace gpufeat::ptx {
namespace {

/// What `alloca` is taken to ask for where its size is not fixed.
constexpr std::uint64_t kUsualAllocaBytes = 1024;

constexpr Type bitsOf(Type type) { return Type::integer(type.bits); }

/// The type that an instruction names for its operand at this position among
/// those that it reads.
Type typeOfOperand(const Mnemonic &name, std::size_t position) {
  if (name.is({"vote"}))
    return position == 0 ? kBit : kWord;
  if (name.types.empty() || name.is({"bar", "barrier"}))
    return kWord;
  if (name.is({"slct"}) && position < 2)
    return name.types[0];
  if ((name.is({"shl", "shr", "bfe", "shfl", "redux", "match"}) &&
       position > 0) ||
      (name.is({"bfi"}) && position > 1) ||
      name.is({"mbarrier", "wmma", "tcgen05", "cp"}))
    return kWord;
  return name.types.back();
}

/// The operands of these have several types, so a literal's is its own.
Type typeOfLiteral(const Mnemonic &name, const Number &number, Type named) {
  if (!name.is(
          {"mma", "wmma", "wgmma", "tex", "tld4", "suld", "sust", "sured"}))
    return named;
  if (number.kind == Number::Integer)
    return number.bits + (1U << 31) < 3ULL << 31 && named != kDoubleWord
               ? kWord
               : kDoubleWord;
  return Type::real(number.kind == Number::Double && name.has("f64") ? 64 : 32);
}

std::string selectorsOf(const Statement &statement) {
  std::string words;
  constexpr std::string_view kLetters = "dabc";
  for (std::size_t at = 0;
       at < std::min(statement.operands.size(), kLetters.size()); ++at)
    for (const Term &term : statement.operands[at].terms)
      if (term.kind == Term::Register && !term.name.empty())
        words += fmt::format(".{}={}", kLetters[at], term.name);
  return words;
}

} // namespace

ValueId Lowering::read(RegisterId id) {
  return values[id] == kNone ? b.constant(graph.registers[id], 0) : values[id];
}

void Lowering::write(RegisterId id, ValueId value, bool isSigned) {
  const Type type = graph.registers[id];
  values[id] = b.typeOf(value).bits == type.bits
                   ? value
                   : b.cast(value, bitsOf(type), isSigned);
}

/// Like a constant, it is set before the function runs, and so needed once.
ValueId Lowering::preset(Op op, Type type, std::int64_t index,
                         std::uint32_t offset) {
  const auto [entry, isNew] =
      presets.try_emplace({op, type.bits, index, offset}, b.code.size());
  if (isNew)
    b.emit(op, type, {}, index, offset);
  return entry->second;
}

ValueId Lowering::addLocal(std::uint64_t bytes) {
  b.program.variables.push_back({"", Space::Local, bytes});
  return preset(Op::Variable, Type::pointer(),
                std::ssize(b.program.variables) - 1);
}

/// `type` is for a literal; anything else keeps its own.
ValueId Lowering::value(const Term &term, Type type) {
  ValueId result = 0;
  switch (term.kind) {
  case Term::Literal:
    return b.constant(type, bitsAs(term.number, type));
  case Term::Register:
    result = read(term.index);
    break;
  case Term::Special:
    result = lowerPtxRegister(b, term.name);
    break;
  case Term::Variable:
    result = preset(Op::Variable, Type::pointer(),
                    surroundings.variable(term.index));
    break;
  case Term::Argument:
    result = preset(Op::ArgumentAddress, Type::pointer(), term.index);
    break;
  case Term::Slots: {
    // Taking a parameter's address puts it on the stack.
    Values slots;
    for (std::uint32_t slot = 0; slot < term.count; ++slot)
      slots.push_back(read(term.index + slot));
    result = addLocal(
        slots.empty() ? 0 : slots.size() * bytesOf(b.typeOf(slots[0])));
    b.store(result, 0, slots, 0);
    break;
  }
  default:
    return b.constant(type, functionAddress(term.name));
  }
  const Type own = b.typeOf(result);
  if (term.negated)
    return b.spell(Op::Xor, {result, b.constant(own, 1)});
  return term.number.bits == 0
             ? result
             : b.spell(Op::Add,
                       {result, b.constant(bitsOf(own), term.number.bits)});
}

/// Its offset is one that `Builder::splitOffset` finds.
ValueId Lowering::address(const Term &term) {
  if (term.kind == Term::Literal || term.number.bits == 0)
    return value(term, kDoubleWord);
  Term base = term;
  base.number = {};
  const ValueId start = value(base, kDoubleWord);
  return b.emit(Op::Add, Type::pointer(),
                {start, b.constant(kDoubleWord, term.number.bits)}, 0, 0, Free);
}

ValueId Lowering::readSlots(const Term &slots, std::uint64_t offset,
                            Type type) {
  const unsigned width = bytesOf(graph.registers[slots.index]);
  const std::uint64_t slot = offset / width, skipped = offset % width;
  if (slot >= slots.count)
    return b.constant(type, 0);
  const ValueId bits = read(slots.index + slot);
  return b.cast(skipped == 0 ? bits
                             : b.emit(Op::LShr, bitsOf(b.typeOf(bits)),
                                      {bits, b.word(8 * skipped)}, 0, 0, Free),
                type);
}

void Lowering::writeSlots(const Term &slots, std::uint64_t offset,
                          ValueId value) {
  const Type type = bitsOf(graph.registers[slots.index]);
  const std::uint64_t slot = offset / bytesOf(type),
                      skipped = 8 * (offset % bytesOf(type));
  if (slot >= slots.count)
    return;
  const RegisterId id = slots.index + slot;
  if (b.typeOf(value).bits < type.bits) {
    const ValueId kept = b.emit(
        Op::And, type,
        {read(id), b.constant(type, ~(b.typeOf(value).mask() << skipped))}, 0,
        0, Free);
    const ValueId piece = b.cast(value, type);
    value = b.spell(Op::Or, {kept, b.spell(Op::Shl, {piece, b.word(skipped)})});
  }
  write(id, value);
}

/// A load or store that reaches a parameter at a fixed place is no access.
std::optional<Values> Lowering::parameterAccess(const Statement &statement) {
  const Mnemonic &name = *statement.name;
  const bool loads = name.is({"ld"});
  if ((!loads && !name.is({"st"})) || statement.operands.size() < 2 ||
      name.types.empty() || !statement.operands[loads ? 1 : 0].isAddress)
    return std::nullopt;
  const Term &place = statement.operands[loads ? 1 : 0].terms[0];
  const std::vector<Term> &moved = statement.operands[loads ? 0 : 1].terms;
  const Type type = name.types[0];
  std::uint64_t offset = place.number.bits;
  Values results;
  if (place.kind == Term::Slots) {
    for (std::size_t at = 0; at < moved.size() && place.count > 0;
         ++at, offset += bytesOf(type))
      if (loads)
        results.push_back(readSlots(place, offset, type));
      else
        writeSlots(place, offset, b.cast(value(moved[at], type), type));
    return results;
  }
  if (!loads || (place.kind != Term::Argument && place.kind != Term::Register))
    return std::nullopt;
  ValueId base =
      place.kind == Term::Register
          ? read(place.index)
          : preset(Op::ArgumentAddress, Type::pointer(), place.index);
  offset += b.splitOffset(base);
  if (b.code[base].op != Op::ArgumentAddress)
    return std::nullopt;
  for (; results.size() < moved.size(); offset += bytesOf(type))
    results.push_back(
        preset(Op::Argument, type, b.code[base].immediate, offset));
  return results;
}

Types Lowering::resultTypes(const Statement &statement) const {
  Types types;
  if (!writesFirstOperand(statement))
    return types;
  const Mnemonic &name = *statement.name;
  const Type named = name.types.empty() ? kWord : name.types[0];
  const std::vector<Term> &targets = statement.operands[0].terms;
  for (const Term &target : targets) {
    if (target.kind == Term::Slots) {
      for (std::uint32_t slot = 0; slot < target.count; ++slot)
        types.push_back(graph.registers[target.index + slot]);
    } else if (target.kind != Term::Register) {
      // Where a move unpacks, a sink is as wide as the others.
      types.push_back(name.is({"mov"})
                          ? Type::integer(named.bits / targets.size())
                          : named);
    } else {
      // A load or a conversion may write less than its register holds.
      const Type own = graph.registers[target.index];
      const bool asNamed =
          (name.is({"ld", "ldu", "cvt"}) && !name.has("pack")) ||
          (own.bits == named.bits && !name.is({"call"}));
      types.push_back(asNamed ? named : own);
    }
  }
  return types;
}

Values Lowering::operation(const Statement &statement) {
  const Mnemonic &name = *statement.name;
  PtxOperation op{name, {}, resultTypes(statement)};
  op.selectors = selectorsOf(statement);
  const bool moves = name.is({"mov"});
  for (const Operand &operand :
       std::span(statement.operands)
           .subspan(op.results.empty() || readsResults(name) ? 0 : 1)) {
    Type type = typeOfOperand(name, op.widths.size());
    if (moves && operand.terms.size() > 1 && type.bits > 8 &&
        !name.hasAny({"b128", "v2", "v4"}))
      type = Type::integer(type.bits / operand.terms.size());
    op.widths.push_back(operand.terms.size());
    for (const Term &term : operand.terms) {
      if (operand.isAddress && &term == operand.terms.data()) {
        op.operands.push_back(address(term));
        continue;
      }
      const bool wide = name.has("wide") && op.widths.size() == 3;
      const Type wanted =
          wide ? Type::integer(std::min(64, 2 * type.bits)) : type;
      if (term.kind == Term::Literal) {
        op.operands.push_back(
            value(term, typeOfLiteral(name, term.number, wanted)));
        continue;
      }
      const ValueId given = value(term, wanted);
      const Type own = b.typeOf(given);
      // A pointer stays one through integer arithmetic.
      const bool reread =
          own.bits == wanted.bits
              ? !moves &&
                    (own.kind == Type::Float || wanted.kind == Type::Float)
              : own.bits > wanted.bits && !operand.isAddress &&
                    name.is({"st", "cvt", "mov"}) && op.widths.size() <= 2 &&
                    (op.widths.size() == 1 || name.is({"st"}));
      op.operands.push_back(reread ? b.cast(given, wanted) : given);
    }
  }
  if (readsCarry(name))
    op.operands.push_back(read(carry));
  if (name.has("cc"))
    op.results.push_back(kBit);
  // A plain move only gives a value another name.
  if (moves && op.operands.size() == 1 && op.results.size() == 1)
    return op.operands;
  return lowerPtxOperation(b, op);
}

/// `call (results), callee, (arguments), prototype`
Values Lowering::call(const Statement &statement) {
  const auto callee =
      std::ranges::find(statement.operands, false, &Operand::isList);
  if (callee == statement.operands.end())
    throw Error("line {}: a call lacks its function", statement.line);
  Values arguments;
  if (callee + 1 != statement.operands.end() && callee[1].isList)
    for (const Term &term : callee[1].terms) {
      for (std::uint32_t slot = 0;
           term.kind == Term::Slots && slot < term.count; ++slot)
        arguments.push_back(read(term.index + slot));
      if (term.kind != Term::Slots)
        arguments.push_back(value(term, kDoubleWord));
    }
  const Term &target = callee->terms[0];
  if (target.kind == Term::Symbol)
    return surroundings.call(b, target.name, arguments, resultTypes(statement));
  noteUnseenCallee(b.program, "");
  surroundings.callsThroughPointer();
  return lowerUnseenCall(b, "", arguments, resultTypes(statement),
                         value(target, kDoubleWord));
}

Values Lowering::stackOperation(const Statement &statement) {
  const Mnemonic &name = *statement.name;
  const std::size_t results = name.is({"stackrestore"}) ? 0 : 1;
  Values operands;
  if (statement.operands.size() > results)
    operands = {value(statement.operands[results].terms[0], kDoubleWord)};
  const ValueId exact =
      b.beginExact(std::string(name.words[0]), operands, results, true);
  if (!name.is({"alloca"}) || operands.empty())
    return b.endExact(exact, Values(results, b.constant(kDoubleWord, 0)));
  const auto bytes = b.constantOf(operands[0]).value_or(kUsualAllocaBytes);
  return b.endExact(exact, {addLocal(std::min(bytes, 1UL << 20))});
}

void Lowering::lower(const Statement &statement, bool isGuarded) {
  if (!statement.name) {
    const Term &slots = statement.operands[0].terms[0];
    std::fill_n(values.begin() + slots.index, slots.count, kNone);
    return;
  }
  const Mnemonic &name = *statement.name;
  std::optional<Values> results = parameterAccess(statement);
  if (!results)
    results = name.is({"call"}) ? call(statement)
              : name.is({"alloca", "stacksave", "stackrestore"})
                  ? stackOperation(statement)
                  : operation(statement);
  std::vector<RegisterId> targets;
  if (writesFirstOperand(statement))
    for (const Term &term : statement.operands[0].terms) {
      if (term.kind != Term::Slots)
        targets.push_back(term.kind == Term::Register ? term.index : kNone);
      for (std::uint32_t slot = 0;
           term.kind == Term::Slots && slot < term.count; ++slot)
        targets.push_back(term.index + slot);
    }
  if (name.has("cc"))
    targets.push_back(carry);

  const bool selects = statement.guard && !isGuarded;
  const ValueId guard = selects ? value(*statement.guard, kBit) : kNone;
  const bool extends = name.is({"cvt"}) && name.words.size() > 2
                           ? Mnemonic(name.words.end()[-2]).isSigned()
                           : name.isSigned();
  for (std::size_t at = 0; at < std::min(targets.size(), results->size());
       ++at) {
    const RegisterId id = targets[at];
    if (id == kNone)
      continue;
    const ValueId old = selects ? read(id) : kNone;
    write(id, (*results)[at], extends);
    if (selects)
      values[id] = b.select(guard, values[id], old, Free);
  }
}

} // namespace gpufeat::ptx
