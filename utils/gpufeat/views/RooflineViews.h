// Launches on the roofline, and the ceilings above them, as sheets.
#pragma once

#include "models/analyses/roofline/Roofline.h"
#include "utils/gpufeat/views/AnswerViews.h"

namespace gpufeat {

Sheet rooflineSheet(const Answers &answers, Format format);

/// For a person.
Sheet ceilingsSheet(const Device &device);

/// Three digits and a prefix: "3.20 TB/s" for the unit "B/s".
std::string describeAmount(double amount, std::string_view unit);

/// "memory (dram)", or "latency".
std::string describeBound(const Prediction &prediction);

/// "85% dram": how near that time comes to the nearest roof.
std::string describeRoof(const RooflinePoint &point, double us);

/// "+4.2%"
std::string describeError(double predictedUs, double measuredUs);

/// "42%", or "<1%".
std::string describeShare(double share);

} // namespace gpufeat
