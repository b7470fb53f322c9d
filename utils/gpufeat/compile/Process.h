// Runs another program and collects what it prints.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

namespace gpufeat {

struct ProcessResult {
  bool succeeded = false;
  std::string output; ///< Standard output and standard error together.
};

/// `words` starts with the program's path. Each process that it starts is
/// stopped after ten minutes of CPU time. May be called from several threads.
ProcessResult runProcess(const std::vector<std::string> &words,
                         const std::filesystem::path &directory = {});

} // namespace gpufeat
