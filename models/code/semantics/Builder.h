// Appends instructions to one function of a kernel program.
#pragma once

#include "models/formats/program/Program.h"

#include <map>

namespace gpufeat {

/// The scalars that a vector or struct falls into, in order.
using Values = std::vector<ValueId>;
using Types = std::vector<Type>;

constexpr Type kBit = Type::integer(1), kWord = Type::integer(32),
               kDoubleWord = Type::integer(64);

/// No instruction moves more than this for one thread.
constexpr unsigned kWidestAccessBytes = 16;

class Builder {
public:
  /// `program` is told what the function leaves out, and what it needs.
  explicit Builder(Program &program) : program(program) {}

  Program &program;
  Function code;
  std::uint32_t location = 0; ///< Of what is emitted next.
  std::uint16_t flags = 0;    ///< Likewise.
  std::uint32_t block = 0;    ///< The number of the one that is open.

  ValueId emit(Op op, Type type, Values operands = {},
               std::int64_t immediate = 0, std::uint32_t size = 0,
               std::uint16_t moreFlags = 0);
  /// An operation whose result has the type of its first operand.
  ValueId apply(Op op, Values operands, std::uint16_t moreFlags = 0);
  /// An operation that costs nothing: it only spells out another's meaning.
  ValueId spell(Op op, Values operands);
  ValueId constant(Type type, std::uint64_t bits);
  ValueId word(std::uint32_t bits) { return constant(kWord, bits); }
  ValueId real(Type type, double value);
  ValueId special(SpecialRegister name);
  ValueId cast(ValueId value, Type type, bool isSigned = false);
  ValueId compare(ValueId left, unsigned relation, ValueId right,
                  std::uint16_t moreFlags = 0);
  ValueId select(ValueId condition, ValueId ifTrue, ValueId ifFalse,
                 std::uint16_t moreFlags = 0);
  ValueId math(MathFunction function, ValueId value,
               std::uint16_t moreFlags = 0);
  ValueId work(WorkKind kind, std::uint32_t size, Type type, Values operands);
  /// Stands for an instruction that the model does not cover. An answer names
  /// it wherever a launch reaches it.
  void unmodelled(std::string_view name);
  /// Emits an `Op::Exact`. What follows, up to `endExact`, only stands for its
  /// time. Empty `widths` give each operand one value.
  ValueId beginExact(std::string name, Values operands, std::size_t results,
                     bool touchesMemory, std::vector<unsigned> widths = {});
  /// Marks the instructions that take the results of `exact`, in the place of
  /// the made-up `results`, and gives them.
  Values endExact(ValueId exact, Values results);
  /// One load, and the parts of `types` that lie one after another in it.
  Values load(ValueId address, std::int64_t offset, std::span<const Type> types,
              std::uint16_t moreFlags);
  void store(ValueId address, std::int64_t offset,
             std::span<const ValueId> values, std::uint16_t moreFlags);
  /// The same bits, cut into other scalars.
  Values repack(const Values &values, const Types &types);

  Type typeOf(ValueId value) const { return code[value].type; }
  std::optional<std::uint64_t> constantOf(ValueId value) const;
  /// Takes the constants that were added to `address` out of it, and gives
  /// their sum. Machine code holds such an offset in the access itself.
  std::int64_t splitOffset(ValueId &address) const;

private:
  std::map<std::tuple<int, int, std::uint64_t>, ValueId> constants;
};

inline unsigned bytesOf(Type type) { return (type.bits + 7) / 8; }

} // namespace gpufeat
