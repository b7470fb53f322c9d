// All that one call asks of a system, and the times that follow from it. A fit
// changes only the second step.
#pragma once

#include "models/analyses/offload/Host.h"
#include "models/kernel/bounds/CopyTime.h"
#include "models/launches/answer/Answer.h"

namespace gpufeat::offload {

struct RegionDemand {
  const Kernel *kernel = nullptr;
  bool async = false;
  double visits = 0, launches = 0, scalars = 0, pages = 0, gangs = 0,
         reducers = 0;
  double kernelUs = 0; ///< In all, by the evaluator of CUDA kernels.
  double threads = 0;  ///< Of one gang.
};

struct Demand {
  std::vector<LoopDemand> loops;
  std::vector<RegionDemand> regions;
  CopyVolume copies;
  double allocations = 0, pages = 0, peakBytes = 0;
  bool dataDependent = false;
  std::vector<Assumption> assumptions;
};

/// A function, and what its kernels are predicted with.
struct Offloadable {
  const Report *report = nullptr;
  const Function *function = nullptr;
  const Answerer *answerer = nullptr; ///< For the system's GPU.
};

/// `settings` hold every size. Throws where the data would not fit the GPU.
Demand demandOf(const Offloadable &subject, const System &system,
                Settings settings);

struct Times {
  double hostUs = 0;
  double hostMemoryUs = 0;
  /// The parts of the time with offloading. The last is code outside regions.
  double transferUs = 0, allocationUs = 0, launchUs = 0, reductionUs = 0;
  double kernelUs = 0, remainingUs = 0;

  double deviceUs() const {
    return transferUs + allocationUs + launchUs + reductionUs + kernelUs +
           remainingUs;
  }
};

Times timesOf(const Demand &demand, const System &system);

} // namespace gpufeat::offload
