#include "models/code/semantics/Builder.h"

#include <algorithm>
#include <bit>
#include <optional>

namespace gpufeat {

ValueId Builder::emit(Op op, Type type, Values operands, std::int64_t immediate,
                      std::uint32_t size, std::uint16_t moreFlags) {
  code.push_back({op, type, static_cast<std::uint16_t>(flags | moreFlags), size,
                  immediate, std::move(operands), location});
  block += isTerminator(op) ? 1 : 0;
  return code.size() - 1;
}

ValueId Builder::apply(Op op, Values operands, std::uint16_t moreFlags) {
  const Type type = typeOf(operands[0]);
  return emit(op, type, std::move(operands), 0, 0, moreFlags);
}

ValueId Builder::spell(Op op, Values operands) {
  return apply(op, std::move(operands), Free);
}

// The evaluator sets constants before it runs, so one serves every block.
ValueId Builder::constant(Type type, std::uint64_t bits) {
  bits &= type.mask();
  const auto [entry, isNew] =
      constants.try_emplace({type.kind, type.bits, bits}, code.size());
  if (isNew)
    code.push_back({.type = type, .immediate = static_cast<int64_t>(bits)});
  return entry->second;
}

ValueId Builder::real(Type type, double value) {
  return constant(type, type.bits == 64 ? std::bit_cast<std::uint64_t>(value)
                                        : std::bit_cast<std::uint32_t>(
                                              static_cast<float>(value)));
}

ValueId Builder::special(SpecialRegister name) {
  return emit(Op::Register, kWord, {}, static_cast<int>(name));
}

ValueId Builder::cast(ValueId value, Type type, bool isSigned) {
  if (typeOf(value) == type)
    return value;
  const bool extends = isSigned && type.bits > typeOf(value).bits;
  if (const auto bits = constantOf(value)) {
    const Type from = typeOf(value);
    const bool negative = extends && (*bits >> (from.bits - 1)) != 0;
    return constant(type, *bits | (negative ? ~from.mask() : 0));
  }
  return emit(extends ? Op::SignExtend : Op::Copy, type, {value});
}

ValueId Builder::compare(ValueId left, unsigned relation, ValueId right,
                         std::uint16_t moreFlags) {
  return emit(Op::Compare, kBit, {left, right}, relation, 0, moreFlags);
}

ValueId Builder::select(ValueId condition, ValueId ifTrue, ValueId ifFalse,
                        std::uint16_t moreFlags) {
  return emit(Op::Select, typeOf(ifTrue), {condition, ifTrue, ifFalse}, 0, 0,
              moreFlags);
}

ValueId Builder::math(MathFunction function, ValueId value,
                      std::uint16_t moreFlags) {
  return emit(Op::Math, typeOf(value), {value}, static_cast<int>(function), 0,
              moreFlags);
}

ValueId Builder::work(WorkKind kind, std::uint32_t size, Type type,
                      Values operands) {
  return emit(Op::Work, type, std::move(operands), static_cast<int>(kind),
              size);
}

void Builder::unmodelled(std::string_view name) {
  std::vector<std::string> &names = program.unmodelled;
  const std::size_t index = std::ranges::find(names, name) - names.begin();
  if (index == names.size())
    names.emplace_back(name);
  work(WorkKind::Unmodelled, index, {}, {});
}

ValueId Builder::beginExact(std::string name, Values operands,
                            std::size_t results, bool touchesMemory,
                            std::vector<unsigned> widths) {
  if (widths.empty())
    widths.assign(operands.size(), 1);
  Program::ExactForm form{std::move(name), std::move(widths),
                          static_cast<unsigned>(results)};
  const auto index =
      std::ranges::find(program.exact, form) - program.exact.begin();
  if (index == std::ssize(program.exact))
    program.exact.push_back(std::move(form));
  return emit(Op::Exact, {}, std::move(operands), index, touchesMemory ? 1 : 0,
              Free);
}

Values Builder::endExact(ValueId exact, Values results) {
  for (Instruction &each : std::span(code).subspan(exact))
    if (isAccess(each.op) || each.op == Op::Barrier)
      each.flags |= TimingOnly;
  for (std::size_t at = 0; at < results.size(); ++at) {
    ValueId &result = results[at];
    if (result < exact || isPreset(code[result]) ||
        code[result].exactResult != 0)
      result = spell(Op::Copy, {result});
    code[result].exactResult = at + 1;
  }
  return results;
}

std::optional<std::uint64_t> Builder::constantOf(ValueId value) const {
  if (code[value].op != Op::Constant)
    return std::nullopt;
  return code[value].immediate;
}

std::int64_t Builder::splitOffset(ValueId &address) const {
  std::uint64_t offset = 0;
  for (;
       code[address].op == Op::Add && typeOf(address) == Type::pointer() &&
       code[address].exactResult == 0 && constantOf(code[address].operands[1]);
       address = code[address].operands[0])
    offset += code[code[address].operands[1]].immediate;
  return static_cast<std::int64_t>(offset);
}

Values Builder::load(ValueId address, std::int64_t offset,
                     std::span<const Type> types, std::uint16_t moreFlags) {
  Values values;
  while (!types.empty()) {
    unsigned bytes = 0, count = 0;
    while (count < types.size() &&
           bytes + bytesOf(types[count]) <= kWidestAccessBytes)
      bytes += bytesOf(types[count++]);
    const ValueId whole = emit(Op::Load, count == 1 ? types[0] : Type{},
                               {address}, offset, bytes, moreFlags);
    for (unsigned i = 0, at = 0; i < count; at += bytesOf(types[i++]))
      values.push_back(count == 1 ? whole
                                  : emit(Op::Part, types[i], {whole}, at));
    types = types.subspan(count);
    offset += bytes;
  }
  return values;
}

void Builder::store(ValueId address, std::int64_t offset,
                    std::span<const ValueId> values, std::uint16_t moreFlags) {
  while (!values.empty()) {
    Values operands{address};
    unsigned bytes = 0;
    for (; !values.empty() &&
           bytes + bytesOf(typeOf(values[0])) <= kWidestAccessBytes;
         values = values.subspan(1)) {
      bytes += bytesOf(typeOf(values[0]));
      operands.push_back(values[0]);
    }
    emit(Op::Store, {}, operands, offset, bytes, moreFlags);
    offset += bytes;
  }
}

Values Builder::repack(const Values &values, const Types &types) {
  Values result;
  int begin = 0;
  for (const Type type : types) {
    std::optional<ValueId> bits;
    int at = 0;
    for (const ValueId value : values) {
      const int shift = at - begin, width = typeOf(value).bits;
      at += width;
      if (shift >= type.bits || shift + width <= 0)
        continue;
      ValueId piece = value;
      if (shift != 0 || width < type.bits)
        piece = cast(value, kDoubleWord);
      // Halves of a register pair are free; bytes of a register are not.
      if (shift != 0)
        piece = apply(shift > 0 ? Op::Shl : Op::LShr,
                      {piece, constant(kDoubleWord, std::abs(shift))},
                      shift > 0 || shift % 32 == 0 ? Free : 0);
      bits = bits ? apply(Op::Or, {*bits, piece}, shift % 32 == 0 ? Free : 0)
                  : piece;
    }
    result.push_back(bits ? cast(*bits, type) : constant(type, 0));
    begin += type.bits;
  }
  return result;
}

} // namespace gpufeat
