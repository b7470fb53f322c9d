// The algebra of loops: what a variable holds in iteration k, and in which
// iteration a condition first fails.
#pragma once

#include "plugin/host/Terms.h"

namespace gpufeat::sites {

/// `base + step * variable`, in 64 bits and taken not to wrap.
struct Affine {
  Term base, step;
};

std::optional<Affine> affineIn(Terms &terms, Term term, Term variable);

/// The variables of `term` that were made at or after `oldest`.
llvm::SmallVector<Term> variablesOf(const Terms &terms, Term term, Term oldest);

/// The parts of a conjunction.
void splitConjunction(Terms &terms, Term condition,
                      llvm::SmallVectorImpl<Term> &parts);

/// The first `counter` from 0 at which `condition` fails, where that has a
/// closed form; else `kNoTerm`.
/// With `mayMiss`, a counter that never meets its end gives `kNeverTrips`.
Term closedTripCount(Terms &terms, Term condition, Term counter, bool mayMiss);
constexpr Bits kNeverTrips = Bits{1} << 62;

/// A variable of the program that one iteration hands to the next.
struct Induction {
  Term previous; ///< Stands for its value at the top of an iteration.
  Term first, next;
};

/// Each `previous` as a function of `counter`, which is older than all of them.
/// `vague` gives the value from the second iteration on where that is unknown.
Substitution solveInductions(Terms &terms, llvm::ArrayRef<Induction> inductions,
                             Term counter, unsigned loopBirth,
                             llvm::function_ref<Term(std::size_t)> vague);

} // namespace gpufeat::sites
