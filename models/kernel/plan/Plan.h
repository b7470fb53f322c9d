// Everything about a kernel that no launch changes, worked out once.
#pragma once

#include "models/kernel/plan/Carried.h"
#include "models/kernel/plan/Costs.h"
#include "models/kernel/plan/Guards.h"
#include "models/kernel/plan/Retries.h"
#include "models/kernel/plan/Steps.h"

#include <cassert>

namespace gpufeat {

struct Plan {
  Dataflow data;
  std::vector<LoopShape> loops;
  Dependence dependence;
  std::vector<Guards> guards; ///< Of each loop, then of the grid.
  std::vector<Retry> retries;
  Steps steps;
  Costs costs;

  explicit Plan(const Program &program)
      : data(program), loops(findLoopShapes(data)),
        dependence(program, data, loops),
        guards(findGuards(data, loops, dependence)),
        retries(findRetries(data, loops)), steps(data, dependence.inSlice),
        costs(findCosts(data, loops, program)) {
    findCarriedValues(data, dependence, loops);
    assert(loops.size() == data.flow.loops.size() &&
           costs.blocks.size() == data.flow.blocks.size() &&
           dependence.inSlice.size() >= data.code.size() &&
           "the parts number things alike");
  }
};

} // namespace gpufeat
