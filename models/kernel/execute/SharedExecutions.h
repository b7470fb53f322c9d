// An execution does not depend on the GPU, so asking about a launch on many
// GPUs needs only one.
#pragma once

#include "models/kernel/execute/Execution.h"

#include <deque>

namespace gpufeat {

/// While one lives, its thread executes equal launches once. They do not nest.
class SharedExecutions {
public:
  SharedExecutions() { current = this; }
  ~SharedExecutions() { current = nullptr; }
  SharedExecutions(const SharedExecutions &) = delete;
  SharedExecutions &operator=(const SharedExecutions &) = delete;

  /// As `execute`, whether or not one lives.
  static Execution obtain(const Kernel &kernel, const Plan &plan,
                          const Launch &launch, const Effort &effort);

private:
  struct Known {
    const Kernel *kernel = nullptr;
    Launch launch;
    Effort effort;
    Execution execution;
  };

  static thread_local SharedExecutions *current;
  std::deque<Known> known;
};

} // namespace gpufeat
