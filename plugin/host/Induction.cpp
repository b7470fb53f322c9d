// Affine variables get closed forms; the rest become recurrences, which are
// iterated when the site is bound.
#include "plugin/host/Induction.h"

#include <llvm/ADT/DenseSet.h>
#include <llvm/ADT/STLExtras.h>

namespace gpufeat::sites {
namespace {

using enum Operation;

/// Subterms are shared, so a walk without memory needs a bound.
constexpr unsigned kMaxAffineVisits = 200;

std::optional<Affine> affineWithin(Terms &terms, Term term, Term variable,
                                   unsigned &visits) {
  const Node &node = terms[term];
  if (isReal(node.type) || ++visits > kMaxAffineVisits)
    return std::nullopt;
  if (term == variable)
    return Affine{terms.constant(0), terms.constant(1)};
  if (!llvm::is_contained(variablesOf(terms, term, variable), variable))
    return Affine{terms.convert(term, Scalar::I64), terms.constant(0)};
  if (node.operation == Convert && byteSize(node.type) >= 4)
    return affineWithin(terms, node.operands[0], variable, visits);
  if (node.operation != Add && node.operation != Subtract &&
      node.operation != Multiply)
    return std::nullopt;
  auto left = affineWithin(terms, node.operands[0], variable, visits);
  auto right = affineWithin(terms, node.operands[1], variable, visits);
  if (!left || !right)
    return std::nullopt;
  if (node.operation != Multiply) {
    // An unsigned `i - 1` is held as a sum that wraps.
    if (node.type == Scalar::U32 && terms.constantOf(node.operands[1]))
      right->base = terms.convert(terms.convert(node.operands[1], Scalar::I32),
                                  Scalar::I64);
    return Affine{terms.binary(node.operation, left->base, right->base),
                  terms.binary(node.operation, left->step, right->step)};
  }
  if (terms.constantOf(left->step) == 0)
    std::swap(left, right);
  if (terms.constantOf(right->step) != 0)
    return std::nullopt;
  return Affine{terms.binary(Multiply, left->base, right->base),
                terms.binary(Multiply, left->step, right->base)};
}

Term solve(Terms &terms, const Induction &induction, Term next, Term counter) {
  const auto variables = variablesOf(terms, next, counter);
  if (next == induction.previous || next == induction.first)
    return induction.first;
  if (!llvm::is_contained(variables, induction.previous))
    return terms.select(
        terms.binary(Equal, counter, terms.constant(0)), induction.first,
        terms.substitute(next, counter,
                         terms.binary(Add, counter, terms.constant(-1))));
  if (!llvm::is_contained(variables, counter))
    if (const auto affine = affineIn(terms, next, induction.previous);
        affine && terms.constantOf(affine->step) == 1)
      return terms.convert(
          terms.binary(Add, terms.convert(induction.first, Scalar::I64),
                       terms.binary(Multiply, counter, affine->base)),
          terms[induction.first].type);
  return terms.recurrence(counter, induction.previous, induction.first, next);
}

} // namespace

std::optional<Affine> affineIn(Terms &terms, Term term, Term variable) {
  unsigned visits = 0;
  return affineWithin(terms, term, variable, visits);
}

llvm::SmallVector<Term> variablesOf(const Terms &terms, Term term,
                                    Term oldest) {
  llvm::SmallVector<Term> variables;
  llvm::SmallVector<Term, 16> work{term};
  llvm::SmallDenseSet<Term, 32> seen;
  while (!work.empty()) {
    const Term part = work.pop_back_val();
    const Node &node = terms[part];
    if (node.newestVariable < oldest || !seen.insert(part).second)
      continue;
    if (node.operation == Varying)
      variables.push_back(part);
    work.append(node.operands.begin(),
                node.operands.begin() + operandCount(node.operation));
  }
  return variables;
}

void splitConjunction(Terms &terms, Term condition,
                      llvm::SmallVectorImpl<Term> &parts) {
  constexpr std::size_t kMaxParts = 32;
  const Node &node = terms[condition],
             &opposite = terms[terms.negation(condition)];
  if (parts.size() < kMaxParts && node.operation == And) {
    splitConjunction(terms, node.operands[0], parts);
    splitConjunction(terms, node.operands[1], parts);
  } else if (parts.size() < kMaxParts && opposite.operation == Or) {
    splitConjunction(terms, terms.negation(opposite.operands[0]), parts);
    splitConjunction(terms, terms.negation(opposite.operands[1]), parts);
  } else if (terms.constantOf(condition) != 1) {
    parts.push_back(condition);
  }
}

Term closedTripCount(Terms &terms, Term condition, Term counter, bool mayMiss) {
  const Term zero = terms.constant(0), one = terms.constant(1);
  if (terms.constantOf(condition) == 0)
    return zero;
  const bool negated = terms[condition].operation == Xor;
  const Node &test = terms[negated ? terms.negation(condition) : condition];
  if (test.operation != Less && !(test.operation == Equal && negated))
    return kNoTerm;
  auto low = affineIn(terms, test.operands[0], counter);
  auto high = affineIn(terms, test.operands[1], counter);
  if (!low || !high)
    return kNoTerm;
  const bool inclusive = negated && test.operation == Less;
  if (inclusive)
    std::swap(low, high);
  Term gap = terms.binary(Subtract, high->base, low->base);
  const Term pace = terms.binary(Subtract, low->step, high->step);
  const MaybeBits knownPace = terms.constantOf(pace);
  if (knownPace == 0 || (test.operation == Less && knownPace && *knownPace < 0))
    return kNoTerm;
  if (test.operation == Equal) {
    const Term turns = terms.binary(Divide, gap, pace);
    const Term meets = terms.binary(
        And, terms.negation(terms.binary(Less, turns, zero)),
        terms.binary(Equal, terms.binary(Remainder, gap, pace), zero));
    return mayMiss ? terms.select(meets, turns, terms.constant(kNeverTrips))
                   : turns;
  }
  if (inclusive)
    gap = terms.binary(Add, gap, one);
  const Term roundedUp =
      terms.binary(Add, gap, terms.binary(Subtract, pace, one));
  // A pace of 0 or less makes the division undefined, and so the count.
  return terms.binary(
      Max, terms.binary(Divide, roundedUp, terms.binary(Max, pace, zero)),
      zero);
}

Substitution solveInductions(Terms &terms, llvm::ArrayRef<Induction> inductions,
                             Term counter, unsigned loopBirth,
                             llvm::function_ref<Term(std::size_t)> vague) {
  llvm::DenseMap<Term, std::size_t> indexOf;
  for (const auto [index, induction] : llvm::enumerate(inductions))
    indexOf[induction.previous] = index;
  Substitution solved;
  std::vector<bool> started(inductions.size());
  const auto visit = [&](const auto &self, std::size_t index) -> void {
    if (started[index])
      return;
    started[index] = true;
    const Induction &induction = inductions[index];
    bool solvable = terms[induction.next].birth < loopBirth;
    Substitution others;
    if (solvable)
      for (const Term variable : variablesOf(terms, induction.next, counter))
        if (variable != induction.previous && indexOf.contains(variable)) {
          self(self, indexOf[variable]);
          // Two variables that feed each other have no solution yet.
          solvable &= solved.contains(variable);
          others[variable] = solved.lookup(variable);
        }
    const Term next =
        solvable ? terms.substitute(induction.next, others, counter) : kNoTerm;
    solved[induction.previous] =
        solvable && terms[next].birth < loopBirth
            ? solve(terms, induction, next, counter)
            : terms.select(terms.binary(Equal, counter, terms.constant(0)),
                           induction.first, vague(index));
  };
  for (std::size_t index = 0; index < inductions.size(); ++index)
    visit(visit, index);
  return solved;
}

} // namespace gpufeat::sites
