// What a launch runs that the model does not cover.
#pragma once

#include "models/formats/launch/Assumption.h"
#include "models/kernel/execute/Execution.h"

namespace gpufeat {

struct Omissions {
  /// Instructions, opcodes and callees, each once.
  std::vector<std::string> names;
  /// Their cost could be any, so that the time is only a lower bound.
  bool couldMatter = false;
  /// Sizes of tensor copies that had to be assumed.
  std::vector<Assumption> assumptions;
};

Omissions findOmissions(const Program &program, const Plan &plan,
                        const Execution &execution);

} // namespace gpufeat
