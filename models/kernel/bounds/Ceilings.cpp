#include "models/kernel/bounds/Ceilings.h"

namespace gpufeat {

Ceilings ceilingsOf(const Device &device) {
  const auto source = [&](std::string_view figure) {
    const auto found = device.sources.find(figure);
    return found == device.sources.end() ? std::string_view() : found->second;
  };
  const double cycles = device.multiprocessors * device.clockMhz * 1e6;
  // An FMA is two operations and a half2 FMA four. Integer multiplications have
  // a pipe of their own beside the other integer operations.
  return {
      {{{kRoofLevels[0], cycles * device.l1Bytes, source("l1_bytes")},
        {kRoofLevels[1], 1e9 * device.l2ReadGbPerSecond,
         source("l2_read_gb_per_second")},
        {kRoofLevels[2], 1e9 * device.dramGbPerSecond,
         source("dram_gb_per_second")}}},
      {{{kRoofPipes[0], 2 * cycles * device.fp32Lanes, source("fp32_lanes")},
        {kRoofPipes[1], 2 * cycles * device.fp64Lanes, source("fp64_lanes")},
        {kRoofPipes[2], 4 * cycles * device.halfLanes, source("half_lanes")},
        {kRoofPipes[3], cycles * device.tensorFlops, source("tensor_flops")},
        {kRoofPipes[4], 2 * cycles * device.integerLanes,
         source("integer_lanes")}}}};
}

} // namespace gpufeat
