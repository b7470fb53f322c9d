// Builds the symbolic values of host code. Equal values are one term, and each
// is simplified as it is made.
#pragma once

#include "models/launches/sites/Arithmetic.h"

#include <llvm/ADT/DenseMap.h>
#include <llvm/ADT/STLFunctionalExtras.h>
#include <llvm/ADT/SmallVector.h>
#include <llvm/ADT/StringSet.h>

#include <deque>

namespace gpufeat::sites {

constexpr Term kNoTerm = 0;
/// The `nameScope` of a value with a run-time part that no name stands for.
constexpr unsigned kAnonymous = 0xffff;

struct Node {
  Operation operation = Operation::Unknown;
  Scalar type = Scalar::I64;
  std::array<Term, 5> operands{};
  Bits bits = 0;
  llvm::StringRef text;

  unsigned depth = 1, targets = 1;
  /// The deepest call whose names show in this value; 0 for lasting names.
  unsigned nameScope = 0;
  unsigned birth = 0; ///< The serial number of its newest unknown.
  Term newestVariable = kNoTerm;
  bool hasUnknown = false; ///< Needs more than variables to have a value.
  bool fromCommandLine = false, hasDefault = false;
  bool recurs = false;    ///< Has a loop with no closed form in it.
  bool allocated = false; ///< A buffer that is not null and aliases no other.
};

/// More than any program requires.
constexpr Bits kMaxRequiredArguments = 32;

using Substitution = llvm::DenseMap<Term, Term>;

class Terms {
public:
  Terms() : nodes(1) {}

  const Node &operator[](Term term) const { return nodes[term]; }
  Term size() const { return nodes.size(); }
  unsigned nextSerial() { return ++serial; }
  MaybeBits constantOf(Term term) const;

  Term constant(Bits bits, Scalar type = Scalar::I64);
  Term number(double value, Scalar type);
  Term truth(bool value) { return constant(value, Scalar::Bool); }
  Term unknown(Scalar type) { return unknownAt(nextSerial(), 0, type); }
  /// The same term for the same place in the same version of a buffer.
  Term unknownAt(unsigned version, Bits place, Scalar type);
  /// An unknown that is `absent` when the program is given no arguments.
  Term commandLine(Scalar type, Bits absent);
  Term allocation();
  Term variable(Scalar type = Scalar::I64);
  Term device(llvm::StringRef property, Scalar type);
  Term random(Term low, Term high);
  Term named(llvm::StringRef name, Term value, unsigned scope, unsigned line);
  /// `identity` tells equal defaults apart; 0 makes a new one.
  Term byDefault(Term value, Bits identity = 0);

  Term convert(Term value, Scalar type);
  Term unary(Operation operation, Term value);
  Term binary(Operation operation, Term left, Term right);
  Term negation(Term condition);
  Term select(Term condition, Term then, Term otherwise);
  /// These two take `index` as it is outside, and bind a copy of it.
  Term search(Term index, Term condition, Term limit);
  Term recurrence(Term index, Term previous, Term first, Term next);

  /// A pointer is a buffer, a buffer plus an offset, a constant or a choice.
  Term advance(Term pointer, Term bytes);
  Term advanceBy(Term pointer, Bits bytes);
  /// The buffer, or `kNoTerm`, and the offset.
  std::pair<Term, Term> split(Term pointer);

  /// Rebuilds `term`; `replace` gives `kNoTerm` to have a node's operands
  /// visited instead. `done` keeps the results.
  Term rewrite(Term term, Substitution &done,
               llvm::function_ref<Term(Term)> replace);
  /// Replaces the keys of `values`, all variables made at or after `oldest`.
  Term substitute(Term term, Substitution &values, Term oldest);
  Term substitute(Term term, Term variable, Term value);
  /// The condition's value in a run without command-line arguments.
  MaybeBits withoutArguments(Term condition);
  Term argumentCount() { return argc = commandLine(Scalar::I32, 1); }
  /// From now on, that run has the fewest arguments that avoid `failure`.
  void requireArguments(Term failure);

  /// Appends `term` and all that it needs to `table`.
  Term copyOut(Term term, Expressions &table, Substitution &copied) const;

private:
  Term intern(Node node);
  Term rebuild(Node node);
  Term folded(Term term);
  Term simplified(Operation operation, Term left, Term right);
  Term simplifiedSum(Operation operation, Term left, Term right);
  Term simplifiedComparison(Operation operation, Term left, Term right);
  Term comparePointers(Operation operation, Term left, Term right);

  std::deque<Node> nodes;
  llvm::DenseMap<std::uint64_t, Term> byHash;
  llvm::StringSet<> texts;
  Substitution withoutArgumentsDone;
  Term argc = kNoTerm;
  unsigned serial = 0;
};

} // namespace gpufeat::sites
