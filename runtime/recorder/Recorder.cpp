// The recorder's life in a program: the driver loads it at initialisation, a
// thread of its own keeps the file current, and exit waits for the last
// records.
#include "runtime/recorder/Activities.h"
#include "runtime/recorder/Calls.h"

#include <atomic>
#include <condition_variable>
#include <csignal>
#include <thread>

namespace gpufeat::recorder {
namespace {

using namespace std::chrono_literals;

/// How much of a killed program's end can be lost.
constexpr auto kFlushPeriod = 100ms;
/// A signal handler that calls exit may hold a lock that the last flush needs.
constexpr auto kMaxWaitAtExit = 10s;

/// Never destroyed: the driver may call back until the process is gone.
struct Recorder {
  explicit Recorder(const char *prefix)
      : log(prefix), calls(log, std::getenv(file::kSampleVariable)) {}

  Log log;
  CallObserver calls;
  std::mutex mutex;
  std::condition_variable changed;
  bool exiting = false, finished = false;
};

std::atomic<Recorder *> recorder;

void CUPTIAPI onCallback(void *, CUpti_CallbackDomain domain,
                         CUpti_CallbackId id, const void *data) {
  if (Recorder *self = recorder)
    withoutExceptions([&] { self->calls.observe(domain, id, data); });
}

void flushUntilExit(Recorder &self) {
  for (bool last = false; !last;) {
    {
      std::unique_lock lock(self.mutex);
      last = self.changed.wait_for(lock, kFlushPeriod,
                                   [&] { return self.exiting; });
    }
    cuptiActivityFlushAll(last ? CUPTI_ACTIVITY_FLAG_FLUSH_FORCED : 0);
    if (last)
      countLastDrops();
    withoutExceptions([&] { last ? self.log.finish() : self.log.flush(); });
  }
  const std::lock_guard lock(self.mutex);
  self.finished = true;
  self.changed.notify_all();
}

/// With every signal blocked, so that none meant for the program lands on it.
void startFlushing(Recorder &self) {
  sigset_t all, before;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &before);
  withoutExceptions([&] {
    std::thread(flushUntilExit, std::ref(self)).detach();
    std::atexit([] {
      Recorder *self = recorder;
      if (!self)
        return;
      std::unique_lock lock(self->mutex);
      self->exiting = true;
      self->changed.notify_all();
      self->changed.wait_for(lock, kMaxWaitAtExit,
                             [&] { return self->finished; });
    });
  });
  pthread_sigmask(SIG_SETMASK, &before, nullptr);
}

std::string describe(CUptiResult result) {
  if (result == CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED)
    return "another profiler is attached";
  const char *name = "an unknown error";
  cuptiGetResultString(result, &name);
  return std::string("CUPTI answered ") + name;
}

CUptiResult start(const char *prefix) {
  CUpti_SubscriberHandle subscriber = nullptr;
  if (const CUptiResult result =
          cuptiSubscribe(&subscriber, onCallback, nullptr))
    return result;
  auto *self = new Recorder(prefix);
  recorder = self;
  // A forked child has neither our thread nor a usable CUPTI.
  pthread_atfork(nullptr, nullptr, [] { recorder = nullptr; });
  CUptiResult result = traceActivities(self->log);
  if (result == CUPTI_SUCCESS)
    result = CallObserver::enable(subscriber);
  startFlushing(*self);
  return result;
}

} // namespace
} // namespace gpufeat::recorder

/// The driver calls this in the library that CUDA_INJECTION64_PATH names. It
/// reports success whatever happens, so that the program runs.
extern "C" [[gnu::visibility("default")]] int InitializeInjection() {
  using namespace gpufeat::recorder;
  const char *prefix = std::getenv(file::kPrefixVariable);
  if (prefix && !recorder)
    withoutExceptions([&] {
      if (const CUptiResult result = start(prefix))
        warn("this process is not recorded: " + describe(result));
    });
  return 1;
}
