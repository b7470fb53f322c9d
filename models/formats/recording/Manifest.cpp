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
constexpr int kFormatVersion = 1;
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
  if (json.at("format") != kFormatName || json.at("version") != kFormatVersion)
    throw Error("{}: not a recording of version {}", path.string(),
                kFormatVersion);
  return {json.at("command"), json.at("parameters")};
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

  const Json json = {{"format", kFormatName},
                     {"version", kFormatVersion},
                     {"command", manifest.command},
                     {"parameters", manifest.parameters}};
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
    if (readManifestFile(file).parameters != first.parameters)
      throw Error(
          "{} and {} have different parameters, so they are not one run",
          files.front().string(), file.string());
  return first;
}

std::vector<fs::path> processFiles(const std::string &prefix) {
  return filesLike(prefix, process_file::kExtension);
}

} // namespace gpufeat
