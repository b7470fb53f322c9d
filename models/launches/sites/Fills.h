// From the way the host filled a buffer to a hint about its contents.
#pragma once

#include "models/formats/launch/Hints.h"
#include "models/formats/report/LaunchSite.h"
#include "models/launches/sites/ExpressionEvaluator.h"

namespace gpufeat {

/// Empty where the fill is partial, unknown or of no pattern that a hint has.
std::optional<BufferHint> describeFill(const HostFill &fill,
                                       ExpressionEvaluator &evaluator);

} // namespace gpufeat
