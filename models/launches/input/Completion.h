// The last step of making a report, whichever compiler its kernels come from.
#pragma once

#include "models/launches/input/UserHint.h"

namespace gpufeat {

/// Adds what is read from the source files: their digests, and the hints beside
/// the source. Of `hints`, it keeps those that apply.
void completeReport(Report &report, const std::vector<UserHint> &hints,
                    std::vector<std::string> &warnings);

} // namespace gpufeat
