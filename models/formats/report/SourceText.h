// A report holds no source text, but digests that tell whether the files are
// still those that were compiled.
#pragma once

#include "models/formats/report/Report.h"

namespace gpufeat {

/// Empty for what cannot be read, and for a pipe, which might never end.
std::string readSourceText(const std::filesystem::path &path);

/// Fills `sourceFiles`. To be called in the folder that the compiler ran in.
void digestSources(Report &report);

/// The lines of the file that a location in `report` names. None where it is
/// gone, has changed, or has no digest.
std::vector<std::string> readSourceLines(const Report &report,
                                         std::string_view file);

} // namespace gpufeat
