// What the GPU did and when, from CUPTI's activity records.
#pragma once

#include "runtime/log/Log.h"

#include <cupti_result.h>

namespace gpufeat::recorder {

/// From now on kernels, copies and GPUs go to `log`, which must stay alive.
CUptiResult traceActivities(Log &log);

/// Logs what CUPTI has dropped since it last gave a buffer back.
void countLastDrops();

} // namespace gpufeat::recorder
