// The words for an offload decision, shared by the remark and the command.
#pragma once

#include "models/analyses/offload/Complexity.h"
#include "models/analyses/offload/Crossover.h"

namespace gpufeat::offload {

/// "85.0 GB"
std::string describeBytes(double bytes);
/// "24n² bytes", or as above for a constant.
std::string describeBytes(const Polynomial &bytes);

/// "2n³ flops, 24n² bytes"
std::string describeComplexity(const Complexity &complexity);

/// "the GPU pays from n = 57 (49 to 66)"
std::string describeCrossover(const Crossover &crossover, const Ray &ray);

/// "the GPU is faster: 1.20 ms against 88.0 ms on the host"
std::string describeChoice(const Estimate &estimate);

/// "launches take 81% of the GPU's time"
std::string describeReason(const Estimate &estimate);

} // namespace gpufeat::offload
