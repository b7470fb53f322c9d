// This process's part in a CUDA compile. Clang's driver runs one job for each
// GPU architecture, then one for the host.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace clang {
class CompilerInstance;
} // namespace clang

namespace gpufeat {

struct Options;

struct Job {
  enum class Role : std::uint8_t { Device, DeviceOnly, Host };

  Role role = Role::Host;
  std::string source;     ///< Absolute.
  std::string unit;       ///< Equal in all jobs of one translation unit.
  std::string reportPath; ///< Empty where there is no place for one.
  std::string obstacle;   ///< Why this mode cannot be served.
  std::vector<std::string> gpuBinaries; ///< Files that hold the cubins.
  /// Notes on the host code that Clang could not read, in a file for nvcc.
  std::vector<std::string> unreadSource;
  bool optimised = true;
  bool exportsFunctions = false; ///< Kernels of other files may call its own.
};

Job describeJob(const clang::CompilerInstance &compiler,
                const Options &options);

} // namespace gpufeat
