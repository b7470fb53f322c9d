// The microbenchmarks that calibrate a GPU: building and running them.
#pragma once

#include "models/formats/recording/Recording.h"

namespace gpufeat {

/// The architecture of the first GPU that CUDA shows: 90 for sm_90.
std::optional<unsigned> findGpu();
/// The same. Throws where there is none.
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

} // namespace gpufeat
