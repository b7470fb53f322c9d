// First sums of terms for all runs, then exact steps, then each regime.
#include "models/analyses/scaling/Search.h"

#include <algorithm>
#include <cmath>

namespace gpufeat::scaling {
namespace {

using Eigen::VectorXd;

/// Costs, beside each term's own. A guide is the likeliest term of all.
constexpr double kConstantCost = 0.5, kTermCost = 1, kGuideCost = -1,
                 kRegimeCost = 2;
/// A guide is multiplied by terms up to this cost, for this much more.
constexpr double kMaxCostBesideGuide = 2.3, kCostBesideGuide = 1;
/// The share of a guide's own error that a formula with it takes on.
constexpr double kInheritedError = 0.5;
/// The error of a formula that no fold can test is this and thrice its misfit.
constexpr double kUntestedError = 0.05;
/// Regimes are tried above the first error, and get no credit below the second.
/// Nor below the third, in units of a whole value.
constexpr double kMinErrorForRegimes = 0.003, kRegimeNoise = 0.001,
                 kRegimeWholeNoise = 0.1;
/// Among noisy times, some few runs always line up by chance.
constexpr double kTimeNoise = 0.02, kTimeRegimeCost = 3;
constexpr size_t kMaxTerms = 5, kMaxTermsOfRegime = 3, kMaxTermsWithSteps = 3,
                 kColumnsOfRegime = 40;

constexpr Eigen::Index kCountsOfSteps = 80;
constexpr size_t kMaxMultiples = 16;
/// Whole values can be met far more closely than they can be trusted.
constexpr double kExactShareOfNoise = 0.01;
/// For an exact fit whose coefficients a programmer would have written.
constexpr double kRoundCost = -3;

/// As 6 and 1/40.
bool isRound(double coefficient) {
  const double size =
      std::max(std::abs(coefficient), 1 / std::abs(coefficient));
  return size < 1e4 && std::abs(size - std::round(size)) < 1e-6;
}

} // namespace

Curve Candidate::curve() const {
  Curve curve = regime->bounds;
  for (const auto &[coefficient, term] : terms)
    curve.terms.emplace_back(coefficient, *term);
  return curve;
}

/// The columns that one search chooses from, for the runs of one regime. The
/// first is the constant.
struct Search::Choice {
  Regression regression;
  std::vector<const Term *> terms;
  std::vector<double> costs, atTarget;
};

Search::Search(const Problem &problem)
    : problem(problem), design(problem.design), allRuns(design.regimes.front()),
      evidence(problem.evidenceIn(allRuns)) {
  addGuidedTerms();
  searchAllRuns();
  // An exact fit of many terms may be luck.
  if (problem.observed.nature == Nature::Count && problem.isWhole) {
    if (termsOfExact > 2)
      searchCounts(design.counting(), {}, 5);
    if (termsOfExact > 2)
      searchCounts(design.stepped(), exactMultiplesOfSteps(), 2);
  }
  const auto best = std::ranges::min_element(candidates, {}, &Candidate::score);
  if (const double error = best == candidates.end() ? 1 : best->error;
      error > std::max(kMinErrorForRegimes, problem.noise))
    for (const Regime &regime : std::span(design.regimes).subspan(1))
      searchRegime(regime, trusted(error));
  std::ranges::stable_sort(candidates, {}, &Candidate::score);
}

/// Times that no formula meets closely are measured, and no surer than that.
double Search::trusted(double error) const {
  const bool isTime = problem.observed.nature == Nature::Time;
  return error + problem.noise +
         (isTime ? std::min(kTimeNoise, 10 * error) : 0);
}

void Search::addGuidedTerms() {
  const std::vector<Point> &points = problem.points;
  for (size_t g = 0; g < problem.observed.guides.size(); ++g) {
    const size_t variable = kMaxParameters + g;
    if (std::ranges::all_of(points, [&](const Point &point) {
          return point[variable] == points[0][variable];
        }))
      continue;
    const std::vector<Term> &terms = design.usual.terms;
    for (size_t i = 0; i < terms.size() && terms[i].cost <= kMaxCostBesideGuide;
         ++i) {
      const Term guide{Monomial::of(variable),
                       {},
                       kGuideCost + (i > 0 ? kCostBesideGuide : 0)};
      VectorXd column = design.usual.values.col(Eigen::Index(i));
      for (Eigen::Index row = 0; row < column.size(); ++row)
        column[row] *= points[row][variable];
      guided.emplace_back(&ownTerms.emplace_back(terms[i] * guide),
                          std::move(column));
    }
  }
}

void Search::addFreeTerm(const Regime &regime,
                         std::optional<size_t> exponential,
                         OwnColumns &columns) {
  std::optional<Term> term = problem.freeTerm(regime, exponential);
  if (!term)
    return;
  VectorXd column(problem.points.size());
  for (Eigen::Index row = 0; row < column.size(); ++row)
    column[row] = term->at(problem.points[row]);
  if (std::isfinite(column.squaredNorm()))
    columns.emplace_back(&ownTerms.emplace_back(std::move(*term)),
                         std::move(column));
}

Search::Choice Search::choiceOf(const Regime &regime, const Columns &shared,
                                size_t mostShared,
                                const OwnColumns &own) const {
  const size_t sharedCount = std::min(mostShared, shared.terms.size());
  const size_t count = sharedCount + guided.size() + own.size();
  const auto rows = std::ssize(regime.runs);
  Choice choice{{Eigen::MatrixXd(rows, count), VectorXd(rows)}};
  choice.terms.reserve(count);
  choice.costs.reserve(count);
  choice.atTarget.reserve(count);
  const auto weigh = [&](const double *from, double *to) {
    for (const int run : regime.runs)
      *to++ = from[run] * problem.weights[run];
  };
  const auto addColumn = [&](const Term &term, const double *column) {
    weigh(column, &choice.regression.columns(0, std::ssize(choice.terms)));
    choice.costs.push_back(term.cost +
                           (choice.terms.empty() ? kConstantCost : kTermCost));
    choice.terms.push_back(&term);
    choice.atTarget.push_back(column[problem.values.size()]);
  };
  weigh(problem.values.data(), choice.regression.values.data());
  for (size_t i = 0; i < sharedCount; ++i)
    addColumn(shared.terms[i], &shared.values(0, Eigen::Index(i)));
  for (const OwnColumns *columns : {&guided, &own})
    for (const auto &[term, column] : *columns)
      addColumn(*term, column.data());
  return choice;
}

/// Greedy steps miss a polynomial of many terms. This fits all plain ones at
/// once, and keeps those that an exact fit needs.
Subset Search::exactPolynomial(const Choice &choice) const {
  const Regression &regression = choice.regression;
  const auto isPlain = [](double power) {
    return power == std::round(power) && power >= -1 && power <= 3;
  };
  const size_t most = std::min<size_t>(
      kMaxColumns, std::max<size_t>(allRuns.runs.size(), 3) - 2);
  Subset subset;
  for (size_t i = 0; i < design.usual.terms.size() && subset.size() < most;
       ++i) {
    const Term &term = design.usual.terms[i];
    if (!term.factors.empty() ||
        !std::ranges::all_of(term.monomial.powers, isPlain))
      continue;
    subset.push_back(int(i));
    if (!regression.solve(subset))
      subset.pop_back();
  }
  const auto isExact = [&](const Subset &tried) {
    const auto solved = tried.empty() ? std::nullopt : regression.solve(tried);
    return solved && regression.residuals(tried, *solved).cwiseAbs().mean() <
                         problem.noise;
  };
  if (!isExact(subset))
    return {};
  for (size_t i = subset.size(); i-- > 0;) {
    Subset smaller = subset;
    smaller.erase(smaller.begin() + std::ptrdiff_t(i));
    if (isExact(smaller))
      subset = std::move(smaller);
  }
  return subset;
}

std::optional<Candidate> Search::validate(const Choice &choice,
                                          const Regime &regime,
                                          const Subset &subset) const {
  const Regression &regression = choice.regression;
  const auto coefficients = regression.solve(subset);
  if (!coefficients)
    return std::nullopt;
  const double misfit =
      regression.residuals(subset, *coefficients).cwiseAbs().mean();
  double sum = 0, tests = 0;
  for (const VectorXd &used : regime.folds)
    if (const auto fewer = regression.solve(subset, used)) {
      const auto heldOut = 1 - used.array();
      sum +=
          (regression.residuals(subset, *fewer).array().abs() * heldOut).sum() /
          heldOut.sum();
      ++tests;
    }
  // A fold that leaves too few runs for the formula counts against it.
  Candidate candidate{
      .regime = &regime,
      .error = tests > 0 ? std::max(sum * double(regime.folds.size()) /
                                        (tests * tests),
                                    misfit)
                         : kUntestedError + 3 * misfit};
  double inherited = 0;
  bool isExponential = false;
  for (Eigen::Index i = 0; i < coefficients->size(); ++i) {
    const Term *term = choice.terms[subset[i]];
    candidate.terms.emplace_back((*coefficients)[i], term);
    candidate.value += (*coefficients)[i] * choice.atTarget[subset[i]];
    candidate.cost += choice.costs[subset[i]];
    isExponential |=
        std::ranges::count(term->factors, Factor::Shape::Exponential,
                           &Factor::shape) > 0;
    for (size_t g = 0; g < problem.observed.guides.size(); ++g)
      if (term->monomial.powers[kMaxParameters + g] != 0)
        inherited = std::max(inherited, problem.observed.guides[g].fit->error);
  }
  candidate.error += kInheritedError * inherited;
  // An exponential leaves any power law behind, but must then carry the runs.
  candidate.cost += problem.implausibility(
      candidate.value,
      isExponential && subset.size() <= 2 && problem.spansDecades());
  if (!std::isfinite(candidate.value + candidate.error + candidate.cost))
    return std::nullopt;
  return candidate;
}

void Search::add(const Choice &choice, const Subset &subset, double maxError) {
  std::optional<Candidate> candidate = validate(choice, allRuns, subset);
  if (!candidate || candidate->error > maxError)
    return;
  if (candidate->error <= kExactShareOfNoise * problem.noise ||
      (!problem.isWhole && candidate->error <= problem.noise)) {
    termsOfExact = std::min(termsOfExact, subset.size());
    if (std::ranges::all_of(candidate->terms, [](const auto &term) {
          return isRound(term.first);
        }))
      candidate->cost += kRoundCost;
  }
  candidate->score =
      evidence * std::log(trusted(candidate->error)) + candidate->cost;
  candidates.push_back(std::move(*candidate));
}

void Search::searchAllRuns() {
  OwnColumns own;
  addFreeTerm(allRuns, std::nullopt, own);
  for (const size_t x : design.parameters)
    addFreeTerm(allRuns, x, own);
  const Choice choice = choiceOf(allRuns, design.usual, SIZE_MAX, own);
  const size_t runs = allRuns.runs.size();
  const SubsetSearch search{
      .costs = choice.costs,
      .evidence = evidence,
      .noise = problem.noise,
      .maxSize = std::clamp<size_t>(runs - (runs > 3 ? 2 : 1), 1, kMaxTerms),
      .rounds = 4,
      .keptOfEachSize = 6};
  for (const Subset &subset : search.run(choice.regression))
    add(choice, subset, INFINITY);
  if (const Subset subset =
          termsOfExact < SIZE_MAX ? Subset() : exactPolynomial(choice);
      !subset.empty())
    add(choice, subset, INFINITY);
}

/// The products of a count and a step are too many to fit, but nearly all are
/// ruled out by two runs.
Search::OwnColumns Search::exactMultiplesOfSteps() {
  const Columns &counts = design.counting(), &steps = design.steps();
  const int nearest = design.byNearness.front();
  OwnColumns found;
  for (Eigen::Index s = 0; s < steps.values.cols(); ++s)
    for (Eigen::Index c = 0;
         c < std::min(counts.values.cols(), kCountsOfSteps) &&
         found.size() < kMaxMultiples;
         ++c) {
      const auto product =
          counts.values.col(c).cwiseProduct(steps.values.col(s));
      const double scale = problem.values[nearest] / product[nearest];
      if (std::ranges::all_of(design.byNearness, [&](int run) {
            return std::abs(scale * product[run] - problem.values[run]) < 1e-3;
          }))
        found.emplace_back(
            &ownTerms.emplace_back(counts.terms[c] * steps.terms[s]), product);
    }
  return found;
}

/// There are so many steps that one would suit any noise, so only an exact fit
/// counts.
void Search::searchCounts(const Columns &columns, const OwnColumns &own,
                          size_t rounds) {
  const Choice choice = choiceOf(allRuns, columns, SIZE_MAX, own);
  const SubsetSearch search{.costs = choice.costs,
                            .evidence = evidence,
                            .noise = problem.noise,
                            .maxSize = std::clamp<size_t>(
                                allRuns.runs.size() / 2, 1, kMaxTermsWithSteps),
                            .rounds = rounds,
                            .keptOfEachSize = 3};
  for (const Subset &subset : search.run(choice.regression))
    add(choice, subset, kExactShareOfNoise * problem.noise);
}

/// The runs outside the regime count as explained with `errorElsewhere`.
void Search::searchRegime(const Regime &regime, double errorElsewhere) {
  OwnColumns own;
  addFreeTerm(regime, std::nullopt, own);
  const Choice choice = choiceOf(regime, design.usual, kColumnsOfRegime, own);
  const bool isTime = problem.observed.nature == Nature::Time;
  const double noise =
      problem.noise + (isTime ? kTimeNoise : kRegimeNoise) +
      (problem.isWhole ? kRegimeWholeNoise / problem.typical : 0);
  const SubsetSearch search{
      .costs = choice.costs,
      .evidence = problem.evidenceIn(regime),
      .noise = problem.noise,
      .maxSize = std::min((regime.runs.size() + 1) / 2, kMaxTermsOfRegime),
      .rounds = 2,
      .keptOfEachSize = 3};
  for (const Subset &subset : search.run(choice.regression))
    if (std::optional<Candidate> candidate = validate(choice, regime, subset)) {
      candidate->score =
          search.evidence *
              std::log((candidate->error + noise) / errorElsewhere) +
          evidence * std::log(errorElsewhere) + candidate->cost + kRegimeCost +
          (isTime ? kTimeRegimeCost : 0) + regime.cost;
      candidates.push_back(std::move(*candidate));
    }
}

} // namespace gpufeat::scaling
