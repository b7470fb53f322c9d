// Tells the user's own files from those of the toolkit and the compiler.
#pragma once

#include <filesystem>

namespace gpufeat {

/// A line in such a file is better shown as the user's line that calls it.
bool isLibraryFile(const std::filesystem::path &path);

} // namespace gpufeat
