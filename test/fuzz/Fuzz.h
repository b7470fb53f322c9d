// What a fuzz target defines, and what it may use. `utils/dev fuzz NAME` runs
// NAME.cpp from the seeds in Inputs/NAME; JSON inputs are mutated as JSON.
#pragma once

#include "models/formats/report/Report.h"

namespace gpufeat {

/// Reads `input` and uses the result. Throwing `Error` is a proper refusal; any
/// other exception is a finding, as is a crash or a minute of CPU time.
void fuzz(std::string_view input);

/// Makes a finding of a property that does not hold.
void require(bool holds, std::string_view property);

/// Writes a file into this process's own folder, and gives its path.
std::filesystem::path scratchFile(std::string_view name,
                                  std::string_view contents);

/// test/formats/Inputs/report.json: kernels for other inputs to refer to.
const Report &sampleReport();

/// Predicts on an H100 unless `device` is given, and requires a finite time.
struct Device;
struct Launch;
struct Model;
void predictSoundly(const Kernel &kernel, const Launch &launch,
                    const Device *device = nullptr,
                    const Model *model = nullptr);

} // namespace gpufeat
