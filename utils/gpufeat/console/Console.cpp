// Keeps the worst status so far, and turns a failed write into an error.
#include "utils/gpufeat/console/Console.h"

#include "models/base/Error.h"
#include "models/base/Files.h"

#include <atomic>
#include <cerrno>
#include <climits>
#include <csignal>
#include <cstring>
#include <unistd.h>

namespace gpufeat {
namespace {

std::atomic<ExitStatus> status = ExitStatus::Done;

/// A signal handler may use nothing that allocates or moves.
char draftToRemove[PATH_MAX];

void removeDraftOnSignal(const Draft &draft) {
  std::snprintf(draftToRemove, sizeof draftToRemove, "%s",
                draft.temporaryPath().c_str());
  for (const int number :
       {SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGPIPE, SIGXCPU, SIGXFSZ})
    if (std::signal(number, [](int received) {
          unlink(draftToRemove);
          std::signal(received, SIG_DFL);
          std::raise(received);
        }) == SIG_IGN)
      std::signal(number, SIG_IGN);
}

void printToStandardOutput(std::string_view text) {
  if (std::fwrite(text.data(), 1, text.size(), stdout) != text.size() ||
      std::fflush(stdout) != 0)
    throw Error("cannot write the output: {}", std::strerror(errno));
}

} // namespace

void reportFailure(std::string_view cause) {
  std::fputs(fmt::format("gpufeat: {}\n", cause).c_str(), stderr);
  status = ExitStatus::Failed;
}

void failGate() {
  ExitStatus done = ExitStatus::Done;
  status.compare_exchange_strong(done, ExitStatus::GateFailed);
}

ExitStatus exitStatus() { return status; }

void writeOutput(const std::string &file,
                 const std::function<void(const Print &)> &produce) {
  if (file.empty() || file == "-")
    return produce(printToStandardOutput);
  Draft draft(file);
  removeDraftOnSignal(draft);
  produce([&](std::string_view piece) { draft.append(piece); });
  draft.commit();
}

std::filesystem::path executableFolder() {
  return std::filesystem::read_symlink("/proc/self/exe").parent_path();
}

} // namespace gpufeat
