// Appends instructions to one function of a kernel program.
#pragma once

#include "models/formats/program/Program.h"

#include <llvm/ADT/ArrayRef.h>
#include <llvm/ADT/SmallVector.h>

#include <map>

namespace gpufeat {

/// The scalars that a vector or struct falls into, in order.
using Values = llvm::SmallVector<ValueId, 2>;

class Builder {
public:
  Function code;
  std::uint32_t location = 0; ///< Of what is emitted next.
  std::uint16_t flags = 0;    ///< Likewise.

  ValueId emit(Op op, Type type, llvm::ArrayRef<ValueId> operands = {},
               std::int64_t immediate = 0, std::uint32_t size = 0,
               std::uint16_t moreFlags = 0);
  /// An operation whose result has the type of its first operand.
  ValueId apply(Op op, llvm::ArrayRef<ValueId> operands,
                std::uint16_t moreFlags = 0) {
    return emit(op, typeOf(operands[0]), operands, 0, 0, moreFlags);
  }
  /// An operation that costs nothing: it only spells out another's meaning.
  ValueId spell(Op op, llvm::ArrayRef<ValueId> operands) {
    return apply(op, operands, Free);
  }
  ValueId constant(Type type, std::uint64_t bits);
  ValueId real(Type type, double value);
  ValueId special(SpecialRegister name);
  ValueId cast(ValueId value, Type type, bool isSigned = false);
  ValueId compare(ValueId left, unsigned relation, ValueId right,
                  std::uint16_t moreFlags = 0);
  ValueId math(MathFunction function, ValueId value,
               std::uint16_t moreFlags = 0);
  ValueId work(WorkKind kind, std::uint32_t size, Type type,
               llvm::ArrayRef<ValueId> operands);
  /// One load, and the parts of `types` that lie one after another in it.
  Values load(ValueId address, std::int64_t offset, llvm::ArrayRef<Type> types,
              std::uint16_t moreFlags);
  void store(ValueId address, std::int64_t offset,
             llvm::ArrayRef<ValueId> values, std::uint16_t moreFlags);
  /// The same bits, cut into other scalars.
  Values repack(llvm::ArrayRef<ValueId> values, llvm::ArrayRef<Type> types);

  Type typeOf(ValueId value) const { return code[value].type; }

private:
  std::map<std::tuple<int, int, std::uint64_t>, ValueId> constants;
};

inline unsigned bytesOf(Type type) { return (type.bits + 7) / 8; }

} // namespace gpufeat
