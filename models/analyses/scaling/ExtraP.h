// Extra-P's text and JSON Lines formats.
#pragma once

#include "models/analyses/scaling/Measurements.h"

namespace gpufeat::scaling {

/// By a file's first lines.
bool looksLikeExtraP(std::string_view start);

/// Either format: one run for each point and repetition.
std::vector<Run> parseExtraP(std::string_view text);

/// One line for each call path, metric and run.
std::string writeJsonLines(const Measurements &measurements);

} // namespace gpufeat::scaling
