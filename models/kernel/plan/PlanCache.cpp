#include "models/kernel/plan/PlanCache.h"

#include "models/base/Error.h"
#include "models/kernel/plan/Plan.h"

namespace gpufeat {

const Plan &PlanCache::of(const Kernel &kernel) {
  if (!kernel.program)
    throw Error("{} could not be analysed: {}", kernel.name, kernel.failure);
  std::unique_lock lock(finding);
  Entry &entry = entries[&kernel];
  lock.unlock();
  // Other kernels' plans are made meanwhile.
  lock = std::unique_lock(entry.making);
  if (!entry.plan)
    entry.plan = std::make_shared<Plan>(*kernel.program);
  return *entry.plan;
}

} // namespace gpufeat
