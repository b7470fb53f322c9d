// The microbenchmarks that calibrate a GPU: building them, running them, and
// reading their times out of a recording.
#pragma once

#include "models/base/Table.h"
#include "models/formats/recording/Recording.h"

namespace gpufeat {

/// Of the first GPU that CUDA shows: 90 for sm_90. Throws where there is none.
unsigned architectureAtHand();

/// Fills `folder` with a program and a report for each source in `sources`,
/// and the script `run`, which runs them all.
void buildProbes(const std::filesystem::path &sources, unsigned architecture,
                 const std::filesystem::path &folder);

/// Records the probes that were built in `folder` into `recording`.
void measureProbes(const std::filesystem::path &folder,
                   const std::filesystem::path &recording);

/// Throws unless all launches ran on one kind of GPU.
const Recording::Gpu &measuredGpu(const Recording &recording);

/// A launch table whose `measured_us` is the median of the launches that
/// repeat the one before, and `cold_us` of those that follow an eviction.
Table probeTimes(const Recording &recording);

} // namespace gpufeat
