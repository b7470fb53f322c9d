#include "runtime/session/Call.h"

#include "models/formats/recording/Emulation.h"

#include <cerrno>
#include <pthread.h>
#include <unistd.h>

namespace gpufeat::standin {
namespace {

std::timed_mutex callMutex;
/// Never destroyed: a program may call CUDA from any destructor.
Session *session;
/// As with a real driver, the child of a process that has used CUDA cannot.
bool isForkedChild;
thread_local bool isInCallback;

/// Null outside `gpufeat run`.
Session *startSession() {
  if (session || !std::getenv(emulation::kFolderVariable))
    return session;
  try {
    session = new Session;
  } catch (const std::exception &error) {
    recorder::warn(error.what());
    std::fflush(nullptr);
    _exit(emulation::kStoppedStatus);
  }
  pthread_atfork(nullptr, nullptr, [] { isForkedChild = true; });
  return session;
}

cudaError_t runBody(Body body) {
  using Reason = file::Stopped::Reason;
  try {
    body(*session);
    return cudaSuccess;
  } catch (const Refusal &refusal) {
    return refusal.code;
  } catch (const emulator::NotComputed &error) {
    session->stop(session->gpu.isPastBudget() ? Reason::Budget
                                              : Reason::NotComputed,
                  error.what());
  } catch (const std::bad_alloc &) {
    session->stop(Reason::Unsupported,
                  "this machine ran out of memory: give the program a smaller "
                  "problem");
  } catch (const std::exception &error) {
    session->stop(Reason::Unsupported, error.what());
  }
}

cudaError_t serve(Body body, bool needsWorkingGpu) {
  if (isForkedChild)
    return cudaErrorInitializationError;
  if (isInCallback)
    return cudaErrorNotPermitted;
  const std::lock_guard lock(callMutex);
  if (!startSession()) {
    static std::once_flag said;
    std::call_once(said, recorder::warn,
                   "this library stands in for CUDA only under 'gpufeat run'");
    return cudaErrorNoDevice;
  }
  if (needsWorkingGpu && session->stickyError != cudaSuccess)
    return session->stickyError;
  const cudaError_t result = runBody(body);
  recorder::withoutExceptions([] { session->journal.flushSoon(); });
  return result;
}

cudaError_t serveAndRemember(Body body, bool needsWorkingGpu) {
  const int programsError = errno;
  const cudaError_t result = serve(body, needsWorkingGpu);
  errno = programsError;
  return result == cudaSuccess ? result : lastError = result;
}

/// The loader runs this after the program's own destructors. A signal handler
/// that calls exit may have interrupted a call, so the wait is bounded.
[[gnu::destructor]] void finishSession() {
  if (!session || isForkedChild)
    return;
  if (const std::unique_lock lock(callMutex, std::chrono::seconds(2)); lock)
    recorder::withoutExceptions([] { session->finish(); });
}

} // namespace

thread_local cudaError_t lastError;

cudaError_t call(Body body) { return serveAndRemember(body, true); }

cudaError_t query(Body body) { return serveAndRemember(body, false); }

cudaError_t stickyError() {
  return session ? session->stickyError.load() : cudaSuccess;
}

void withRegistry(const std::function<void(Registry &)> &work) {
  if (isForkedChild)
    return;
  const std::lock_guard lock(callMutex);
  recorder::withoutExceptions([&] { work(registry()); });
}

void callProgram(const std::function<void()> &callback) {
  isInCallback = true;
  callMutex.unlock();
  [&]() noexcept { callback(); }();
  callMutex.lock();
  isInCallback = false;
}

void refuseUnsupported(Session &session, std::string_view what) {
  session.sayOnce(fmt::format(
      "{} is not supported without a GPU, and fails: do without it, or use "
      "'gpufeat record' on a GPU",
      what));
  throw Refusal{cudaErrorNotSupported};
}

} // namespace gpufeat::standin

/// The linker sends this library's static destructors here. They never run,
/// since the program's own may still launch kernels.
extern "C" int __wrap___cxa_atexit(void (*)(void *), void *, void *) {
  return 0;
}
