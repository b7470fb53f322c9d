// Keeps the process's log of MPI calls. It starts no thread, and does nothing
// at all in a process that never initialises MPI.
#include "runtime/mpi/Observer.h"

#include "runtime/log/Log.h"

#include <cerrno>
#include <chrono>
#include <cstdlib>
#include <pthread.h>

namespace gpufeat::recorder::mpi {
namespace {

/// How much of a killed program's end can be lost.
constexpr std::uint64_t kFlushPeriodNs = 100'000'000;

/// Never destroyed: a program may finalise MPI from a destructor.
std::atomic<Log *> processLog;
std::atomic<std::uint64_t> lastFlushNs;
std::atomic<std::uint32_t> threads, names;
thread_local unsigned depth;

/// CUPTI's clock too.
std::uint64_t nowNs() {
  return std::chrono::nanoseconds(
             std::chrono::system_clock::now().time_since_epoch())
      .count();
}

} // namespace

void *Function::find() {
  if (!address.load(std::memory_order_relaxed))
    address = findFunction(name);
  return address;
}

Call::Call() : startNs(depth++ == 0 && processLog ? nowNs() : 0) {}

Call::~Call() { --depth; }

void Call::log(Function &function, std::uint64_t bytes) const {
  thread_local const std::uint32_t thread = threads++;
  Log *out = processLog;
  if (!out)
    return;
  const std::uint64_t endNs = nowNs();
  const int programsError = errno;
  withoutExceptions([&] {
    if (function.id == 0) {
      const std::uint32_t id = ++names;
      out->add(file::Name{id}, function.name);
      function.id = id;
    }
    out->add(file::MpiCall{startNs, endNs, bytes, function.id, thread});
    if (endNs - lastFlushNs > kFlushPeriodNs) {
      lastFlushNs = endNs;
      out->flush();
    }
  });
  errno = programsError;
}

void beginLog() {
  const char *prefix = std::getenv(file::kPrefixVariable);
  if (!prefix || processLog)
    return;
  withoutExceptions([&] {
    auto *log = new Log(prefix);
    lastFlushNs = nowNs();
    log->add(file::MpiStart{lastFlushNs});
    processLog = log;
    pthread_atfork(nullptr, nullptr, [] { processLog = nullptr; });
    std::atexit(finishLog);
  });
}

void finishLog() {
  if (Log *log = processLog)
    withoutExceptions([&] { log->finish(); });
}

} // namespace gpufeat::recorder::mpi
