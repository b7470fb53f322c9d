// A loop whose counter nothing depends on is one visit. The others share the
// allowed visits, and each is cut into equal strata where it has more trips.
#include "models/launches/sites/Executions.h"

#include <algorithm>
#include <cmath>
#include <numbers>

namespace gpufeat {
namespace {

class Walker {
public:
  Walker(const HostPath &path, ExpressionEvaluator &evaluator,
         ExecutionWalk &walk, const std::function<void(double)> &visit)
      : path(path), evaluator(evaluator), walk(walk), visit(visit),
        traced(path.loops.size() + path.branches.size()) {
    std::vector<Term> terms(walk.observed.begin(), walk.observed.end());
    for (const HostLoop &loop : path.loops)
      terms.push_back(loop.trips);
    for (const HostBranch &branch : path.branches)
      terms.push_back(branch.condition);
    for (const HostLoop &loop : path.loops)
      matters.push_back(std::ranges::any_of(terms, [&](Term term) {
        return evaluator.dependsOn(term, loop.counter);
      }));
  }

  void enter(std::size_t level, double executions, double allowedVisits) {
    if (level == path.loops.size()) {
      if (walk.forced || branchesAllow())
        visit(executions);
      return;
    }
    const HostLoop &loop = path.loops[level];
    const MaybeBits known = evaluator.evaluate(loop.trips);
    if (!known) {
      if (!walk.unknownLoops.contains(loop.counter))
        evaluator.trace({&loop.trips, 1}, walk.unknownLoops[loop.counter]);
      evaluator.assign(loop.counter, std::nullopt);
      return enter(level + 1, executions, allowedVisits);
    }
    traceOnce(level, loop.trips);
    const Bits trips = std::max<Bits>(*known, walk.forced ? 1 : 0);
    if (trips == 0)
      return;
    if (!matters[level]) {
      evaluator.assign(loop.counter, 0);
      return enter(level + 1, executions * static_cast<double>(trips),
                   allowedVisits);
    }
    const auto sharers = static_cast<double>(
        std::count(matters.begin() + static_cast<std::ptrdiff_t>(level),
                   matters.end(), true));
    // Short loops are never sampled while visits remain: their iterations tend
    // to be unrelated cases, not points of a curve.
    const double share =
        std::max({std::pow(allowedVisits, 1 / sharers),
                  std::min(allowedVisits, kShortLoopTrips), 1.});
    const Bits strata = std::min(trips, static_cast<Bits>(share));
    walk.sampled |= strata < trips;
    for (Bits stratum = 0; stratum < strata && !evaluator.exhausted();
         ++stratum) {
      const Bits begin = boundary(stratum, strata, trips);
      const Bits width = boundary(stratum + 1, strata, trips) - begin;
      evaluator.assign(loop.counter, begin + positionIn(width));
      enter(level + 1, executions * static_cast<double>(width),
            allowedVisits / static_cast<double>(strata));
    }
  }

private:
  static constexpr double kShortLoopTrips = 32;

  /// The first iteration is a stratum of its own, since it is often special.
  static Bits boundary(Bits stratum, Bits strata, Bits trips) {
    if (stratum == 0 || stratum == strata)
      return stratum == 0 ? 0 : trips;
    const Bits rest = trips - 1, parts = strata - 1, part = stratum - 1;
    return 1 + rest / parts * part + rest % parts * part / parts;
  }

  /// Golden-ratio steps cannot fall in with a period such as `i % 10`.
  Bits positionIn(Bits width) {
    phase = std::fmod(phase + std::numbers::phi, 1);
    return static_cast<Bits>(phase * static_cast<double>(width));
  }

  void traceOnce(std::size_t slot, Term term) {
    if (!traced[slot])
      evaluator.trace({&term, 1}, walk.control);
    traced[slot] = true;
  }

  bool branchesAllow() {
    for (std::size_t i = 0; i < path.branches.size(); ++i) {
      const HostBranch &branch = path.branches[i];
      const MaybeBits taken = evaluator.evaluate(branch.condition);
      if (taken)
        traceOnce(path.loops.size() + i, branch.condition);
      else if (!walk.unknownBranches.contains(&branch))
        evaluator.trace({&branch.condition, 1}, walk.unknownBranches[&branch]);
      if (taken == 0)
        return false;
    }
    return true;
  }

  const HostPath &path;
  ExpressionEvaluator &evaluator;
  ExecutionWalk &walk;
  const std::function<void(double)> &visit;
  std::vector<bool> matters, traced;
  double phase = 0;
};

} // namespace

void walkExecutions(const HostPath &path, ExpressionEvaluator &evaluator,
                    ExecutionWalk &walk,
                    const std::function<void(double)> &visit) {
  Walker(path, evaluator, walk, visit)
      .enter(0, 1, static_cast<double>(walk.maxVisits));
}

} // namespace gpufeat
