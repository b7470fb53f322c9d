// Walks the executions of one path to a launch site: all of them where they
// are few, an evenly spread sample where they are many.
#pragma once

#include "models/formats/report/LaunchSite.h"
#include "models/launches/sites/ExpressionEvaluator.h"

namespace gpufeat {

struct ExecutionWalk {
  /// Besides the trip counts and branches, what tells executions apart.
  std::span<const Term> observed;
  std::uint64_t maxVisits = 0;
  /// Takes every branch and runs every loop at least once.
  bool forced = false;

  /// Loops whose trip count is unknown. Each counts as one iteration, with an
  /// unknown counter.
  std::map<Term, Provenance> unknownLoops;
  /// Branches whose condition is unknown. They count as taken.
  std::map<const HostBranch *, Provenance> unknownBranches;
  Provenance control; ///< Of the conditions and trip counts that are known.
  bool sampled = false;
};

/// Calls `visit` in program order, with the counters assigned and the number
/// of executions that this one stands for.
void walkExecutions(const HostPath &path, ExpressionEvaluator &evaluator,
                    ExecutionWalk &walk,
                    const std::function<void(double executions)> &visit);

} // namespace gpufeat
