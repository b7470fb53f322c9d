// From one run of a function to what a report keeps of it.
#pragma once

#include "plugin/openacc/Residence.h"

namespace gpufeat::openacc {

/// Runs `function` with unknown parameters. Empty where it has nothing to
/// offload.
std::optional<offload::Function> summarise(const MarkedUnit &unit,
                                           const Regions &regions,
                                           const clang::FunctionDecl &function,
                                           const HeldItems &held);

/// The site of a region's kernel, without its paths.
LaunchSite blankSite(const Kernel &kernel);

} // namespace gpufeat::openacc
