// Times one call of an MPI function and logs it.
#pragma once

#include "runtime/mpi/Library.h"

#include <atomic>

namespace gpufeat::recorder::mpi {

struct Function {
  const char *name;
  std::atomic<void *> address = nullptr;
  std::atomic<std::uint32_t> id = 0; ///< Of its name in the log; 0 before.

  /// Null where no MPI is loaded.
  void *find();
};

/// Lives as long as a call. Calls that MPI makes of itself are not logged.
class Call {
public:
  Call();
  Call(const Call &) = delete;
  ~Call();

  bool isObserved() const { return startNs != 0; }
  void log(Function &function, std::uint64_t bytes) const;

private:
  std::uint64_t startNs = 0;
};

/// Where MPI_Init has returned, and where the process is done with MPI.
void beginLog();
void finishLog();

} // namespace gpufeat::recorder::mpi
