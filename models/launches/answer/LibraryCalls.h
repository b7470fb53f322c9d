// The GPU work that a program leaves to libraries, which no total includes.
#pragma once

#include "models/formats/hardware/Device.h"
#include "models/formats/launch/Settings.h"
#include "models/launches/input/ReportSet.h"

namespace gpufeat {

/// One for each place: "10 calls of cublasSgemm (k.cu:17), at least 164 ms".
/// The longest come first, and those that never run are left out.
std::vector<std::string> describeLibraryCalls(const ReportSet &reports,
                                              const Device &device,
                                              const Settings &settings);

/// The names that a setting could change those by.
Names settableNamesOfCalls(const ReportSet &reports);

} // namespace gpufeat
