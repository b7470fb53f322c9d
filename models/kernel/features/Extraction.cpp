#include "models/kernel/features/Extractor.h"

#include <cassert>
#include <cmath>

namespace gpufeat {

Extractor::Extractor(const Kernel &kernel, const Plan &plan,
                     const Launch &launch, const Device &device,
                     const Evidence &evidence, const Costs &costs)
    : kernel(kernel), launch(launch), device(device), plan(plan), costs(costs),
      occupancy(evidence.occupancy), execution(evidence.execution),
      traffic(evidence.traffic) {}

Features Extractor::run() {
  addGeometry();
  addInstructions();
  for (std::size_t access = 0; access < execution.accesses.size(); ++access)
    addAccess(access);
  addTraffic();
  addLatency();
  return f;
}

void Extractor::addGeometry() {
  assert(occupancy.blocksPerSm > 0 && "the launch fits the GPU");
  f.blocks = static_cast<double>(launch.grid.volume());
  f.threadsPerBlock = static_cast<double>(launch.block.volume());
  f.warpsPerBlock = occupancy.warpsPerBlock;
  f.registers = occupancy.registers;
  f.sharedBytes = static_cast<double>(occupancy.staticSharedBytes +
                                      launch.dynamicSharedBytes);
  f.stackBytes = occupancy.stackBytes;
  f.blocksPerSm = occupancy.blocksPerSm;
  f.occupancyLimiter = occupancy.limiter;
  f.waves = f.blocks / (f.blocksPerSm * device.multiprocessors);
  f.residentBlocks =
      std::min(f.blocksPerSm, std::ceil(f.blocks / device.multiprocessors));
  f.residentWarps = f.residentBlocks * f.warpsPerBlock;
  const double percentEach =
      100.0 * f.warpsPerBlock * kWarpSize / device.maxThreadsPerSm;
  f.occupancy = percentEach * f.blocksPerSm;
  f.achievedOccupancy =
      percentEach * std::max(1.0, f.blocksPerSm * f.waves / std::ceil(f.waves));
  f.blockImbalance = execution.imbalance;
}

Features extractFeatures(const Kernel &kernel, const Plan &plan,
                         const Launch &launch, const Device &device,
                         const Evidence &evidence, const Costs &costs) {
  return Extractor(kernel, plan, launch, device, evidence, costs).run();
}

} // namespace gpufeat
