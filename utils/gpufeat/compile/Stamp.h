// What a report was made from, to tell whether it must be made again.
#pragma once

#include <filesystem>
#include <mutex>
#include <optional>
#include <set>
#include <string>
#include <unordered_map>

namespace gpufeat {

struct Stamp {
  std::string owner;    ///< The database that listed the file, if one did.
  std::string identity; ///< The file, and the object where a build names one.
  std::string digest;   ///< Of the command and the state of the inputs.
  std::set<std::string> inputs;

  static std::optional<Stamp> load(const std::filesystem::path &path);
  void save(const std::filesystem::path &path) const;
};

/// Looks at each file once, however many sources include it.
class FileStates {
public:
  /// Changes with `command` and with any input's size, time or existence.
  std::string digest(const std::string &command,
                     const std::set<std::string> &inputs);

private:
  std::mutex lock;
  std::unordered_map<std::string, std::string> states;
};

/// Whether any of `files` was changed after `time`, and not in the future.
bool anyChangedSince(const std::set<std::string> &files,
                     std::filesystem::file_time_type time);

} // namespace gpufeat
