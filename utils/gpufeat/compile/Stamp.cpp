// A stamp is a text file: a version, three fields, then one input a line.
#include "utils/gpufeat/compile/Stamp.h"

#include "models/base/Checksum.h"
#include "models/base/Files.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <fstream>
#include <sys/stat.h>

namespace gpufeat {
namespace {

constexpr std::string_view kFirstLine = "gpufeat-stamp 1";

std::string stateOf(const std::string &path) {
  struct stat status{};
  stat(path.c_str(), &status);
  return fmt::format("{} {} {} ", status.st_size, status.st_mtim.tv_sec,
                     status.st_mtim.tv_nsec);
}

} // namespace

std::optional<Stamp> Stamp::load(const std::filesystem::path &path) {
  std::ifstream file(path);
  Stamp stamp;
  std::string line;
  for (std::string *field :
       {&line, &stamp.owner, &stamp.identity, &stamp.digest})
    std::getline(file, *field);
  if (!file || line != kFirstLine)
    return std::nullopt;
  while (std::getline(file, line))
    stamp.inputs.insert(stamp.inputs.end(), line);
  return stamp;
}

void Stamp::save(const std::filesystem::path &path) const {
  writeFileAtomically(path,
                      fmt::format("{}\n{}\n{}\n{}\n{}", kFirstLine, owner,
                                  identity, digest, fmt::join(inputs, "\n")));
}

std::string FileStates::digest(const std::string &command,
                               const std::set<std::string> &inputs) {
  std::string text = command;
  const std::scoped_lock guard(lock);
  for (const std::string &input : inputs) {
    std::string &state = states[input];
    if (state.empty())
      state = stateOf(input);
    text += state;
  }
  return fmt::to_string(checksum<std::uint64_t>(text));
}

bool anyChangedSince(const std::set<std::string> &files,
                     std::filesystem::file_time_type time) {
  const auto now = std::filesystem::file_time_type::clock::now();
  return std::ranges::any_of(files, [&](const std::string &file) {
    std::error_code error;
    const auto changed = std::filesystem::last_write_time(file, error);
    return !error && changed > time && changed <= now;
  });
}

} // namespace gpufeat
