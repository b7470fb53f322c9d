// A regime is the runs nearest to the target in one quantity, such as n/p: a
// large run on many ranks behaves like a small one with the same share.
#include "models/analyses/scaling/Design.h"

#include "models/analyses/scaling/Fit.h"
#include "models/analyses/scaling/Terms.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <set>

namespace gpufeat::scaling {
namespace {

/// By the number of parameters. The time of a search grows with these.
constexpr size_t kMaxUsualTerms[] = {1, 150, 600, 1500};
constexpr size_t kMaxCountingTerms = 600, kMaxSteppedTerms = 3000,
                 kCountingAmongStepped = 40;
/// Shares of the runs that a regime may have.
constexpr double kRegimeShares[] = {0.2, 0.35, 0.55, 0.8};
/// Products of larger values could overflow.
constexpr double kMaxValue = 1e100;

double distance(double a, double b) {
  return a > 0 && b > 0 ? std::abs(std::log(a / b))
                        : std::abs(std::asinh(a) - std::asinh(b));
}

/// Leaves out terms that are undefined somewhere, and those that are only a
/// multiple of an earlier one.
Columns columnsOf(std::vector<Term> terms, std::span<const Point> points,
                  size_t most) {
  const auto rows = std::ssize(points);
  Columns columns{{}, Eigen::MatrixXd(rows, std::min(most, terms.size()))};
  const Eigen::ArrayXd probe =
      Eigen::ArrayXd::LinSpaced(rows, 1, 1000).sin() + 2;
  std::set<std::pair<float, float>> seen;
  for (Term &term : terms) {
    if (columns.terms.size() == most)
      break;
    auto column = columns.values.col(std::ssize(columns.terms)).array();
    for (Eigen::Index row = 0; row < rows; ++row)
      column[row] = term.at(points[row]);
    if (!(column.abs() < kMaxValue).all() || column.head(rows - 1).isZero(0))
      continue;
    const Eigen::ArrayXd scaled =
        column / column.head(rows - 1).abs().maxCoeff();
    if (seen.emplace((scaled * probe).head(rows - 1).sum(), scaled[rows - 1])
            .second)
      columns.terms.push_back(std::move(term));
  }
  columns.values.conservativeResize(rows, std::ssize(columns.terms));
  return columns;
}

/// Holds out each parameter's value nearest to the target, and the nearest two.
std::vector<Eigen::VectorXd> foldsOf(const Design &design,
                                     const std::vector<int> &runs) {
  std::vector<Eigen::VectorXd> folds;
  for (const size_t parameter : design.parameters) {
    Eigen::ArrayXd away(runs.size());
    for (Eigen::Index i = 0; i < away.size(); ++i)
      away[i] = distance(design.points[runs[i]][parameter],
                         design.points.back()[parameter]);
    const std::set<double> distinct(away.begin(), away.end());
    const std::vector<double> levels(distinct.begin(), distinct.end());
    for (const size_t heldOut : {std::max<size_t>(1, levels.size() / 5),
                                 std::max<size_t>(2, 2 * levels.size() / 5)})
      if (levels.size() >= 2 * heldOut)
        folds.emplace_back((away >= levels[heldOut]).cast<double>());
  }
  return folds;
}

void addRegimes(Design &design, const Term &direction,
                std::set<std::vector<int>> &seen) {
  const size_t count = design.points.size() - 1;
  std::vector<double> u;
  for (const Point &point : design.points)
    u.push_back(direction.monomial.at(point));
  const auto [least, most] = std::ranges::minmax(std::span(u).first(count));
  if (!std::ranges::all_of(u, [](double x) { return std::isfinite(x); }))
    return;
  std::vector<double> away(count);
  for (size_t run = 0; run < count; ++run)
    away[run] = distance(u[run], u.back());
  std::vector<double> sorted = away;
  std::ranges::sort(sorted);
  for (const double share : kRegimeShares) {
    const size_t size = std::max<size_t>(std::lround(share * double(count)),
                                         design.parameters.size() + 1);
    Regime regime{.bounds = {{}, direction.monomial, u.back(), u.back()},
                  .cost = direction.cost};
    for (size_t run = 0; run < count && size < count; ++run)
      if (away[run] <= sorted[size - 1] * (1 + 1e-9)) {
        regime.runs.push_back(int(run));
        regime.bounds.from = std::min(regime.bounds.from, u[run]);
        regime.bounds.to = std::max(regime.bounds.to, u[run]);
      }
    // With one value of a parameter, its effect could not show.
    const auto isFixed = [&](size_t x) {
      return std::ranges::all_of(regime.runs, [&](int run) {
        return design.points[run][x] == design.points[regime.runs[0]][x];
      });
    };
    if (std::ranges::any_of(design.parameters, isFixed) ||
        regime.runs.empty() || !seen.insert(regime.runs).second)
      continue;
    if (regime.bounds.to >= most)
      regime.bounds.to = INFINITY;
    else if (regime.bounds.from <= least)
      regime.bounds.from = -INFINITY;
    design.regimes.push_back(std::move(regime));
  }
}

} // namespace

double distanceBetween(const Point &a, const Point &b) {
  double sum = 0;
  for (size_t i = 0; i < kMaxParameters; ++i)
    sum += distance(a[i], b[i]);
  return sum;
}

Design::Design(std::vector<Point> runs, const Point &target)
    : points(runs), byNearness(runs.size()) {
  points.push_back(target);
  std::iota(byNearness.begin(), byNearness.end(), 0);
  regimes.push_back({byNearness});
  std::ranges::stable_sort(byNearness, {}, [&](int run) {
    return distanceBetween(runs[run], target);
  });
  for (size_t i = 0; i < kMaxParameters; ++i) {
    const auto [least, most] =
        std::ranges::minmax(runs, {}, [&](const Point &run) { return run[i]; });
    if (least[i] == most[i])
      continue;
    parameters.push_back(i);
    reach += distance(target[i], std::clamp(target[i], least[i], most[i])) /
             distance(least[i], most[i]);
  }
  usual = columnsOf(usualTerms(parameters, runs), points,
                    kMaxUsualTerms[parameters.size()]);

  std::set<std::vector<int>> seen = {regimes.front().runs};
  for (const Term &direction : directionsOf(parameters))
    // p/n orders the runs as n/p does.
    if (direction.cost == 0 || direction.monomial.at(target) >= 1)
      addRegimes(*this, direction, seen);
  for (Regime &regime : regimes)
    regime.folds = foldsOf(*this, regime.runs);
}

const Columns &Design::counting() const {
  std::call_once(countsMade, [&] {
    counts = columnsOf(countingTerms(parameters), points, kMaxCountingTerms);
  });
  return counts;
}

const Columns &Design::steps() const {
  std::call_once(stepsMade, [&] {
    plainSteps = columnsOf(
        stepsOf(parameters, std::span(points).first(byNearness.size())), points,
        kMaxSteppedTerms);
  });
  return plainSteps;
}

const Columns &Design::stepped() const {
  std::call_once(multiplesMade, [&] {
    std::vector<Term> terms = counting().terms;
    terms.resize(std::min(terms.size(), kCountingAmongStepped));
    std::ranges::move(multiplesOf(steps().terms, parameters),
                      std::back_inserter(terms));
    multiples = columnsOf(std::move(terms), points, kMaxSteppedTerms);
  });
  return multiples;
}

} // namespace gpufeat::scaling
