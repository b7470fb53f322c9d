// The analytical time of a launch: a bound for each resource, then their
// overlap.
#pragma once

#include "models/formats/hardware/Device.h"
#include "models/kernel/bounds/Constants.h"
#include "models/kernel/features/Features.h"

#include <cstdint>

namespace gpufeat {

enum class Cache : std::uint8_t { Warm, Cold };

enum class Limit : std::uint8_t {
  Issue,
  Fp32,
  Integer,
  Fp64,
  Half,
  Special,
  Tensor,
  Shared,
  L1,
  L2,
  Dram,
  Atomics,
  Dispatch,
  Latency,
  Launch,
  Count
};
constexpr unsigned kLimits = static_cast<unsigned>(Limit::Count);
constexpr std::array<std::string_view, kLimits> kLimitNames{
    "issue",   "fp32",    "integer",  "fp64",    "half",
    "special", "tensor",  "shared",   "l1",      "l2",
    "dram",    "atomics", "dispatch", "latency", "launch"};

struct Limits {
  double timeUs = 0;
  std::array<double, kLimits> boundsUs{}; ///< What each resource alone allows.
  double missShare = 0; ///< Of the footprint, what is not in L2 at the start.
  double memoryLatencyShare = 0; ///< Of the latency, what is spent on loads.
};

Limits findLimits(const Features &features, const Device &device,
                  const Constants &constants, Cache cache);

} // namespace gpufeat
