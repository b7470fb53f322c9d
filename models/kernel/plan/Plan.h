// Everything about a kernel that no launch changes, worked out once.
#pragma once

#include "models/kernel/plan/Costs.h"
#include "models/kernel/plan/Carried.h"
#include "models/kernel/plan/Steps.h"

namespace gpufeat {

struct Plan {
  Dataflow data;
  std::vector<LoopShape> loops;
  Dependence dependence;
  Steps steps;
  Costs costs;

  explicit Plan(const Program &program)
      : data(program), loops(findLoopShapes(data)),
        dependence(program, data, loops), steps(data, dependence),
        costs(findCosts(data, loops, program.machineCode)) {
    findCarriedValues(data, dependence, loops);
  }
};

/// Safe to call from several threads.
inline const Plan &planOf(const Program &program) {
  const std::scoped_lock lock(program.cache->mutex);
  if (!program.cache->plan)
    program.cache->plan = std::make_shared<Plan>(program);
  return *program.cache->plan;
}

} // namespace gpufeat
