// Some code that nvcc accepts can reach Clang only as an edited copy. Clang's
// own errors say where to edit.
#pragma once

#include <filesystem>
#include <map>
#include <string>
#include <vector>

namespace gpufeat {

/// The edited text of files, by absolute path. Lines keep their numbers.
using FixedSources = std::map<std::string, std::string>;

/// Fixes each error of a known kind in Clang's `output`, whose paths start at
/// `directory`. Returns whether there was one.
bool fixSources(FixedSources &files, std::string_view output,
                const std::filesystem::path &directory);

/// Clang reads headers before the source that nvcc does not, and a macro such
/// as N breaks them. If `output` shows that, this hides the macros that `flags`
/// define from those headers. Returns whether it did.
bool hideMacros(FixedSources &files, std::string_view output,
                const std::vector<std::string> &flags);

} // namespace gpufeat
