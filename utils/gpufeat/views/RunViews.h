// The result of a `gpufeat run`, on one screen.
#pragma once

#include "models/analyses/advice/Advice.h"
#include "models/formats/recording/Recording.h"
#include "utils/gpufeat/views/SheetPrinter.h"

namespace gpufeat {

/// Of the run in the folder `path`, whose recording has been read. CSV has a
/// row for each kernel; JSON has those, and the rest beside them.
std::string renderRun(const std::string &path, Recording recording,
                      const Silence &silence, Format format);

} // namespace gpufeat
