// Gives expressions their values, for given settings and loop counters, and
// says which names a value lacks or took a default for.
#pragma once

#include "models/formats/launch/Pointer.h"
#include "models/formats/launch/Settings.h"
#include "models/launches/sites/Arithmetic.h"

#include <functional>
#include <map>
#include <set>
#include <span>

namespace gpufeat {

/// Why a value is unknown, or what it rests on.
struct Provenance {
  Names missing;
  std::set<Term> unknownVariables;
  std::map<std::string, double> defaults;
  bool guessedLoopExit = false;
  std::string overflow; ///< A step whose result did not fit its integer.
};

class ExpressionEvaluator {
public:
  /// The value that a `Named` or `Device` node has from outside, if any.
  using Lookup = std::function<MaybeBits(const Expression &)>;

  /// Once `kMaxSteps` are spent, every value is unknown.
  ExpressionEvaluator(const Expressions &expressions, const Lookup &lookup,
                      std::uint64_t maxSteps);

  MaybeBits evaluate(Term term);
  std::optional<double> real(Term term);
  void assign(Term variable, MaybeBits value);
  /// Where in its range each `Random` is, from 0 to 1; unknown if empty.
  void draw(std::optional<double> position);

  bool exhausted() const { return stepsLeft == 0; }
  /// Whether loops with no closed form were given up, their values unknown.
  bool outOfIterations() const;
  bool isClosed(Term term) const { return slots[term].inputs.empty(); }
  /// Whether each new value of its variables may cost a whole loop.
  bool iterates(Term term) const { return slots[term].iterates; }
  bool dependsOn(Term term, Term variable) const;
  /// How many different `Random` nodes a term has.
  unsigned randomSources(Term term) const;
  void trace(std::span<const Term> terms, Provenance &provenance);
  /// Of the value of a pointer that is not null. Its buffer is its allocation's
  /// term, and its offset is from half the largest before that allocation's
  /// start.
  Pointer pointerOf(Bits address) const;
  Scalar typeOf(Term term) const { return nodes[term].type; }

private:
  struct Slot {
    MaybeBits value;
    std::uint64_t stamp = 0;  ///< When `value` was computed or assigned.
    std::vector<Term> inputs; ///< Its free variables and random sources.
    bool given = false, guessed = false, iterates = false;
    /// A recurrence resumes from here while nothing else has changed.
    Bits stepsTaken = 0;
    MaybeBits reached;
    std::uint64_t reachedStamp = 0;
  };

  bool changedSince(Term term, std::uint64_t stamp) const;
  MaybeBits computeNode(Term term);
  MaybeBits drawn(const Expression &node);
  bool spendIteration();
  MaybeBits search(Term term);
  MaybeBits recur(Term term);
  std::string describeOverflow(Term term);
  bool restsOnDefault(Term term, std::set<Term> &seen);
  std::vector<Term> liveOperands(Term term);

  const Expressions &nodes;
  std::vector<Slot> slots;
  std::optional<double> randomPosition;
  std::uint64_t clock = 1, drawStamp = 0, iterations = 0, stepsLeft;
};

} // namespace gpufeat
