// The constants here, in Search.cpp and in Fit.cpp were chosen on the programs
// of utils/benchmark/scaling/Inputs/tuning.cpp.
#include "models/analyses/scaling/Problem.h"

#include <algorithm>
#include <cmath>

namespace gpufeat::scaling {
namespace {

/// Of the largest value, and of the typical one.
constexpr double kMinTypicalShare = 0.1, kNegligibleShare = 0.01;
/// What arithmetic leaves over, and what a whole number can be trusted to.
constexpr double kRelativeNoise = 1e-7, kWholeNoise = 0.015;
/// Runs err alike, so evidence grows more slowly than their number.
constexpr double kEvidencePower = 0.7;
/// A value that repeats another says less: a formula may hit a few by luck.
constexpr double kWorthOfRepeat = 0.4;
constexpr double kFreeTermCost = 2, kFreeExponentCost = 0.5,
                 kExponentialCost = 3;

/// A time is mostly a sum of plain terms, which in noise looks like an odd
/// power and later outgrows it.
constexpr double kFreeTimeCost = 2, kTimeOvershoot = 2.5;

/// Costs for each factor of e by which a value lies above the power law, below
/// it, or above the largest share of its ceiling; each begins after the slack.
constexpr double kOvershootCost = 4, kUndershootCost = 1, kShareCost = 8;
constexpr double kSlack = 0.5, kMaxCountedMiss = 3, kImpossibleCost = 12;

} // namespace

Problem::Problem(const Design &design, const Observed &observed,
                 const std::vector<size_t> &measured)
    : design(design), observed(observed), points(design.points),
      values(measured.size()) {
  for (size_t i = 0; i < measured.size(); ++i)
    values[Eigen::Index(i)] = observed.values[measured[i]];
  for (size_t g = 0; g < observed.guides.size(); ++g) {
    for (size_t i = 0; i < measured.size(); ++i)
      points[i][kMaxParameters + g] = observed.guides[g].values[measured[i]];
    points.back()[kMaxParameters + g] = observed.guides[g].fit->estimate.value;
  }
  const int nearest = design.byNearness.front();
  isWhole = (values.array() == values.array().round()).all();
  isSigned = values.minCoeff() < 0;
  typical = std::max(std::abs(values[nearest]),
                     values.cwiseAbs().maxCoeff() * kMinTypicalShare);
  negligible = kNegligibleShare * typical;
  weights = (values.array().abs() + negligible).inverse();
  noise = kRelativeNoise + (isWhole ? kWholeNoise / typical : 0);
  if (const auto law = freeTerm(design.regimes.front()))
    if (const double factor = law->at(points.back()) / law->at(points[nearest]);
        std::isnormal(factor))
      growth = factor;
}

double Problem::informationIn(const Regime &regime) const {
  std::vector<double> own;
  for (const int run : regime.runs)
    own.push_back(values[run]);
  std::ranges::sort(own);
  const auto repeats = double(std::ranges::unique(own).size());
  return double(own.size()) - (1 - kWorthOfRepeat) * repeats;
}

double Problem::evidenceIn(const Regime &regime) const {
  return informationIn(regime) *
         std::pow(informationIn(design.regimes.front()), kEvidencePower - 1);
}

std::optional<Term> Problem::freeTerm(const Regime &regime,
                                      std::optional<size_t> exponential) const {
  const auto rows = std::ssize(regime.runs),
             count = std::ssize(design.parameters);
  if (rows < count + 2 || isSigned)
    return std::nullopt;
  Regression logs{Eigen::MatrixXd(rows, count + 1), Eigen::VectorXd(rows)};
  for (Eigen::Index row = 0; row < rows; ++row) {
    const int run = regime.runs[row];
    const double weight = values[run] * weights[run];
    logs.values[row] = weight > 0 ? weight * std::log(values[run]) : 0;
    logs.columns(row, 0) = weight;
    for (Eigen::Index i = 0; i < count; ++i) {
      const double x = points[run][design.parameters[i]];
      logs.columns(row, i + 1) =
          weight * (design.parameters[i] == exponential ? x : std::log(x));
    }
  }
  Subset all = {0, 1, 2, 3};
  all.resize(count + 1);
  const auto exponents = logs.solve(all);
  if (!exponents)
    return std::nullopt;
  Term term{.cost = kFreeTermCost + kFreeExponentCost * double(count) +
                    (exponential ? kExponentialCost : 0) +
                    (observed.nature == Nature::Time ? kFreeTimeCost : 0)};
  for (Eigen::Index i = 0; i < count; ++i)
    if (const size_t x = design.parameters[i]; x == exponential)
      term.factors.push_back({Factor::Shape::Exponential, Monomial::of(x),
                              std::exp((*exponents)[i + 1])});
    else // As it is printed.
      term.monomial.powers[x] = std::round((*exponents)[i + 1] * 1e4) / 1e4;
  return term;
}

double Problem::implausibility(double value, bool isExponential) const {
  const double nearest = values[design.byNearness.front()];
  if (isSigned)
    return 0;
  if (value <= 0)
    return nearest > 0 || value < -negligible ? kImpossibleCost : 0;
  const auto excess = [](double ratio) {
    return std::max(0., std::log(ratio) - kSlack);
  };
  double cost = 0;
  if (growth) {
    const double allowed = observed.nature == Nature::Time ? kTimeOvershoot : 1;
    const double over =
        excess(value / (allowed * typical * std::max(1., *growth)));
    cost += kOvershootCost *
                (isExponential ? std::min(over, kMaxCountedMiss) : over) +
            kUndershootCost *
                std::min(excess(nearest * *growth / value), kMaxCountedMiss);
  }
  for (size_t g = 0; g < observed.guides.size(); ++g) {
    if (!observed.guides[g].isCeiling)
      continue;
    const size_t variable = kMaxParameters + g;
    double share = 0;
    for (Eigen::Index run = 0; run < values.size(); ++run)
      if (values[run] >= typical / 2 && points[run][variable] > 0)
        share = std::max(share, values[run] / points[run][variable]);
    if (const double ceiling = points.back()[variable];
        share > 0 && ceiling > 0)
      cost += kShareCost * excess(value / ceiling / share) +
              (value > ceiling && share < 1 ? kImpossibleCost : 0);
  }
  return cost;
}

} // namespace gpufeat::scaling
