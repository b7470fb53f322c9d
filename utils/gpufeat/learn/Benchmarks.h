// The OpenACC benchmarks: building them for a side, and running them.
#pragma once

#include "models/formats/hardware/System.h"

namespace gpufeat::offload {

/// The C files in `folder`, by name. Throws where there are none.
std::vector<std::filesystem::path>
benchmarkSources(const std::filesystem::path &folder);

/// Sets the host's name, caches and vector width to this machine's.
void describeHost(System &system, const std::string &command);

/// Empty where `command` builds a program that runs a region on a GPU.
std::string whyNoOffloading(const std::string &command,
                            const std::filesystem::path &scratch);

/// `deviceCommand` may be empty. Throws where the two sides' results differ.
std::vector<Timing>
runBenchmarks(const std::vector<std::filesystem::path> &sources,
              const std::string &hostCommand, const std::string &deviceCommand,
              const std::filesystem::path &scratch);

} // namespace gpufeat::offload
