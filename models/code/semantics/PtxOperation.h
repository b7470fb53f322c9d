// What each instruction of PTX means, as instructions of a kernel program. The
// reader of PTX, inline assembly and the NVVM intrinsics, which are named after
// the instructions, all come here.
#pragma once

#include "models/code/semantics/Builder.h"

#include <optional>

namespace gpufeat {

/// The type that a word such as "s32" names. One of 128 bits gives its half.
std::optional<Type> ptxType(std::string_view word);

/// An instruction's name, taken apart at its dots: "ld", "global", "f32".
struct Mnemonic {
  std::string_view text;
  std::vector<std::string_view> words;
  Types types; ///< Those that the words name, in their order.

  /// Borrows `text`.
  explicit Mnemonic(std::string_view text);

  bool has(std::string_view word) const;
  bool hasAny(std::initializer_list<std::string_view> some) const;
  /// Whether a word starts so: "shared" covers "shared::cluster".
  bool hasPrefix(std::string_view prefix) const;
  /// Whether the first word is one of these.
  bool is(std::initializer_list<std::string_view> names) const;
  bool isSigned() const;
  /// Whether it names a float of fewer than 32 bits, or tf32.
  bool hasSmallFloat() const;
  Rounding rounding() const;
  /// Of a comparison: the `Relation` bits that it names.
  unsigned relation() const;
};

struct PtxOperation {
  const Mnemonic &name;
  /// Vectors are spread out. An address is one value; that of a texture or a
  /// tensor is followed by its coordinates. The carry flag comes last. The
  /// accumulators of wgmma, which it also reads, come first.
  Values operands;
  Types results;
  /// By operand: how many values it was spread into. Empty for an intrinsic,
  /// whose operands may also stand in another order than the instruction's.
  std::vector<unsigned> widths;
  /// The parts of registers that a video instruction names, as further words of
  /// its name: ".d=h1.a=b0".
  std::string selectors;

  bool isIntrinsic() const { return widths.empty() && !operands.empty(); }
};

/// Gives one value for each result. What the model does not cover is marked as
/// unmodelled, under the instruction's name. What is not spelled out exactly
/// comes behind an `Op::Exact`.
Values lowerPtxOperation(Builder &builder, const PtxOperation &operation);

/// The special register of this name ("tid.x"). One whose value the model does
/// not know is marked as unmodelled.
ValueId lowerPtxRegister(Builder &builder, std::string_view name);
bool isPtxRegister(std::string_view name);

/// Gives the program's tensor copies their sizes. Call it once the program is
/// whole.
void sizeTensorCopies(Program &program);

} // namespace gpufeat
