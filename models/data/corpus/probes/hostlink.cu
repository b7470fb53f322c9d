// Bandwidth and latency of pinned host memory that is mapped into the GPU's
// address space. Parameters named `host` point there.
#include "probe.cuh"

#include <cstring>

using namespace probe;

constexpr std::size_t kHostBytes = 64 * MiB;

/// Zeroed host memory that kernels reach over the link to the host.
class MappedMemory {
public:
  explicit MappedMemory(std::size_t bytes) {
    corpus::check(cudaHostAlloc(&host, bytes, cudaHostAllocMapped),
                  "cudaHostAlloc");
    std::memset(host, 0, bytes);
    corpus::check(cudaHostGetDevicePointer(&device, host, 0),
                  "cudaHostGetDevicePointer");
  }
  MappedMemory(const MappedMemory &) = delete;
  MappedMemory &operator=(const MappedMemory &) = delete;
  ~MappedMemory() { cudaFreeHost(host); }

  template <class T> T *as() const { return static_cast<T *>(device); }

private:
  void *host = nullptr, *device = nullptr;
};

template <class T>
__global__ void readHost(unsigned count, const T *host, unsigned *out) {
  unsigned seen = 0;
  for (unsigned i = globalThread(); i < count; i += gridDim.x * blockDim.x)
    seen += digest(host[i]);
  out[globalThread()] = seen;
}

template <class T> __global__ void writeHost(unsigned count, T *host) {
  for (unsigned i = globalThread(); i < count; i += gridDim.x * blockDim.x)
    host[i] = splat<T>(i);
}

/// Uses both directions of the link at once.
template <class T>
__global__ void copyWithinHost(unsigned count, const T *hostIn, T *hostOut) {
  for (unsigned i = globalThread(); i < count; i += gridDim.x * blockDim.x)
    hostOut[i] = hostIn[i];
}

__global__ void readHostStrided(unsigned stride, const unsigned *host,
                                unsigned *out) {
  out[globalThread()] = host[globalThread() * stride];
}

__global__ void writeHostStrided(unsigned stride, unsigned *host) {
  host[globalThread() * stride] = threadIdx.x;
}

/// Every block reads the same words, which shows whether a cache keeps them.
__global__ void rereadHost(unsigned count, const unsigned *host,
                           unsigned *out) {
  unsigned seen = 0;
  for (unsigned i = threadIdx.x; i < count; i += blockDim.x)
    seen += host[i];
  out[globalThread()] = seen;
}

/// Each address waits for the previous load, which yields zero.
__global__ void walkHost(unsigned stride, int steps, const unsigned *hostZeros,
                         unsigned *out) {
  unsigned index = threadIdx.x;
  for (int step = 0; step < steps; ++step)
    index += stride + hostZeros[index];
  out[threadIdx.x] = index;
}

/// Waits for each store to become visible to the host.
__global__ void publishToHost(int steps, volatile unsigned *host) {
  for (int step = 0; step < steps; ++step) {
    host[step * 32 + threadIdx.x] = step;
    __threadfence_system();
  }
}

/// One atomic per thread. `addresses` is a power of two.
template <bool UseResult>
__global__ void addToHost(unsigned addresses, unsigned stride, unsigned *host,
                          unsigned *out) {
  const unsigned i = globalThread();
  const unsigned old = atomicAdd(host + (i & (addresses - 1)) * stride, i);
  if (UseResult)
    out[i] = old;
}

/// Each operand is the previous result.
__global__ void addToHostDependent(int steps, unsigned *host, unsigned *out) {
  unsigned value = threadIdx.x;
  for (int step = 0; step < steps; ++step)
    value = atomicAdd(host + threadIdx.x, value);
  out[threadIdx.x] = value;
}

template <class T>
void sweepStreams(const MappedMemory &memory, unsigned *out) {
  T *host = memory.as<T>();
  const auto run = [&](int grid, unsigned count) {
    measure([&] { readHost<<<grid, 256>>>(count, host, out); });
    measure([&] { writeHost<<<grid, 256>>>(count, host); });
    measure([&] {
      copyWithinHost<<<grid, 256>>>(count, host,
                                    host + kHostBytes / 2 / sizeof(T));
    });
  };
  run(1, 1 << 15);
  run(16, 1 << 18);
  run(sms(), 1 << 16);
  run(sms(), 1 << 19);
  run(8 * sms(), 1 << 21);
}

int main() {
  Buffers buffers;
  unsigned *out = buffers.zeros<unsigned>(residentThreads());
  const MappedMemory memory(kHostBytes), zeros(kHostBytes);
  unsigned *host = memory.as<unsigned>();

  sweepStreams<unsigned char>(memory, out);
  sweepStreams<unsigned>(memory, out);
  sweepStreams<uint2>(memory, out);
  sweepStreams<uint4>(memory, out);
  for (unsigned stride : {2, 4, 8, 16, 32, 128, 1024})
    for (unsigned threads : {4096, 65536}) {
      const unsigned grid =
          std::min<unsigned>(threads, kHostBytes / sizeof(unsigned) / stride) /
          256;
      measure([&] { readHostStrided<<<grid, 256>>>(stride, host, out); });
      measure([&] { writeHostStrided<<<grid, 256>>>(stride, host); });
    }
  for (unsigned count : {256, 16384})
    for (int grid : {1, 16, 2 * sms()})
      measure([&] { rereadHost<<<grid, 256>>>(count, host, out); });
  for (unsigned stride : {0, 1, 32, 1024, 16384})
    for (int lanes : {1, 32})
      measure([&] {
        walkHost<<<1, lanes>>>(stride, 16 * lanes + 128, zeros.as<unsigned>(),
                               out);
      });
  for (int steps : {16, 256})
    for (int lanes : {1, 32})
      measure([&] { publishToHost<<<1, lanes>>>(steps, host); });

  for (unsigned addresses : {1, 32, 1024})
    for (unsigned stride : {1, 32}) {
      if (addresses == 1 && stride != 1)
        continue;
      for (int grid : {1, 8}) {
        measure([&] {
          addToHost<false><<<grid, 256>>>(addresses, stride, host, out);
        });
        measure([&] {
          addToHost<true><<<grid, 256>>>(addresses, stride, host, out);
        });
      }
    }
  for (int steps : {16, 64})
    for (int lanes : {1, 32})
      measure([&] { addToHostDependent<<<1, lanes>>>(steps, host, out); });
}
