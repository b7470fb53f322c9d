// A loop over all cores.
#include "models/base/Parallel.h"

#include <algorithm>
#include <atomic>
#include <exception>
#include <sched.h>
#include <system_error>
#include <thread>
#include <vector>

namespace gpufeat {

unsigned availableCores() {
  cpu_set_t allowed;
  return sched_getaffinity(0, sizeof allowed, &allowed) == 0
             ? CPU_COUNT(&allowed)
             : std::thread::hardware_concurrency();
}

void parallelFor(std::size_t count,
                 const std::function<void(std::size_t)> &body,
                 unsigned threads) {
  std::atomic<std::size_t> next = 0;
  std::atomic_flag failed;
  std::exception_ptr failure;
  const auto work = [&] {
    try {
      for (std::size_t i = next++; i < count; i = next++)
        body(i);
    } catch (...) {
      next = count;
      if (!failed.test_and_set())
        failure = std::current_exception();
    }
  };
  if (threads == 0)
    threads = availableCores();
  {
    std::vector<std::jthread> helpers;
    for (std::size_t i = 1; i < std::min<std::size_t>(threads, count); ++i)
      try {
        helpers.emplace_back(work);
      } catch (const std::system_error &) {
        break; // Under a cap on memory or processes, fewer threads will do.
      }
    work();
  }
  if (failure)
    std::rethrow_exception(failure);
}

} // namespace gpufeat
