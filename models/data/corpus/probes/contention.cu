// Updates that retry or wait under contention: compare-and-swap loops, 16-bit
// atomics, locks and work queues. The number of retries depends on timing, but
// every launch starts from an equivalent state.
#include "probe.cuh"

#include <cuda_bf16.h>
#include <cuda_fp16.h>

using namespace probe;

constexpr unsigned kMaxAddresses = 1 << 16;
constexpr unsigned kBlock = 256;

/// Retries only while the candidate would still raise the maximum.
struct FloatMax {
  using Value = float;
  static constexpr float initial = 0;
  static __device__ void apply(float *address, unsigned key) {
    const float candidate = static_cast<float>(scramble(key) >> 8);
    int *bits = reinterpret_cast<int *>(address);
    int seen = *static_cast<volatile int *>(bits);
    while (__int_as_float(seen) < candidate) {
      const int expected = seen;
      seen = atomicCAS(bits, expected, __float_as_int(candidate));
      if (seen == expected)
        break;
    }
  }
};

/// Every update changes the value, so one contender succeeds in each round.
struct DoubleMultiply {
  using Value = double;
  static constexpr float initial = 1;
  static __device__ void apply(double *address, unsigned) {
    auto *bits = reinterpret_cast<unsigned long long *>(address);
    unsigned long long seen = *bits, expected;
    do {
      expected = seen;
      seen = atomicCAS(
          bits, expected,
          __double_as_longlong(__longlong_as_double(expected) * (1 + 0x1p-30)));
    } while (seen != expected);
  }
};

template <class T> __device__ T fromFloat(float value) { return T(value); }
template <> __device__ __half2 fromFloat(float value) {
  return __float2half2_rn(value);
}
template <> __device__ __nv_bfloat162 fromFloat(float value) {
  return __float2bfloat162_rn(value);
}

/// Adds one and takes it away, so that the sum never grows too large to change.
template <class T> struct AddAndSubtract {
  using Value = T;
  static constexpr float initial = 0;
  static __device__ void apply(T *address, unsigned) {
    atomicAdd(address, fromFloat<T>(1));
    atomicAdd(address, fromFloat<T>(-1));
  }
};

/// One update per thread. Neighbouring threads share an address in runs of
/// 2^`runShift`. `addresses` is a power of two.
template <class Op>
__global__ void contendGlobal(unsigned addresses, unsigned runShift,
                              typename Op::Value *slots) {
  const unsigned i = globalThread();
  Op::apply(slots + (i >> runShift & (addresses - 1)), i);
}

/// A maximum would settle after one launch, so the last block clears it.
__global__ void contendGlobalMax(unsigned addresses, unsigned runShift,
                                 float *slots, unsigned *finished) {
  const unsigned i = globalThread();
  FloatMax::apply(slots + (i >> runShift & (addresses - 1)), i);
  __threadfence();
  __syncthreads();
  const bool last =
      threadIdx.x == 0 && atomicInc(finished, gridDim.x - 1) == gridDim.x - 1;
  if (__syncthreads_or(last))
    for (unsigned slot = threadIdx.x; slot < addresses; slot += blockDim.x)
      slots[slot] = FloatMax::initial;
}

template <class Op>
__global__ void contendShared(int steps, unsigned addresses,
                              typename Op::Value *out) {
  using T = typename Op::Value;
  __shared__ T slots[kBlock];
  for (int step = 0; step < steps; ++step) {
    slots[threadIdx.x] = fromFloat<T>(Op::initial);
    __syncthreads();
    Op::apply(slots + (threadIdx.x & (addresses - 1)),
              step * kBlock + threadIdx.x);
    __syncthreads();
  }
  out[globalThread()] = slots[threadIdx.x];
}

/// A lock and the word it guards. Only the ticket lock uses `serving`.
struct Guarded {
  unsigned state, serving, total, padding;
};

template <unsigned SleepNs> struct SpinLock {
  static __device__ void acquire(Guarded *lock) {
    while (atomicCAS(&lock->state, 0u, 1u) != 0)
      if constexpr (SleepNs != 0)
        __nanosleep(SleepNs);
  }
  static __device__ void release(Guarded *lock) {
    atomicExch(&lock->state, 0u);
  }
};

struct TicketLock {
  static __device__ void acquire(Guarded *lock) {
    const unsigned ticket = atomicAdd(&lock->state, 1u);
    while (*static_cast<volatile unsigned *>(&lock->serving) != ticket) {
    }
  }
  static __device__ void release(Guarded *lock) {
    atomicAdd(&lock->serving, 1u);
  }
};

__device__ void increment(volatile unsigned *word) { *word = *word + 1; }

/// Global locks are a 128-byte line apart.
constexpr unsigned kLockSpacing = 128 / sizeof(Guarded);

/// One thread in every `group` takes one of the locks `steps` times.
template <class Lock>
__global__ void lockGlobal(int steps, unsigned group, unsigned count,
                           Guarded *locks) {
  if (threadIdx.x % group != 0)
    return;
  Guarded *lock = locks + globalThread() / group % count * kLockSpacing;
  for (int step = 0; step < steps; ++step) {
    Lock::acquire(lock);
    __threadfence();
    increment(&lock->total);
    __threadfence();
    Lock::release(lock);
  }
}

/// One thread of each warp takes the block's lock `steps` times.
template <class Lock> __global__ void lockShared(int steps, unsigned *out) {
  __shared__ Guarded lock;
  if (threadIdx.x == 0)
    lock = {};
  __syncthreads();
  if (threadIdx.x % 32 == 0)
    for (int step = 0; step < steps; ++step) {
      Lock::acquire(&lock);
      __threadfence_block();
      increment(&lock.total);
      __threadfence_block();
      Lock::release(&lock);
    }
  __syncthreads();
  out[globalThread()] = lock.total;
}

