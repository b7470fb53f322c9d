// Joins kernels with the device functions that other files' reports define.
#pragma once

#include "models/formats/report/Report.h"

namespace gpufeat {

/// Of several definitions, a kernel gets the one for its architecture whose
/// file is nearest to its own. A kernel that would outgrow the limit of a
/// program stays as it is.
void linkDeviceFunctions(std::vector<Report> &reports);

} // namespace gpufeat
