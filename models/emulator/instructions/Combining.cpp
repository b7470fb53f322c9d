#include "models/emulator/instructions/Combining.h"

#include "models/base/Lookup.h"

#include <cmath>

namespace gpufeat::emulator {

std::optional<Combining> Combining::of(const Mnemonic &name, NumberType type) {
  for (const std::string_view word : name.words)
    if (const auto kind = lookUp<Kind>(word, {{"add", Add},
                                              {"sub", Sub},
                                              {"min", Min},
                                              {"max", Max},
                                              {"and", And},
                                              {"or", Or},
                                              {"xor", Xor},
                                              {"inc", Increment},
                                              {"dec", Decrement},
                                              {"exch", Exchange},
                                              {"cas", Swap}}))
      return Combining{*kind, type};
  return std::nullopt;
}

Word Combining::ofFloats(Word old, Word operand) const {
  const auto combine = [&](double a, double b) {
    if (kind <= Sub)
      return kind == Add ? a + b : a - b;
    const bool isBelow = a == b ? std::signbit(a) : a < b;
    return std::isnan(b) || (!std::isnan(a) && isBelow == (kind == Min)) ? a
                                                                         : b;
  };
  if (type.kind == NumberType::Float) {
    const auto flush = [&](Word bits) {
      return flushes && (bits & 0x7f800000) == 0 ? bits & 0x80000000 : bits;
    };
    return flush(fromReal(combine(toReal(flush(old), type.bits),
                                  toReal(flush(operand), type.bits)),
                          type.bits));
  }
  Word result = 0;
  for (unsigned shift = 0; shift < type.count * type.bits; shift += type.bits)
    result |=
        toSmall(type.format, combine(fromSmall(type.format, old >> shift),
                                     fromSmall(type.format, operand >> shift)))
        << shift;
  return result;
}

} // namespace gpufeat::emulator
