// What the instructions on one thread's numbers share: their types, and a
// warp's numbers as doubles. Each works in passes over all the lanes (widen,
// compute, narrow), which vectorise whatever the types are.
#pragma once

#include "models/code/semantics/PtxOperation.h"
#include "models/emulator/instructions/Families.h"
#include "models/emulator/instructions/SmallFloats.h"

namespace gpufeat::emulator {

/// What a word such as "s32" or "bf16x2" names.
struct NumberType {
  enum Kind : std::uint8_t { Unsigned, Signed, Float, Small };

  Kind kind = Unsigned;
  unsigned bits = 32; ///< Of one element.
  unsigned count = 1; ///< Of the elements in one register.
  SmallFloat format = SmallFloat::F16;

  bool isInteger() const { return kind <= Signed; }
  Word mask() const { return Type::integer(bits).mask(); }
  /// Of a float of 16 bits or more.
  double leastNormal() const {
    return bits == 64                                 ? 0x1p-1022
           : bits == 32 || format == SmallFloat::Bf16 ? 0x1p-126
                                                      : 0x1p-14;
  }
  /// Of an integer: the element at `index` in `word`.
  std::int64_t element(Word word, unsigned index = 0) const {
    word >>= index * bits;
    return kind == Signed ? signExtend(word, bits)
                          : static_cast<std::int64_t>(word & mask());
  }
  /// Of an integer of up to 32 bits: the nearest value that it can hold.
  std::int64_t clamp(std::int64_t value) const {
    const auto most = static_cast<std::int64_t>(mask() >> (kind == Signed));
    return std::clamp<std::int64_t>(value, kind == Signed ? ~most : 0, most);
  }
};

/// In the order of the words. Empty where a word after the first is neither a
/// type nor one of `modifiers`, which spaces separate.
std::vector<NumberType> numberTypes(const Mnemonic &name,
                                    std::string_view modifiers);

struct alignas(64) Reals : std::array<double, kWarpSize> {};

/// Reads one element of each lane's value. An integer that a double cannot
/// hold keeps enough to be rounded again.
Reals widen(NumberType type, const Word *values, unsigned element,
            bool flushes);

/// How an instruction makes its result fit.
struct Narrowing {
  Narrowing(const Mnemonic &name, NumberType type);

  /// Sets the bits of one element of each lane's value, which must be 0.
  void apply(Reals &reals, unsigned element, WarpWords &to) const;

  NumberType type;
  Rounding rounding;
  bool flushes, clampsToUnit, rectifies, staysFinite;
};

/// An instruction with one result, which `function` gives from the bits of the
/// first three operands. The last stands in for those that are absent.
template <class Function> Decoded lanewise(const Function &function) {
  return {[function](const WarpStep &step) {
    const std::size_t last = step.in.size() - 1;
    const Word *a = step.in[0], *b = step.in[std::min<std::size_t>(1, last)],
               *c = step.in[std::min<std::size_t>(2, last)];
    Word *out = step.out[0];
    for (unsigned lane = 0; lane < kWarpSize; ++lane)
      out[lane] = function(a[lane], b[lane], c[lane]);
  }};
}

} // namespace gpufeat::emulator
