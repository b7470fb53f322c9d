// Offload decisions as text, as tables for programs, and as a page with plots.
#pragma once

#include "models/analyses/offload/Decision.h"
#include "utils/gpufeat/views/SheetPrinter.h"

namespace gpufeat::offload {

std::string renderDecisions(const std::vector<Decision> &decisions,
                            const System &system, Format format);
std::string decisionsPage(const std::vector<Decision> &decisions,
                          const System &system);

} // namespace gpufeat::offload
