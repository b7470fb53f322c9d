// Forks and executes, with no shell between.
#include "models/base/Process.h"

#include "models/base/Error.h"
#include "models/base/Isolated.h"
#include "models/base/Text.h"

#include <array>
#include <fcntl.h>
#include <fmt/ranges.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

namespace gpufeat {

ProcessResult runProcess(const std::vector<std::string> &words,
                         const std::filesystem::path &directory) {
  constexpr rlimit kCpuSeconds{600, 600};
  constexpr int kCannotStart = 127;
  std::vector<char *> arguments, variables;
  for (const std::string &word : words)
    arguments.push_back(const_cast<char *>(word.c_str()));
  arguments.push_back(nullptr);
  for (char **each = environ; each && *each; ++each)
    if (const std::string_view text = *each;
        !text.starts_with("LD_PRELOAD=") ||
        text.find("libgpufeat-cudart") == std::string_view::npos)
      variables.push_back(*each);
  variables.push_back(nullptr);

  std::array<int, 2> ends = {-1, -1};
  // A fork would copy the page tables of a process that may be very large. The
  // child makes only system calls, which Linux allows it.
  // NOLINTNEXTLINE(bugprone-unsafe-functions)
  const pid_t child = pipe2(ends.data(), O_CLOEXEC) == 0 ? vfork() : -1;
  if (child == 0) {
    dup2(open("/dev/null", O_RDONLY | O_CLOEXEC), STDIN_FILENO);
    dup2(ends[1], STDOUT_FILENO);
    dup2(ends[1], STDERR_FILENO);
    setrlimit(RLIMIT_CPU, &kCpuSeconds);
    if (directory.empty() || chdir(directory.c_str()) == 0)
      execve(arguments[0], arguments.data(), variables.data());
    _exit(kCannotStart);
  }
  const ChildEnd end = collectChild(child, ends);
  if (WIFEXITED(end.status) && WEXITSTATUS(end.status) == kCannotStart &&
      end.output.empty())
    throw Error("cannot run {}{}", words[0],
                directory.empty() ? "" : " in " + directory.string());
  return {end.status == 0, end.output};
}

std::vector<std::string_view> linesWith(std::string_view output,
                                        std::string_view marker) {
  auto lines = splitWords(output, "\n");
  std::erase_if(lines, [&](std::string_view line) {
    return line.find(marker) == std::string_view::npos;
  });
  return lines;
}

std::string firstErrors(std::string_view output) {
  constexpr size_t kMostErrorsShown = 3;
  auto lines = linesWith(output, " fatal  ");
  if (lines.empty() || !linesWith(output, "ptxas error").empty())
    lines = linesWith(output, "error");
  if (lines.empty())
    lines = splitWords(output, "\n");
  lines.resize(std::min(lines.size(), kMostErrorsShown));
  return fmt::format("{:.400}", fmt::join(lines, "\n  "));
}

ScratchFile::~ScratchFile() { unlink(path.c_str()); }

} // namespace gpufeat
