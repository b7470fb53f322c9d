// The MPI functions that are logged. Each passes its arguments on untouched,
// and only after a success works out the bytes from them.
#include "runtime/mpi/Observer.h"

#include <numeric>
#include <optional>

namespace gpufeat::recorder::mpi {
namespace {

/// MPI_ERR_OTHER, near enough, for a program that probes for an absent MPI.
constexpr int kNoMpi = 16;

/// Empty where the call is not to be logged.
using Bytes = std::optional<std::uint64_t>;

const int *integers(Word address) {
  return reinterpret_cast<const int *>(address); // NOLINT(*-no-int-to-ptr)
}

std::uint64_t block(Word count, Word type) {
  return bytesOf(static_cast<int>(count), type);
}

/// A buffer, its count, its type and the other rank.
Bytes message(const Word *a) {
  return isNullProcess(a[3]) ? 0 : block(a[1], a[2]);
}

/// How often a program asks in vain depends on timing alone.
Bytes polled(Word flag) { return *integers(flag) ? Bytes(0) : std::nullopt; }

std::uint64_t blocks(Word counts, Word type, Word communicator) {
  return bytesOf(std::reduce(integers(counts),
                             integers(counts) + sizeOf(communicator), 0LL),
                 type);
}

std::uint64_t ownBlock(Word counts, Word type, Word communicator) {
  return bytesOf(integers(counts)[rankIn(communicator)], type);
}

template <class... Words> int forward(Function &function, Words... words) {
  void *address = function.find();
  return address ? reinterpret_cast<int (*)(Words...)>(address)(words...)
                 : kNoMpi;
}

template <class Measure, class... Words>
int observe(Function &function, Measure measure, Words... words) {
  const Call call;
  const int result = forward(function, words...);
  const Word arguments[] = {words..., 0};
  if (call.isObserved() && result == 0)
    if (const Bytes bytes = measure(arguments))
      call.log(function, *bytes);
  return result;
}

template <class... Words> int initialise(Function &function, Words... words) {
  const int result = forward(function, words...);
  if (result == 0)
    beginLog();
  return result;
}

} // namespace

// NOLINTBEGIN(bugprone-macro-parentheses)
#define WORDS1(T) T a0
#define WORDS2(T) WORDS1(T), T a1
#define WORDS3(T) WORDS2(T), T a2
#define WORDS4(T) WORDS3(T), T a3
#define WORDS5(T) WORDS4(T), T a4
#define WORDS6(T) WORDS5(T), T a5
#define WORDS7(T) WORDS6(T), T a6
#define WORDS8(T) WORDS7(T), T a7
#define WORDS9(T) WORDS8(T), T a8
#define WORDS10(T) WORDS9(T), T a9
#define WORDS12(T) WORDS10(T), T a10, T a11
// NOLINTEND(bugprone-macro-parentheses)

#define EXPORTED extern "C" [[gnu::visibility("default")]] int

/// `bytes` is an expression of the arguments `a`.
#define LOGGED(name, arguments, bytes)                                         \
  EXPORTED MPI_##name(WORDS##arguments(Word)) {                                \
    static Function function{"MPI_" #name};                                    \
    return observe(                                                            \
        function,                                                              \
        []([[maybe_unused]] const Word *a) -> Bytes { return bytes; },         \
        WORDS##arguments());                                                   \
  }

/// Between two groups, counts and types may be garbage on some ranks.
#define COLLECTIVE(name, arguments, nonblockingName, oneMore, bytes)           \
  LOGGED(name, arguments, joinsTwoGroups(a[(arguments) - 1]) ? 0 : (bytes))    \
  LOGGED(nonblockingName, oneMore,                                             \
         joinsTwoGroups(a[(arguments) - 1]) ? 0 : (bytes))

// clang-format off
LOGGED(Send, 6, message(a))
LOGGED(Bsend, 6, message(a))
LOGGED(Rsend, 6, message(a))
LOGGED(Ssend, 6, message(a))
LOGGED(Isend, 7, message(a))
LOGGED(Ibsend, 7, message(a))
LOGGED(Irsend, 7, message(a))
LOGGED(Issend, 7, message(a))
LOGGED(Recv, 7, message(a))
LOGGED(Irecv, 7, message(a))
LOGGED(Sendrecv, 12, message(a))
LOGGED(Sendrecv_replace, 9, message(a))
LOGGED(Mrecv, 5, block(a[1], a[2]))
LOGGED(Put, 8, message(a))
LOGGED(Get, 8, message(a))
LOGGED(Accumulate, 9, message(a))

LOGGED(Probe, 4, 0)
LOGGED(Mprobe, 5, 0)
LOGGED(Start, 1, 0)
LOGGED(Startall, 2, 0)
LOGGED(Wait, 2, 0)
LOGGED(Waitall, 3, 0)
LOGGED(Waitany, 4, 0)
LOGGED(Waitsome, 5, 0)
LOGGED(Iprobe, 5, polled(a[3]))
LOGGED(Test, 3, polled(a[1]))
LOGGED(Testall, 4, polled(a[2]))
LOGGED(Testany, 5, polled(a[3]))
LOGGED(Testsome, 5, polled(a[2]))
LOGGED(Win_fence, 2, 0)
LOGGED(Win_flush, 2, 0)
LOGGED(Win_lock, 4, 0)
LOGGED(Win_unlock, 2, 0)
LOGGED(Comm_dup, 2, 0)
LOGGED(Comm_split, 4, 0)
LOGGED(Barrier, 1, 0)
LOGGED(Ibarrier, 2, 0)
LOGGED(Alltoallw, 9, 0)
LOGGED(Neighbor_allgather, 7, 0)
LOGGED(Neighbor_allgatherv, 8, 0)
LOGGED(Neighbor_alltoall, 7, 0)
LOGGED(Neighbor_alltoallv, 9, 0)
LOGGED(Neighbor_alltoallw, 9, 0)

COLLECTIVE(Bcast, 5, Ibcast, 6, block(a[1], a[2]))
COLLECTIVE(Reduce, 7, Ireduce, 8, block(a[2], a[3]))
COLLECTIVE(Allreduce, 6, Iallreduce, 7, block(a[2], a[3]))
COLLECTIVE(Scan, 6, Iscan, 7, block(a[2], a[3]))
COLLECTIVE(Exscan, 6, Iexscan, 7, block(a[2], a[3]))
COLLECTIVE(Reduce_scatter, 6, Ireduce_scatter, 7, blocks(a[2], a[3], a[5]))
COLLECTIVE(Reduce_scatter_block, 6, Ireduce_scatter_block, 7,
           block(a[2], a[3]) * sizeOf(a[5]))
COLLECTIVE(Gather, 8, Igather, 9,
           isInPlace(a[0]) ? block(a[4], a[5]) : block(a[1], a[2]))
COLLECTIVE(Gatherv, 9, Igatherv, 10,
           isInPlace(a[0]) ? ownBlock(a[4], a[6], a[8]) : block(a[1], a[2]))
COLLECTIVE(Scatter, 8, Iscatter, 9,
           isInPlace(a[3]) ? block(a[1], a[2]) : block(a[4], a[5]))
COLLECTIVE(Scatterv, 9, Iscatterv, 10,
           isInPlace(a[4]) ? ownBlock(a[1], a[3], a[8]) : block(a[5], a[6]))
COLLECTIVE(Allgather, 7, Iallgather, 8, block(a[4], a[5]))
COLLECTIVE(Allgatherv, 8, Iallgatherv, 9, ownBlock(a[4], a[6], a[7]))
COLLECTIVE(Alltoall, 7, Ialltoall, 8, block(a[4], a[5]) * sizeOf(a[6]))
COLLECTIVE(Alltoallv, 9, Ialltoallv, 10,
           isInPlace(a[0]) ? blocks(a[5], a[7], a[8]) : blocks(a[1], a[3], a[8]))
// clang-format on

EXPORTED MPI_Init(WORDS2(Word)) {
  static Function function{"MPI_Init"};
  return initialise(function, WORDS2());
}

EXPORTED MPI_Init_thread(WORDS4(Word)) {
  static Function function{"MPI_Init_thread"};
  return initialise(function, WORDS4());
}

EXPORTED MPI_Finalize() {
  static Function function{"MPI_Finalize"};
  const int result = observe(function, [](const Word *) { return Bytes(0); });
  finishLog();
  return result;
}

EXPORTED MPI_Abort(WORDS2(Word)) {
  static Function function{"MPI_Abort"};
  finishLog();
  return forward(function, WORDS2());
}

} // namespace gpufeat::recorder::mpi
