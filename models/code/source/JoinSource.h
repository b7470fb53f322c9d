// Joins kernels with what their source says about them.
#pragma once

#include "models/formats/report/Report.h"

namespace gpufeat {

/// `source` has an outline of each kernel, the variables, and the launch and
/// copy sites. Gives those to `report`.
/// Kernels `fromPtx` come from another compiler, which mangles some names
/// differently.
void joinSource(Report &report, Report source, bool fromPtx);

} // namespace gpufeat
