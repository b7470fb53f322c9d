// tiny-launches: a kernel runs so briefly, and so often, that starting it takes
// much of the time.
#include "models/analyses/advice/HostChecks.h"

#include "models/launches/answer/Describe.h"

#include <fmt/format.h>

namespace gpufeat {

std::optional<Advice> findTinyLaunches(const SourceLocation &location,
                                       double count, double eachUs,
                                       const Device &device) {
  // The host's time to queue a launch: `queued_launch_us` of the measurements.
  constexpr double kQueuedLaunchUs = 3.06;
  // Fewer do not repay the making of a graph, and longer ones hide the queue.
  constexpr double kFewestLaunches = 100, kLongestUs = 2 * kQueuedLaunchUs;
  if (count < kFewestLaunches || eachUs > kLongestUs)
    return std::nullopt;
  const double nowUs = std::max(eachUs, kQueuedLaunchUs);
  // A step that waits for the last still costs about an empty kernel.
  const double joinedUs =
      std::max(eachUs - device.emptyKernelUs, device.emptyKernelUs);
  return Advice{
      .id = kTinyLaunches.id,
      .location = location,
      .fault = fmt::format(
          "{:.0f} launches run for {} each, and the host takes "
          "{} to queue one",
          count, describeTime(eachUs), describeTime(kQueuedLaunchUs)),
      .remedy =
          "move the loop into the kernel, do several items in one launch, "
          "or replay them as a CUDA graph",
      .speedUp = nowUs / joinedUs,
      .savedUs = count * (nowUs - joinedUs)};
}

} // namespace gpufeat
