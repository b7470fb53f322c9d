// A variable's initialiser counts only if nothing can have overwritten it.
#pragma once

#include "models/formats/report/Report.h"

namespace gpufeat {

/// Their contents are then data, like a buffer's.
void forgetStaleInitialisers(std::vector<Report> &reports);

} // namespace gpufeat
