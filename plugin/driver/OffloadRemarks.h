// The line that says, for each function, whether offloading it pays.
#pragma once

#include "models/formats/hardware/System.h"
#include "plugin/driver/Remarks.h"

namespace gpufeat::openacc {

std::vector<Message> offloadRemarks(Report report, const Options &options,
                                    const offload::System &system);

} // namespace gpufeat::openacc
