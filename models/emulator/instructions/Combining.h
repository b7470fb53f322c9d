// The operations by which atomics and reductions combine two values.
#pragma once

#include "models/emulator/instructions/Scalars.h"

namespace gpufeat::emulator {

struct Combining {
  enum Kind : std::uint8_t {
    Add,
    Sub,
    Min,
    Max,
    And,
    Or,
    Xor,
    Increment,
    Decrement,
    Exchange,
    Swap
  };

  /// By the words of `name`. Empty where they name no operation.
  static std::optional<Combining> of(const Mnemonic &name, NumberType type);

  /// `Swap` puts `third` in the place of a value that equals `operand`.
  GPUFEAT_INLINE Word operator()(Word old, Word operand, Word third = 0) const {
    if (!type.isInteger() && kind <= Max)
      return ofFloats(old, operand);
    const auto isBelow = [&] {
      return type.kind == NumberType::Signed
                 ? type.element(operand) < type.element(old)
                 : operand < old;
    };
    switch (kind) {
    case Add:
      return (old + operand) & type.mask();
    case Sub:
      return (old - operand) & type.mask();
    case Min:
      return isBelow() ? operand : old;
    case Max:
      return isBelow() ? old : operand;
    case And:
      return old & operand;
    case Or:
      return old | operand;
    case Xor:
      return old ^ operand;
    case Increment:
      return old >= operand ? 0 : old + 1;
    case Decrement:
      return old == 0 || old > operand ? operand : old - 1;
    case Exchange:
      return operand;
    default:
      return old == operand ? third : old;
    }
  }

  Kind kind;
  NumberType type;
  bool flushes = false; ///< Subnormal floats of 32 bits count as zero.

private:
  Word ofFloats(Word old, Word operand) const;
};

} // namespace gpufeat::emulator
