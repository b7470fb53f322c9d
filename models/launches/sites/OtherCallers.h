// Counts that another file's calls put in doubt.
#pragma once

#include "models/formats/report/Report.h"

namespace gpufeat {

/// Each file is analysed alone, so a site's count holds only the calls in its
/// own. This adds a doubt to the sites that another of these files can reach.
void noteOtherCallers(std::vector<Report> &reports);

} // namespace gpufeat
