// Offload decisions as text, as tables for programs, and as a page with plots.
#pragma once

#include "models/offload/Decision.h"
#include "utils/views/Sheet.h"

namespace gpufeat::offload {

std::string renderDecisions(const std::vector<Decision> &decisions,
                            const System &system, Format format);
std::string decisionsPage(const std::vector<Decision> &decisions,
                          const System &system);

} // namespace gpufeat::offload
