// Why a launch takes its time: the share of each source line. The limits, the
// occupancy and the assumptions are in the prediction itself.
#pragma once

#include "models/launches/answer/Answer.h"

namespace gpufeat {

class Inspection;

struct LineCost {
  SourceLocation location;
  double share = 0;       ///< Of the predicted time.
  std::string_view cause; ///< What most of that goes on: "DRAM traffic".
};

struct Explanation {
  std::vector<LineCost> lines; ///< Every line that costs, the costliest first.
  /// What is left, for starting the kernel and its blocks.
  double launchShare = 0;
};

/// Empty for an answer without a time. Safe to call from several threads.
Explanation explain(const Answer &answer);
Explanation explain(const Inspection &launch);

} // namespace gpufeat
