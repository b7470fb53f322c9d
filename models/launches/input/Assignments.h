// Reads `NAME=VALUE` settings, with their lists and ranges.
#pragma once

#include "models/formats/launch/Settings.h"

#include <vector>

namespace gpufeat {

/// Every combination of the values, the last name changing fastest. A value is
/// a number, a list `1,2,4`, or a range `FIRST:LAST[:STEP]` or
/// `FIRST:LAST:xFACTOR`. With no assignment there is one empty combination.
std::vector<Settings>
parseSettings(const std::vector<std::string> &assignments);

} // namespace gpufeat
