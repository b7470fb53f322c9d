// Where a command's output and errors go, and the exit status they add up to.
#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <string>
#include <string_view>

namespace gpufeat {

enum class ExitStatus : std::uint8_t { Done = 0, GateFailed = 1, Failed = 2 };

/// Prints the cause and makes the status `Failed`; the command carries on.
void reportFailure(std::string_view cause);
void failGate();
ExitStatus exitStatus();

/// Takes a long output piece by piece.
using Print = std::function<void(std::string_view)>;

/// Writes all that `produce` prints to `file`, or to standard output where that
/// is empty or "-". An error or a signal leaves the old file as it was.
void writeOutput(const std::string &file,
                 const std::function<void(const Print &)> &produce);

inline void writeOutput(const std::string &file, std::string_view text) {
  writeOutput(file, [&](const Print &print) { print(text); });
}

/// The folder of the running executable.
std::filesystem::path executableFolder();

} // namespace gpufeat
