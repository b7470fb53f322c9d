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
/// stopped after ten minutes of CPU time, and does not inherit the stand-in for
/// CUDA. May be called from several threads.
ProcessResult runProcess(const std::vector<std::string> &words,
                         const std::filesystem::path &directory = {});

std::vector<std::string_view> linesWith(std::string_view output,
                                        std::string_view marker);

/// The first few lines of a compiler's output that report errors, indented.
std::string firstErrors(std::string_view output);

/// The path of a file that another program makes, which goes with this.
struct ScratchFile {
  const std::string path;

  explicit ScratchFile(std::string path) : path(std::move(path)) {}
  ScratchFile(const ScratchFile &) = delete;
  ~ScratchFile();
};

} // namespace gpufeat
