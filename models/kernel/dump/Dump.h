// What each stage of a prediction hands to the next, as text for a maintainer.
// `gpufeat dump` prints these; the layout is no format, and may change.
#pragma once

#include "models/kernel/features/Extraction.h"
#include "models/kernel/predict/Predictor.h"

#include <string>

namespace gpufeat {

/// By basic block, as the plan numbers them. A star marks the slice.
std::string dumpProgram(const Program &program, const Plan &plan);

/// The outline of the real code, then what each basic block is taken to cost.
std::string dumpMachineCode(const Program &program, const Plan &plan);

/// The thread blocks and iterations that were run, which needs
/// `Effort::notesSamples`; then the totals by basic block and by access.
std::string dumpSamples(const Plan &plan, const Execution &execution);

std::string dumpFeatures(const Features &features);

/// `limits` are the ones that the prediction corrected.
std::string dumpBounds(const Limits &limits, const Prediction &prediction);

} // namespace gpufeat
