// The files are gpufeat-MACHINE-DRIVER-START-UNIT-RANDOM in the temporary
// folder, where Clang keeps its own intermediate files.
#include "plugin/driver/HandOver.h"

#include "models/base/Error.h"
#include "models/base/Files.h"
#include "models/base/Text.h"

#include <llvm/Support/FileSystem.h>
#include <llvm/Support/Path.h>
#include <llvm/Support/raw_ostream.h>

#include <fstream>
#include <sys/stat.h>
#include <unistd.h>

namespace gpufeat {
namespace {

namespace fs = std::filesystem;

constexpr std::uint64_t kMaxHandOverBytes = 1 << 30;

std::string firstLineOf(const std::string &path) {
  std::string line;
  std::getline(std::ifstream(path), line);
  return line;
}

/// Process ids mean something only within one boot and one container, and the
/// temporary folder may be shared beyond that.
std::string machinePrefix() {
  std::error_code error;
  return fmt::format(
      "gpufeat-{}-",
      shortHash(firstLineOf("/proc/sys/kernel/random/boot_id") +
                fs::read_symlink("/proc/self/ns/pid", error).string()));
}

/// The id and start time of a process: unlike the id alone, never used again.
std::string processTag(std::string_view id) {
  constexpr size_t kStartTimeAfterName = 19;
  const std::string status = firstLineOf(fmt::format("/proc/{}/stat", id));
  const auto fields =
      splitWords(std::string_view(status).substr(status.rfind(')') + 1), " ");
  return fmt::format(
      "{}-{}-", id,
      fields.size() > kStartTimeAfterName ? fields[kStartTimeAfterName] : "0");
}

std::string unitPrefix(const std::string &unit) {
  return machinePrefix() + processTag(std::to_string(getppid())) + unit + "-";
}

fs::path temporaryFolder() {
  llvm::SmallString<128> folder;
  llvm::sys::path::system_temp_directory(true, folder);
  return folder.str().str();
}

} // namespace

void handOver(const std::string &unit, std::string_view text) {
  int descriptor = -1;
  llvm::SmallString<128> path;
  std::error_code error = llvm::sys::fs::createUniqueFile(
      (temporaryFolder() / (unitPrefix(unit) + "%%%%%%%%")).string(),
      descriptor, path, llvm::sys::fs::OF_None,
      llvm::sys::fs::owner_read | llvm::sys::fs::owner_write);
  if (!error) {
    llvm::raw_fd_ostream file(descriptor, true);
    file << text;
    file.close();
    error = file.error();
    file.clear_error();
    if (error)
      unlink(path.c_str());
  }
  if (error)
    throw Error("cannot write to {}: {}", temporaryFolder().string(),
                error.message());
}

std::vector<std::string> takeOver(const std::string &unit) {
  const std::string machine = machinePrefix();
  const std::string wanted = unitPrefix(unit);
  std::vector<std::string> texts;
  std::error_code error;
  for (fs::directory_iterator entry(temporaryFolder(), error), end;
       entry != end; entry.increment(error)) {
    const std::string name = entry->path().filename();
    struct stat status{};
    if (!name.starts_with(machine) || lstat(entry->path().c_str(), &status) ||
        !S_ISREG(status.st_mode) || status.st_uid != geteuid())
      continue;
    const std::string driver = name.substr(machine.size());
    if (name.starts_with(wanted))
      texts.push_back(readFile(entry->path(), kMaxHandOverBytes));
    else if (driver.starts_with(processTag(driver.substr(0, driver.find('-')))))
      continue;
    unlink(entry->path().c_str());
  }
  return texts;
}

} // namespace gpufeat
