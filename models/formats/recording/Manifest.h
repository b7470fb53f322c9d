// The file in which `gpufeat record` or `gpufeat run` says what it ran: one for
// a run, or one for each rank where every rank runs the command.
#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <vector>

namespace gpufeat {

struct Manifest {
  /// The options of `gpufeat run`.
  struct Emulation {
    /// As `--device` and `--model` take them. A device's own file is kept in
    /// the folder, under `kDeviceFile`.
    std::string device, model;
    double budgetSeconds = 0;
    bool timingOnly = false;
  };
  static constexpr std::string_view kDeviceFile = "device.json";

  std::vector<std::string> command;
  std::map<std::string, std::string> parameters; ///< From `--param`.
  /// Set where the times are predicted, not measured.
  std::optional<Emulation> emulation;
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

/// Whether `path` is a folder that `gpufeat run` wrote.
bool isEmulatedRun(const std::filesystem::path &path);

/// The processes' files whose path begins with `prefix`, sorted.
std::vector<std::filesystem::path> processFiles(const std::string &prefix);

} // namespace gpufeat
