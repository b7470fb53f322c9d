// The file in which `gpufeat record` says what it ran: one for a run, or one
// for each rank where every rank runs the command.
#pragma once

#include <filesystem>
#include <map>
#include <string>
#include <vector>

namespace gpufeat {

struct Manifest {
  std::vector<std::string> command;
  std::map<std::string, std::string> parameters; ///< From `--param`.
};

/// Claims `folder` for this rank (-1 for none) and returns the prefix of its
/// processes' files. Throws where it holds an earlier recording of that rank,
/// and throws `std::system_error` where it cannot be written.
std::string beginRecording(const std::filesystem::path &folder, int rank,
                           const Manifest &manifest);

bool isManifest(const std::filesystem::path &file);

/// The first of the folder's manifests. Throws where there is none, or where
/// they disagree about the parameters.
Manifest readManifest(const std::filesystem::path &folder);

/// The processes' files whose path begins with `prefix`, sorted.
std::vector<std::filesystem::path> processFiles(const std::string &prefix);

} // namespace gpufeat
