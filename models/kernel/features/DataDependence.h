// Where a launch's work depends on what its buffers hold, and what was assumed.
#pragma once

#include "models/formats/launch/Assumption.h"
#include "models/kernel/execute/Execution.h"
#include "models/kernel/features/Features.h"

namespace gpufeat {

struct DataDependence {
  bool flagged = false;
  /// The evaluator's budget ended loops or calls early.
  bool truncated = false;
  /// A loop's length comes from another loop, of which only a sample was run.
  bool estimatesLength = false;
  std::vector<Assumption> assumptions; ///< Weightiest first.
};

/// The buffer that a loaded value, or an atomic's result, comes from.
SourceSet sourceOf(const Plan &plan, ValueId value);

/// The source's name for an `Origin::root`; empty where it has none.
std::string nameOfBuffer(const Kernel &kernel, const Plan &plan, ValueId root);

/// Also fills in the features that give its extent.
DataDependence findDataDependence(const Kernel &kernel, const Plan &plan,
                                  const Execution &execution,
                                  Features &features);

} // namespace gpufeat
