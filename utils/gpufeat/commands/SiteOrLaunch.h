// For commands in which a kernel without a geometry stands for its launch
// sites.
#pragma once

#include "utils/gpufeat/options/SharedOptions.h"

namespace gpufeat {

/// The reports, the launch and the question.
void addSiteOrLaunchOptions(CLI::App &command, AskingOptions &options);

/// Reports bad rows, and options that had no effect.
Answers askSitesOrLaunch(Query &query, const LaunchOptions &options);

} // namespace gpufeat
