// With reports: extrapolates a kernel's launches, and asks the static model for
// their time and misses, which no curve through small runs can know.
#pragma once

#include "models/analyses/scaling/Extrapolation.h"
#include "models/launches/answer/Answer.h"

namespace gpufeat::scaling {

/// Replaces the time of each kernel that the reports have, and adds its misses.
/// Any other keeps its curve and gets a note. Returns how many were replaced.
size_t predictKernels(Extrapolation &extrapolation, const Answerer &answerer);

} // namespace gpufeat::scaling
