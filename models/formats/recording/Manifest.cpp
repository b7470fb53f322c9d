// Names the files of a recording's folder, and keeps two runs out of one.
#include "models/formats/recording/Manifest.h"

#include "models/base/Json.h"
#include "models/base/ParseFile.h"
#include "models/formats/recording/ProcessFile.h"

#include <nlohmann/json.hpp>

#include <algorithm>
#include <fstream>

namespace gpufeat {
namespace {

namespace fs = std::filesystem;
using Json = nlohmann::ordered_json;

constexpr std::string_view kFormatName = "gpufeat-recording";
/// Predicted times have a version of their own, so that a reader that would
/// take them for measurements refuses them.
constexpr int kMeasuredVersion = 1, kPredictedVersion = 2;
constexpr std::string_view kManifestEnding = ".recording.json";
constexpr std::uint64_t kMaxManifestBytes = 16 << 20;

std::vector<fs::path> filesLike(const fs::path &prefix,
                                std::string_view ending) {
  std::vector<fs::path> files;
  std::error_code absent;
  for (const auto &entry : fs::directory_iterator(prefix.parent_path(), absent))
    if (const std::string name = entry.path().filename();
        name.starts_with(prefix.filename().string()) && name.ends_with(ending))
      files.push_back(entry.path());
  std::ranges::sort(files);
  return files;
}

Manifest readManifestFile(const fs::path &path) try {
  const auto json = parseFile(path, kMaxManifestBytes, parseJson);
  const Json &version = json.at("version");
  if (json.at("format") != kFormatName ||
      (version != kMeasuredVersion && version != kPredictedVersion))
    throw Error("{}: not a recording of version {} or {}", path.string(),
                kMeasuredVersion, kPredictedVersion);
  Manifest manifest{json.at("command"), json.at("parameters")};
  if (version == kPredictedVersion) {
    const Json &run = json.at("predicted");
    manifest.emulation = {run.at("device"), run.at("model"),
                          run.at("budget_seconds"), run.at("timing_only")};
    if (std::string &device = manifest.emulation->device;
        device == Manifest::kDeviceFile)
      device = path.parent_path() / device;
  }
  return manifest;
} catch (const Json::exception &error) {
  throw Error("{}: damaged: {:.200}", path.string(), causeOf(error));
}

} // namespace

std::string beginRecording(const fs::path &folder, int rank,
                           const Manifest &manifest) {
  fs::create_directories(folder);
  const std::string stem =
      fs::absolute(folder) / (rank < 0 ? "run" : fmt::format("rank{}", rank));
  const auto holds = [&](const std::string &prefix) {
    return !processFiles(prefix).empty();
  };
  if (rank < 0 ? holds(folder / "")
               : holds(stem + '.') || holds(folder / "run."))
    throw Error(
        "{} already holds a recording; remove it or choose another name",
        folder.string());
  // What is left of an attempt that recorded nothing gives way.
  for (const fs::path &stale :
       filesLike(folder / (rank < 0 ? "" : "run."), kManifestEnding)) {
    std::error_code removedByAnotherRank;
    fs::remove(stale, removedByAnotherRank);
  }

  const auto &run = manifest.emulation;
  Json json = {{"format", kFormatName},
               {"version", run ? kPredictedVersion : kMeasuredVersion},
               {"command", manifest.command},
               {"parameters", manifest.parameters}};
  if (run)
    json["predicted"] = {{"device", run->device},
                         {"model", run->model},
                         {"budget_seconds", run->budgetSeconds},
                         {"timing_only", run->timingOnly}};
  std::ofstream out(stem + std::string(kManifestEnding));
  out << json.dump(2, ' ', false, Json::error_handler_t::replace) << '\n';
  out.close();
  if (!out)
    throw std::system_error(errno, std::generic_category());
  return stem + '.';
}

bool isManifest(const fs::path &file) {
  return file.string().ends_with(kManifestEnding);
}

Manifest readManifest(const fs::path &folder) {
  const std::vector<fs::path> files = filesLike(folder / "", kManifestEnding);
  if (files.empty())
    throw Error("{}: {}", folder.string(),
                fs::exists(folder) ? "not a folder written by gpufeat record"
                                   : "no such recording");
  Manifest first = readManifestFile(files.front());
  for (const fs::path &file : files)
    if (const Manifest other = readManifestFile(file);
        other.parameters != first.parameters ||
        other.emulation.has_value() != first.emulation.has_value())
      throw Error(
          "{} and {} have different parameters, so they are not one run",
          files.front().string(), file.string());
  return first;
}

bool isEmulatedRun(const fs::path &path) {
  if (path.empty())
    return false;
  const std::vector<fs::path> files = filesLike(path / "", kManifestEnding);
  return !files.empty() && readManifestFile(files.front()).emulation;
}

std::vector<fs::path> processFiles(const std::string &prefix) {
  return filesLike(prefix, process_file::kExtension);
}

} // namespace gpufeat
