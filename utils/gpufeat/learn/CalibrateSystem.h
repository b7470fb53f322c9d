// gpufeat calibrate --system: a system file for OpenACC.
#pragma once

#include <filesystem>
#include <string>

namespace gpufeat {

struct SystemOptions {
  std::string start, output, table, ownTimings, device, model, sources;
  std::string hostCommand = "gcc -O3";
  std::string deviceCommand =
      "gcc -O3 -fopenacc -foffload=nvptx-none -foffload-options=-lm -no-pie";
  bool deviceRequired = false; ///< The user has named the device's command.
  unsigned threads = 1;
};

void calibrateSystem(const SystemOptions &options,
                     const std::filesystem::path &scratch);

} // namespace gpufeat
