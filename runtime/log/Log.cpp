// Writes the process's file. It is opened anew for each write, since the
// program may close any descriptor and reuse its number.
#include "runtime/log/Log.h"

#include "models/formats/recording/Rank.h"

#include <cerrno>
#include <chrono>
#include <climits>
#include <cstdio>
#include <fcntl.h>
#include <sys/resource.h>
#include <unistd.h>

namespace gpufeat::recorder {
namespace {

/// Beyond this, whoever adds a record writes, so a slow disk slows the program
/// and does not fill its memory.
constexpr std::size_t kMaxPendingBytes = 4 << 20;

/// Returns 0 or an errno.
int writeAt(const std::string &path, std::uint64_t offset,
            std::string_view bytes) {
  // A write beyond `ulimit -f` would kill the program with SIGXFSZ.
  rlimit limit{RLIM_INFINITY, RLIM_INFINITY};
  getrlimit(RLIMIT_FSIZE, &limit);
  const int flags = O_WRONLY | O_CLOEXEC | (offset == 0 ? O_CREAT : 0);
  const int descriptor = open(path.c_str(), flags, 0666);
  if (descriptor < 0)
    return errno;
  int error = 0;
  while (!bytes.empty() && error == 0) {
    if (offset >= limit.rlim_cur) {
      error = EFBIG;
    } else if (const ssize_t written = pwrite(descriptor, bytes.data(),
                                              bytes.size(), off_t(offset));
               written >= 0) {
      bytes.remove_prefix(written);
      offset += written;
    } else if (errno != EINTR) {
      error = errno;
    }
  }
  return close(descriptor) != 0 && error == 0 ? errno : error;
}

} // namespace

void warn(std::string_view message) {
  std::fprintf(stderr, "gpufeat: %.*s\n", static_cast<int>(message.size()),
               message.data());
}

Log::Log(std::string_view prefix) : pending(file::kFirstLine) {
  char host[HOST_NAME_MAX + 1] = {};
  gethostname(host, HOST_NAME_MAX);
  // The time tells apart processes of equal id: after exec, or in containers.
  const auto now = std::chrono::system_clock::now().time_since_epoch().count();
  path = std::string(prefix) + host + '-' + std::to_string(getpid()) + '-' +
         std::to_string(now) + std::string(file::kExtension);
  add(file::Process{file::Process::kRunning, getpid(), rankOfThisProcess()},
      host);
  flush();
}

void Log::addEncoded(std::string_view records) {
  std::unique_lock lock(pendingMutex);
  pending += records;
  flushIfFull(lock);
}

void Log::flushIfFull(std::unique_lock<std::mutex> &lock) {
  if (pending.size() < kMaxPendingBytes)
    return;
  lock.unlock();
  flush();
}

void Log::flush() {
  const std::lock_guard fileLock(fileMutex);
  writing.clear();
  {
    const std::lock_guard lock(pendingMutex);
    writing.swap(pending);
  }
  if (failed || writing.empty())
    return;
  if (const int error = writeAt(path, fileBytes, writing)) {
    failed = true;
    setState(error);
    warn("cannot write " + path + ": " + std::strerror(error) +
         "; the recording ends here and the program goes on");
  }
  fileBytes += writing.size();
}

void Log::finish() {
  flush();
  const std::lock_guard lock(fileMutex);
  if (!failed)
    setState(file::Process::kFinished);
}

void Log::setState(std::int32_t state) {
  if (fileBytes == 0)
    return;
  std::string bytes;
  appendBytes(bytes, state);
  writeAt(path, file::kFirstLine.size() + sizeof(file::Header), bytes);
}

} // namespace gpufeat::recorder
