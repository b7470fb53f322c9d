#include "models/kernel/methods/Formulas.h"

#include "models/kernel/bounds/Ceilings.h"

#include <algorithm>

namespace gpufeat {
namespace {

/// The paper's latencies, whatever the GPU.
constexpr double kSharedCycles = 5, kL1Cycles = 5, kL2Cycles = 250,
                 kGlobalCycles = 500;

/// Instructions and accesses are those of the mean thread.
struct BspCounts {
  double threads, computation, global, l1Hits, l2Hits, shared, cores;

  BspCounts(const Features &features, const Device &device)
      : threads(features.blocks * features.threadsPerBlock),
        cores(device.multiprocessors * device.fp32Lanes) {
    const double perThread = features.threadInstructions /
                             std::max(features.warpInstructions, 1.0) /
                             std::max(threads, 1.0);
    const double loads = perThread * features.globalLoadRequests;
    global = loads + perThread * (features.globalStoreRequests +
                                  features.atomicRequests);
    l1Hits = loads * features.l1HitShare;
    l2Hits = (loads - l1Hits) * features.l2HitShare;
    shared = perThread * features.sharedRequests;
    computation =
        std::max(perThread * features.warpInstructions - global - shared, 0.0);
  }
};

/// Calls `use(name, value)` for each input.
template <class Use>
void forEachInput(const Features &features, const Device &device, Use use) {
  const BspCounts counts(features, device);
  use("threads", counts.threads);
  use("computation_per_thread", counts.computation);
  use("global_accesses_per_thread", counts.global);
  use("l1_hits_per_thread", counts.l1Hits);
  use("l2_hits_per_thread", counts.l2Hits);
  use("shared_accesses_per_thread", counts.shared);
  use("gpu_cores", counts.cores);
  use("gpu_clock_mhz", device.clockMhz);
  for (const FeatureInfo &info : featureTable())
    if (info.field)
      use(info.name, features.*info.field);
  use("gpu_multiprocessors", device.multiprocessors);
  use("gpu_l2_bytes", device.l2Bytes);
  use("gpu_dram_gb_per_second", device.dramGbPerSecond);
}

} // namespace

const std::vector<std::string> &launchInputNames() {
  static const std::vector<std::string> names = [] {
    std::vector<std::string> all;
    forEachInput(
        {}, {}, [&](std::string_view name, double) { all.emplace_back(name); });
    return all;
  }();
  return names;
}

std::vector<float> launchInputs(const Features &features,
                                const Device &device) {
  std::vector<float> inputs;
  forEachInput(features, device, [&](std::string_view, double value) {
    inputs.push_back(static_cast<float>(std::min(value, 1e30)));
  });
  return inputs;
}

double bspUs(const Features &features, const Device &device) {
  const BspCounts each(features, device);
  const double globalCycles =
      (each.global - each.l1Hits - each.l2Hits) * kGlobalCycles +
      each.l1Hits * kL1Cycles + each.l2Hits * kL2Cycles;
  const double cycles =
      each.computation + globalCycles + each.shared * kSharedCycles;
  return each.threads * std::max(cycles, 1.0) / (device.clockMhz * each.cores);
}

double Lambdas::of(Identity identity) const {
  auto found = byKernelAndGpu.find(identity);
  if (found == byKernelAndGpu.end())
    found = std::ranges::find(byKernelAndGpu, identity.code,
                              [](const auto &each) { return each.first.code; });
  return found == byKernelAndGpu.end() ? typical : found->second;
}

double rooflineUs(const Features &features, const Device &device) {
  const Ceilings ceilings = ceilingsOf(device);
  const std::array flops{features.fp32Flops, features.fp64Flops,
                         features.halfFlops, features.tensorFlops};
  double us = std::max(device.emptyKernelUs,
                       ceilings.levels.back().usFor(features.dramReadBytes +
                                                    features.dramWriteBytes));
  for (std::size_t pipe = 0; pipe < flops.size(); ++pipe)
    us = std::max(us, ceilings.pipes[pipe].usFor(flops[pipe]));
  return us;
}

} // namespace gpufeat
