// Collects formulas for one metric, and scores each by how well it predicts the
// runs nearest to the target from the others, and by how plain it is.
#pragma once

#include "models/analyses/scaling/Problem.h"

#include <deque>

namespace gpufeat::scaling {

/// It borrows from its search.
struct Candidate {
  std::vector<std::pair<double, const Term *>> terms;
  const Regime *regime = nullptr;
  double value = 0; ///< At the target.
  double error = 0, cost = 0;
  double score = 0; ///< Lower is better.

  Curve curve() const;
};

class Search {
public:
  explicit Search(const Problem &problem);

  std::vector<Candidate> candidates; ///< The best first.

private:
  struct Choice;
  /// Terms that only this metric has, with their values as in `Columns`.
  using OwnColumns = std::vector<std::pair<const Term *, Eigen::VectorXd>>;

  double trusted(double error) const;
  void addGuidedTerms();
  void addFreeTerm(const Regime &regime, std::optional<size_t> exponential,
                   OwnColumns &columns);
  Choice choiceOf(const Regime &regime, const Columns &shared,
                  size_t mostShared, const OwnColumns &own) const;
  Subset exactPolynomial(const Choice &choice) const;
  std::optional<Candidate> validate(const Choice &choice, const Regime &regime,
                                    const Subset &subset) const;
  void add(const Choice &choice, const Subset &subset, double maxError);
  void searchAllRuns();
  OwnColumns exactMultiplesOfSteps();
  void searchCounts(const Columns &columns, const OwnColumns &own,
                    size_t rounds);
  void searchRegime(const Regime &regime, double errorElsewhere);

  const Problem &problem;
  const Design &design;
  const Regime &allRuns;
  const double evidence;
  std::deque<Term> ownTerms;
  OwnColumns guided;
  size_t termsOfExact = SIZE_MAX; ///< The fewest of any exact fit.
};

} // namespace gpufeat::scaling
