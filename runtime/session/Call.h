// The edge between a program and the stand-in. One call is served at a time,
// and no exception gets out.
#pragma once

#include "runtime/session/Session.h"

namespace gpufeat::standin {

/// What cudaGetLastError gives this thread.
extern thread_local cudaError_t lastError;

/// Borrows a function of the session, for the length of a call.
class Body {
public:
  template <class Work>
  Body(const Work &work)
      : work(&work), invoke([](const void *erased, Session &session) {
          (*static_cast<const Work *>(erased))(session);
        }) {}

  void operator()(Session &session) const { invoke(work, session); }

private:
  const void *work;
  void (*invoke)(const void *, Session &);
};

/// Starts the session if need be. After a kernel's fault it returns that.
cudaError_t call(Body body);
/// For what a kernel's fault does not affect.
cudaError_t query(Body body);
/// The fault that every call returns, if there is one. It starts no session.
cudaError_t stickyError();

/// For the calls that register code before `main`, which start no session.
void withRegistry(const std::function<void(Registry &)> &work);

/// Inside a call: runs the program's own code, which may not call CUDA, while
/// other threads may.
void callProgram(const std::function<void()> &callback);

/// Inside a call: says once that `what` is not supported, and refuses it.
[[noreturn]] void refuseUnsupported(Session &session, std::string_view what);

} // namespace gpufeat::standin
