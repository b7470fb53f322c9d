// Reports for PTX, and for the objects, archives, libraries and executables
// that hold it.
#pragma once

#include "models/formats/report/Report.h"

namespace gpufeat {

/// By its first bytes, or else by an ending that promises such a file.
bool isBuiltCode(const std::filesystem::path &file);

/// One report for each translation unit that has kernels. Throws where the file
/// is damaged or holds no PTX, and says what to do instead.
std::vector<Report> readBuiltCode(const std::filesystem::path &file,
                                  const std::filesystem::path &scratch,
                                  std::vector<std::string> &warnings);

} // namespace gpufeat