enum class Worker { Thread, Warp, Block };

/// Workers draw items until none is left. Each draws once in vain, and the last
/// of those draws wraps the head back to zero.
template <Worker W>
__global__ void drainQueue(unsigned items, int work, unsigned *head,
                           float *out) {
  const unsigned group = W == Worker::Thread ? 1
                         : W == Worker::Warp ? 32
                                             : kBlock;
  const unsigned lastDraw = items + gridDim.x * (kBlock / group) - 1;
  float x = threadIdx.x;
  while (true) {
    unsigned item = 0;
    if (threadIdx.x % group == 0)
      item = atomicInc(head, lastDraw);
    if constexpr (W == Worker::Warp)
      item = __shfl_sync(~0u, item, 0);
    if constexpr (W == Worker::Block) {
      __shared__ unsigned drawn;
      if (threadIdx.x == 0)
        drawn = item;
      __syncthreads();
      item = drawn;
      __syncthreads();
    }
    if (item >= items)
      break;
    for (int k = 0; k < work; ++k)
      x = x * 0.5f + item;
  }
  out[globalThread()] = x;
}

struct Crowd {
  unsigned addresses, threadsEach, runShift;
  unsigned block() const { return std::min(kBlock, addresses * threadsEach); }
  unsigned grid() const { return addresses * threadsEach / block(); }
};

constexpr Crowd kCrowds[] = {
    {1, 32, 0},    {1, 256, 0},           {32, 8, 0},           {32, 64, 0},
    {32, 128, 5},  {1024, 4, 0},          {1024, 32, 0},        {1024, 32, 5},
    {16384, 8, 0}, {kMaxAddresses, 1, 0}, {kMaxAddresses, 2, 1}};

template <class Op> void sweepShared(typename Op::Value *out) {
  for (unsigned addresses : {1, 8, 32, 256})
    measure([&] {
      contendShared<Op>
          <<<sms(), kBlock>>>(std::min(2 * addresses, 64u), addresses, out);
    });
}

template <class Op> void sweep(typename Op::Value *slots, void *out) {
  for (const Crowd &c : kCrowds)
    measure([&] {
      contendGlobal<Op>
          <<<c.grid(), c.block()>>>(c.addresses, c.runShift, slots);
    });
  sweepShared<Op>(static_cast<typename Op::Value *>(out));
}

template <class Lock> void sweepLocks(unsigned *out) {
  Buffers buffers;
  Guarded *locks = buffers.zeros<Guarded>(64 * kLockSpacing);
  for (unsigned count : {1, 64}) {
    for (unsigned blocksEach : {1, 4, 16})
      measure([&] {
        lockGlobal<Lock>
            <<<count * blocksEach, 128>>>(64 / blocksEach, 128, count, locks);
      });
    measure([&] { lockGlobal<Lock><<<count * 4, 128>>>(4, 32, count, locks); });
  }
  for (unsigned grid : {32, 128}) {
    measure([&] { lockGlobal<Lock><<<grid, 128>>>(1, 32, 1, locks); });
    measure([&] { lockGlobal<Lock><<<4 * grid, 128>>>(1, 128, 1, locks); });
  }
  for (int warps : {1, 4, 16})
    measure([&] { lockShared<Lock><<<sms(), 32 * warps>>>(128 / warps, out); });
}

template <Worker W> void sweepQueue(unsigned *head, float *out) {
  constexpr unsigned itemsPerBlock = W == Worker::Thread ? 512
                                     : W == Worker::Warp ? 128
                                                         : 32;
  for (int grid : {8, sms(), 4 * sms()})
    for (int work : {1, 512})
      measure([&] {
        drainQueue<W><<<grid, kBlock>>>(grid * itemsPerBlock, work, head, out);
      });
}

int main() {
  Buffers buffers;
  void *out = buffers.zeros<double>(residentThreads());
  unsigned *counter = buffers.zeros<unsigned>(1);
  float *maxima = buffers.zeros<float>(kMaxAddresses);
  for (unsigned addresses : {1, 32, 1024})
    for (unsigned grid : {4, 32, 256})
      measure([&] {
        contendGlobalMax<<<grid, kBlock>>>(addresses, 0, maxima, counter);
      });
  for (unsigned addresses : {32, 1024})
    measure([&] {
      contendGlobalMax<<<128, kBlock>>>(addresses, 5, maxima, counter);
    });
  sweepShared<FloatMax>(static_cast<float *>(out));

  sweep<DoubleMultiply>(buffers.uniform<double>(kMaxAddresses, 1, 2), out);
  sweep<AddAndSubtract<__half>>(buffers.zeros<__half>(kMaxAddresses), out);
  sweep<AddAndSubtract<__half2>>(buffers.zeros<__half2>(kMaxAddresses), out);
  sweep<AddAndSubtract<__nv_bfloat16>>(
      buffers.zeros<__nv_bfloat16>(kMaxAddresses), out);
  sweep<AddAndSubtract<__nv_bfloat162>>(
      buffers.zeros<__nv_bfloat162>(kMaxAddresses), out);

  sweepQueue<Worker::Thread>(counter, static_cast<float *>(out));
  sweepQueue<Worker::Warp>(counter, static_cast<float *>(out));
  sweepQueue<Worker::Block>(counter, static_cast<float *>(out));
  sweepLocks<SpinLock<0>>(static_cast<unsigned *>(out));
  sweepLocks<SpinLock<200>>(static_cast<unsigned *>(out));
  sweepLocks<TicketLock>(static_cast<unsigned *>(out));
}
