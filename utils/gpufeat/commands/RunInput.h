// The RUN... of extrapolate and export, and the outputs that they share.
#pragma once

#include "models/analyses/scaling/Inputs.h"
#include "utils/gpufeat/commands/Commands.h"
#include "utils/gpufeat/views/Trace.h"

namespace gpufeat {

/// Reports each run that cannot be read as a failure. Throws where none can.
scaling::Inputs readRuns(const std::vector<std::string> &paths,
                         scaling::InputOptions options);

bool isJsonLines(const OutputOptions &output);
/// The measurements in Extra-P's JSON Lines.
std::string jsonLinesOf(const std::vector<std::string> &paths,
                        const scaling::InputOptions &options);

} // namespace gpufeat
