// The line that says, for each function, whether offloading it pays.
#pragma once

#include "models/offload/System.h"
#include "plugin/Remarks.h"

namespace gpufeat::openacc {

std::vector<Message> offloadRemarks(Report report, const Options &options,
                                    const offload::System &system);

} // namespace gpufeat::openacc
