// A launch as the simpler methods see it: the inputs of the learners, the BSP
// model of Amaris et al. (JPDC 2023), and the roofline.
#pragma once

#include "models/kernel/predict/RecordedKernel.h"

#include <map>

namespace gpufeat {

/// The first so many inputs are the BSP model's. The features follow, and then
/// some figures of the GPU.
constexpr std::size_t kBspInputs = 8;

const std::vector<std::string> &launchInputNames();
std::vector<float> launchInputs(const Features &features, const Device &device);

/// The BSP model's time with λ = 1.
double bspUs(const Features &features, const Device &device);

/// The factors by which kernels outrun `bspUs`.
struct Lambdas {
  std::map<Identity, double> byKernelAndGpu;
  double typical = 1;

  /// Its own; else that of the same code on another GPU; else the typical one.
  double of(Identity identity) const;
};

/// The longer of the arithmetic at peak rate and the DRAM traffic, and no less
/// than an empty kernel.
double rooflineUs(const Features &features, const Device &device);

} // namespace gpufeat
