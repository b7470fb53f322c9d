// With --default-stream per-thread, a program calls each function that involves
// a stream under a name with _ptsz or _ptds. These are the plain functions,
// with a null stream that means the calling thread's own.
#include "runtime/session/Session.h"

namespace gpufeat::standin {
namespace {

template <class Signature> struct Parts;
template <class Returned, class... Taken> struct Parts<Returned(Taken...)> {
  using Result = Returned;
  template <std::size_t Index>
  using Parameter = std::tuple_element_t<Index, std::tuple<Taken...>>;
};

struct PerThread {
  ~PerThread() { nullStreamIsPerThread = before; }

  bool before = std::exchange(nullStreamIsPerThread, true);
};

} // namespace

// NOLINTBEGIN(bugprone-macro-parentheses): they are lists.
#define GPUFEAT_PARAMETER(name, index) Parts<decltype(::name)>::Parameter<index>
#define GPUFEAT_PER_THREAD(name, symbol, parameters, arguments)                \
  GPUFEAT_EXPORT Parts<decltype(::name)>::Result symbol parameters {           \
    const PerThread perThread;                                                 \
    return ::name arguments;                                                   \
  }
// NOLINTEND(bugprone-macro-parentheses)

extern "C" {
#include "CudaPerThread.inc"
}

} // namespace gpufeat::standin
