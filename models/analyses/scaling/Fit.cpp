// Chooses among the best candidates, whose spread also gives the range.
#include "models/analyses/scaling/Fit.h"

#include "models/analyses/scaling/Search.h"

#include <algorithm>
#include <cmath>

namespace gpufeat::scaling {
namespace {

/// Designs that are kept, where metrics were measured in different runs.
constexpr size_t kMaxDesigns = 64;
/// By how much a score may trail the best, to have a say and to widen the
/// range.
constexpr double kMaxLagToVote = 8, kMaxLagOfRival = 4;
/// A candidate's odds fall by a factor of e with this much score.
constexpr double kTemperature = 2.5;
/// No relative error counts for more than this; the score breaks ties.
constexpr double kMaxLoss = 3, kLossOfScore = 0.002;
/// The range, in held-out errors, for a target next to the runs.
constexpr double kErrorsInRange = 3;

double bounded(const Problem &problem, double value) {
  return problem.isSigned ? value : std::max(value, 0.);
}

/// The one whose relative error is least, should any of the others be true.
const Candidate &safestOf(std::span<const Candidate> candidates,
                          const Problem &problem) {
  const Candidate &best = candidates.front();
  if (best.error <= problem.noise)
    return best;
  std::vector<double> losses(candidates.size());
  for (const Candidate &truth : candidates) {
    const double odds = std::exp((best.score - truth.score) / kTemperature);
    const double value = bounded(problem, truth.value);
    const double size = std::abs(value) + problem.noise * problem.typical;
    for (size_t i = 0; i < losses.size(); ++i)
      losses[i] +=
          odds *
          (std::min(kMaxLoss,
                    std::abs(bounded(problem, candidates[i].value) - value) /
                        size) +
           kLossOfScore * (candidates[i].score - best.score));
  }
  return candidates[std::ranges::min_element(losses) - losses.begin()];
}

Fit fitOf(const Problem &problem) {
  const Search search(problem);
  if (search.candidates.empty())
    return {{problem.typical, -problem.typical * problem.isSigned,
             problem.values.cwiseAbs().maxCoeff()},
            {{{problem.typical, {}}}},
            1};
  const auto within = [&](double lag) {
    const std::vector<Candidate> &all = search.candidates;
    return std::span(all.begin(),
                     std::ranges::upper_bound(all, all.front().score + lag, {},
                                              &Candidate::score));
  };
  const Candidate &chosen = safestOf(within(kMaxLagToVote), problem),
                  *rival = &chosen;
  Fit fit{
      {chosen.value, chosen.value, chosen.value}, chosen.curve(), chosen.error};
  // What matters most at the target is read first.
  std::ranges::stable_sort(
      fit.curve.terms, std::greater(), [&](const auto &term) {
        return term.first * term.second.at(problem.points.back());
      });
  Ranged &estimate = fit.estimate;
  const auto include = [&](double value, double error) {
    const double margin = kErrorsInRange * error * (1 + problem.design.reach);
    const double size = std::max(std::abs(value), problem.negligible);
    estimate.low = std::min(estimate.low, value - size * margin / (1 + margin));
    estimate.high = std::max(estimate.high, value + size * margin);
  };
  include(chosen.value, chosen.error);
  for (const Candidate &candidate : within(kMaxLagOfRival))
    if (problem.isSigned || candidate.value > 0) {
      include(candidate.value, candidate.error / 2);
      if (std::abs(candidate.value - chosen.value) >
          std::abs(rival->value - chosen.value))
        rival = &candidate;
    }
  if (rival != &chosen)
    fit.rival = rival->curve();
  for (const auto end : {&Ranged::low, &Ranged::high}) {
    Point point = problem.points.back();
    for (size_t g = 0; g < problem.observed.guides.size(); ++g)
      point[kMaxParameters + g] = problem.observed.guides[g].fit->estimate.*end;
    include(fit.curve.at(point), 0);
  }
  // Adding zero turns -0 into 0.
  for (double *value : {&estimate.value, &estimate.low, &estimate.high})
    *value =
        bounded(problem, problem.isWhole ? std::round(*value) : *value) + 0.;
  return fit;
}

} // namespace

Fitter::Fitter(std::vector<Point> runs, const Point &target)
    : points(std::move(runs)), goal(target) {}

std::shared_ptr<const Design>
Fitter::designOf(const std::vector<size_t> &measured) const {
  const std::scoped_lock lock(mutex);
  if (const auto known = designs.find(measured); known != designs.end())
    return known->second;
  if (designs.size() == kMaxDesigns)
    designs.clear();
  std::vector<Point> runs;
  for (const size_t run : measured)
    runs.push_back(points[run]);
  return designs[measured] = std::make_shared<Design>(std::move(runs), goal);
}

Fit Fitter::fit(const Observed &observed) const {
  std::vector<size_t> measured;
  for (size_t run = 0; run < points.size(); ++run)
    if (std::isfinite(observed.values[run]))
      measured.push_back(run);
  const double first = measured.empty() ? 0 : observed.values[measured.front()];
  if (std::ranges::all_of(
          measured, [&](size_t run) { return observed.values[run] == first; }))
    return {{first, first, first}, {{{first, {}}}}};
  const std::shared_ptr<const Design> design = designOf(measured);
  return fitOf(Problem(*design, observed, measured));
}

} // namespace gpufeat::scaling
