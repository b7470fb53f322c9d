// Forks, and passes the child's messages back through a pipe.
#include "models/base/Isolated.h"

#include "models/base/Error.h"

#include <algorithm>
#include <array>
#include <cerrno>
#include <csignal>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

namespace gpufeat {
namespace {

/// The verdict travels in the pipe: a caller that ignores SIGCHLD gets no exit
/// status.
enum class Frame : std::uint8_t { Message, Returned, Threw };

struct FrameHeader {
  Frame kind;
  size_t nameBytes, textBytes;
};

void detachChild(unsigned cpuSeconds) {
  // The caller's handlers would print a crash report and delete its outputs.
  for (int number = 1; number < SIGRTMIN; ++number)
    std::signal(number, SIG_DFL);
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  const rlimit cpu{cpuSeconds, cpuSeconds + 1};
  setrlimit(RLIMIT_CPU, &cpu);
  if (std::getenv("GPUFEAT_DEBUG"))
    return;
  prctl(PR_SET_DUMPABLE, 0);
  const int nowhere = open("/dev/null", O_WRONLY);
  dup2(nowhere, STDOUT_FILENO);
  dup2(nowhere, STDERR_FILENO);
}

[[noreturn]] void runChild(const std::function<void(const SendMessage &)> &work,
                           int descriptor) {
  std::FILE *pipe = fdopen(descriptor, "w");
  const auto send = [pipe](Frame kind, std::string_view text,
                           std::string_view name = "") {
    const FrameHeader header{kind, name.size(), text.size()};
    std::fwrite(&header, sizeof header, 1, pipe);
    std::fwrite(name.data(), 1, name.size(), pipe);
    std::fwrite(text.data(), 1, text.size(), pipe);
    std::fflush(pipe);
  };
  try {
    work([&](std::string_view name, std::string_view text) {
      send(Frame::Message, text, name);
    });
    send(Frame::Returned, "");
  } catch (const std::exception &error) {
    send(Frame::Threw, error.what());
  } catch (...) {
    send(Frame::Threw, "the analysis failed");
  }
  _exit(0);
}

std::string readToEnd(int descriptor) {
  std::string bytes;
  std::array<char, 1 << 16> chunk;
  for (;;) {
    const ssize_t count = read(descriptor, chunk.data(), chunk.size());
    if (count > 0)
      bytes.append(chunk.data(), count);
    else if (count == 0 || errno != EINTR)
      return bytes;
  }
}

IsolatedResult decode(const ChildEnd &end, unsigned cpuSeconds) {
  const auto &[bytes, status] = end;
  IsolatedResult result;
  FrameHeader header{};
  for (std::string_view rest = bytes; rest.size() >= sizeof header;
       rest.remove_prefix(header.nameBytes + header.textBytes)) {
    std::memcpy(&header, rest.data(), sizeof header);
    rest.remove_prefix(sizeof header);
    if (header.nameBytes + header.textBytes > rest.size())
      break;
    if (header.kind != Frame::Message) {
      result.failure = rest.substr(0, header.textBytes);
      return result;
    }
    result.messages.push_back(
        {std::string(rest.substr(0, header.nameBytes)),
         std::string(rest.substr(header.nameBytes, header.textBytes))});
  }
  result.crashed = !WIFSIGNALED(status) || WTERMSIG(status) != SIGXCPU;
  result.failure =
      result.crashed
          ? "the analysis crashed"
          : fmt::format("the analysis took more than {} s", cpuSeconds);
  return result;
}

} // namespace

std::optional<std::string> IsolatedResult::find(std::string_view name) const {
  const auto found = std::ranges::find(messages, name, &Message::name);
  return found == messages.end() ? std::nullopt : std::optional(found->text);
}

ChildEnd collectChild(int child, std::array<int, 2> pipe) {
  const int startError = errno;
  close(pipe[1]);
  ChildEnd end{readToEnd(pipe[0])};
  close(pipe[0]);
  if (child < 0)
    throw Error("cannot start a process: {}", std::strerror(startError));
  while (waitpid(child, &end.status, 0) < 0 && errno == EINTR) {
  }
  return end;
}

AwaitResult startIsolated(const std::function<void(const SendMessage &)> &work,
                          unsigned cpuSeconds) {
  std::array<int, 2> ends = {-1, -1};
  const pid_t child = pipe2(ends.data(), O_CLOEXEC) == 0 ? fork() : -1;
  if (child == 0) {
    detachChild(cpuSeconds);
    runChild(work, ends[1]);
  }
  if (child < 0)
    collectChild(child, ends);
  return [=] { return decode(collectChild(child, ends), cpuSeconds); };
}

} // namespace gpufeat
