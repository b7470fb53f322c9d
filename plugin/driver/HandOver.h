// Passes what the device jobs found to the host job, in private temporary files
// named for the driver's process and the translation unit.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace gpufeat {

/// Throws where the file cannot be written.
void handOver(const std::string &unit, std::string_view text);

/// Reads and removes what was handed over for `unit`. Also removes what other
/// drivers left when they died between their jobs.
std::vector<std::string> takeOver(const std::string &unit);

} // namespace gpufeat
