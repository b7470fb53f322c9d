// Whole-file reading and atomic writing.
#pragma once

#include <cstdint>
#include <filesystem>
#include <iosfwd>
#include <memory>
#include <string>
#include <string_view>

namespace gpufeat {

/// Throws where the file is unreadable or larger than `kMaxBytes`.
std::string readFile(const std::filesystem::path &path, std::uint64_t maxBytes);

/// The new contents of a file, which lie beside it until they are whole. Each
/// member throws where writing fails, and leaves the old file as it was.
class Draft {
public:
  explicit Draft(std::filesystem::path path);
  Draft(const Draft &) = delete;
  ~Draft();

  void append(std::string_view text);
  /// Puts it in the file's place.
  void commit();

  /// Empty for a device or a pipe, which is written to directly.
  const std::filesystem::path &temporaryPath() const { return temporary; }

private:
  void check() const;

  std::filesystem::path path, target, temporary;
  std::unique_ptr<std::ofstream> out;
};

/// Replaces `path` in one step; after a failure the old file is still whole.
void writeFileAtomically(const std::filesystem::path &path,
                         std::string_view contents);

/// Without `.` and `..`; empty stays empty.
std::string absolutePath(const std::filesystem::path &path);

} // namespace gpufeat
