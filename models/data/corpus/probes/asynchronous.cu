// Latency and bandwidth of asynchronous copies and of remote shared memory, and
// the cost of the barriers that go with them.
#include "probe.cuh"

using namespace probe;

#if __CUDA_ARCH__ >= 900
#define HOPPER_ASM(...) asm volatile(__VA_ARGS__)
#else
#define HOPPER_ASM(...) __trap()
#endif

constexpr unsigned kInL2 = 16 * MiB, kInDram = 256 * MiB;
constexpr unsigned kMostDepth = 8;

__device__ unsigned sharedAddress(const void *pointer) {
  return static_cast<unsigned>(__cvta_generic_to_shared(pointer));
}

template <class T> __device__ void copyAsync(T *to, const T *from) {
  if constexpr (sizeof(T) == 16)
    asm volatile(
        "cp.async.cg.shared.global [%0], [%1], 16;" ::"r"(sharedAddress(to)),
        "l"(__cvta_generic_to_global(from))
        : "memory");
  else
    asm volatile(
        "cp.async.ca.shared.global [%0], [%1], %2;" ::"r"(sharedAddress(to)),
        "l"(__cvta_generic_to_global(from)), "n"(sizeof(T))
        : "memory");
  asm volatile("cp.async.commit_group;" ::: "memory");
}

/// Each thread keeps `Depth` copies in flight and reads each as it lands. The
/// grid wraps around `count` elements, a power of two.
template <class T, int Depth>
__global__ void copyPipeline(int steps, unsigned count, const T *in,
                             unsigned *out) {
  __shared__ T stages[Depth][256];
  const unsigned threads = gridDim.x * blockDim.x;
  unsigned next = globalThread(), seen = 0;
#pragma unroll
  for (int stage = 0; stage < Depth; ++stage, next += threads)
    copyAsync(&stages[stage][threadIdx.x], in + (next & (count - 1)));
#pragma unroll 1
  for (int step = 0; step < steps; ++step, next += threads) {
    T *slot = &stages[static_cast<unsigned>(step) % Depth][threadIdx.x];
    asm volatile("cp.async.wait_group %0;" ::"n"(Depth - 1) : "memory");
    seen += digest(*slot);
    copyAsync(slot, in + (next & (count - 1)));
  }
  asm volatile("cp.async.wait_all;" ::: "memory");
  out[globalThread()] = seen;
}

__device__ void initBarrier(std::uint64_t *barrier, unsigned arrivals) {
  HOPPER_ASM(
      "mbarrier.init.shared::cta.b64 [%0], %1;" ::"r"(sharedAddress(barrier)),
      "r"(arrivals) : "memory");
}

__device__ void arrive(std::uint64_t *barrier) {
  HOPPER_ASM("mbarrier.arrive.shared::cta.b64 _, [%0];" ::"r"(
      sharedAddress(barrier)) : "memory");
}

__device__ void waitForPhase(std::uint64_t *barrier, unsigned phase) {
  unsigned done = 0;
  while (!done)
    HOPPER_ASM(
        "{ .reg .pred p;\n"
        "mbarrier.try_wait.parity.shared::cta.b64 p, [%1], %2;\n"
        "selp.u32 %0, 1, 0, p; }" : "=r"(done) : "r"(sharedAddress(barrier)),
        "r"(phase & 1) : "memory");
}

__device__ void fenceAsyncProxy() {
  HOPPER_ASM("fence.proxy.async.shared::cta;" :: : "memory");
}

/// Each block, of one thread, keeps `Depth` bulk loads of `bytes` in flight.
/// `bytes` and `footprint` are powers of two.
template <unsigned Depth>
__global__ void bulkLoads(unsigned steps, unsigned bytes, unsigned footprint,
                          const char *in, unsigned *out) {
  extern __shared__ __align__(128) unsigned staged[];
  __shared__ __align__(128) std::uint64_t landed[2 * kMostDepth];
  for (unsigned stage = 0; stage < Depth; ++stage)
    initBarrier(landed + stage, 1);
  fenceAsyncProxy();
#pragma unroll 1
  for (unsigned step = 0; step < steps + Depth; ++step) {
    const unsigned stage = step % Depth;
    if (step >= Depth)
      waitForPhase(landed + stage, step / Depth - 1);
    if (step < steps)
      HOPPER_ASM(
          "mbarrier.arrive.expect_tx.shared::cta.b64 _, [%3], %2;\n"
          "cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes "
          "[%0], [%1], %2, [%3];" ::"r"(sharedAddress(staged) + stage * bytes),
          "l"(__cvta_generic_to_global(
              in +
              ((step * gridDim.x + blockIdx.x) * bytes & (footprint - 1)))),
          "r"(bytes), "r"(sharedAddress(landed + stage)) : "memory");
  }
  out[blockIdx.x] = staged[0];
}

/// The first thread of each block keeps `Depth` bulk stores in flight.
template <unsigned Depth>
__global__ void bulkStores(unsigned steps, unsigned bytes, unsigned footprint,
                           char *out) {
  extern __shared__ __align__(128) unsigned staged[];
  for (unsigned i = threadIdx.x; i < bytes / 4; i += blockDim.x)
    staged[i] = i;
  fenceAsyncProxy();
  __syncthreads();
  if (threadIdx.x != 0)
    return;
#pragma unroll 1
  for (unsigned step = 0; step < steps; ++step)
    HOPPER_ASM(
        "cp.async.bulk.global.shared::cta.bulk_group [%0], [%1], %2;\n"
        "cp.async.bulk.commit_group;\n"
        "cp.async.bulk.wait_group %3;" ::"l"(__cvta_generic_to_global(
            out + ((step * gridDim.x + blockIdx.x) * bytes & (footprint - 1)))),
        "r"(sharedAddress(staged)), "r"(bytes), "n"(Depth - 1) : "memory");
  HOPPER_ASM("cp.async.bulk.wait_group 0;" :: : "memory");
}

/// The two halves of a block signal each other in turn.
__global__ void mbarrierPingPong(int steps, unsigned *out) {
  __shared__ std::uint64_t ping, pong;
  const unsigned side = blockDim.x / 2;
  if (threadIdx.x == 0) {
    initBarrier(&ping, side);
    initBarrier(&pong, side);
  }
  __syncthreads();
  for (int step = 0; step < steps; ++step) {
    if (threadIdx.x < side) {
      arrive(&ping);
      waitForPhase(&pong, step);
    } else {
      waitForPhase(&ping, step);
      arrive(&pong);
    }
  }
  __syncthreads();
  out[globalThread()] = steps;
}

/// The same exchange through two named barriers.
__global__ void namedPingPong(int steps, unsigned *out) {
  if (threadIdx.x < blockDim.x / 2) {
    for (int step = 0; step < steps; ++step)
      asm volatile("bar.arrive 1, %0;\nbar.sync 2, %0;" ::"r"(blockDim.x)
                   : "memory");
  } else {
    for (int step = 0; step < steps; ++step)
      asm volatile("bar.sync 1, %0;\nbar.arrive 2, %0;" ::"r"(blockDim.x)
                   : "memory");
  }
  __syncthreads();
  out[globalThread()] = steps;
}

/// Every `group` threads share a barrier of their own.
__global__ void namedGroups(int steps, unsigned group, unsigned *out) {
  const unsigned name = 1 + threadIdx.x / group;
  for (int step = 0; step < steps; ++step)
    asm volatile("bar.sync %0, %1;" ::"r"(name), "r"(group) : "memory");
  out[globalThread()] = steps;
}

__device__ void syncCluster() {
  HOPPER_ASM("barrier.cluster.arrive;\nbarrier.cluster.wait;" :: : "memory");
}

/// Where `pointer` lies in the block `hop` ranks further round the cluster.
__device__ unsigned remoteAddress(const void *pointer, unsigned hop) {
  unsigned address = 0;
  HOPPER_ASM("{ .reg .u32 rank, size;\n"
             "mov.u32 rank, %%cluster_ctarank;\n"
             "mov.u32 size, %%cluster_nctarank;\n"
             "add.u32 rank, rank, %2;\n"
             "rem.u32 rank, rank, size;\n"
             "mapa.shared::cluster.u32 %0, %1, rank; }" : "=r"(address) : "r"(
                 sharedAddress(pointer)),
             "r"(hop));
  return address;
}

/// A relaxed arrival leaves out the memory fence.
template <bool Relaxed>
__global__ void clusterBarriers(int steps, unsigned *out) {
  for (int step = 0; step < steps; ++step) {
    if constexpr (Relaxed)
      HOPPER_ASM(
          "barrier.cluster.arrive.relaxed;\nbarrier.cluster.wait;" :: : "memor"
                                                                        "y");
    else
      syncCluster();
  }
  out[globalThread()] = steps;
}

enum class Remote { Chase, Load4, Load16, Store16, Add };

template <Remote Access>
__global__ void remoteShared(int steps, unsigned hop, unsigned *out) {
  constexpr unsigned bytes = 16 * KiB;
  constexpr unsigned width =
      Access == Remote::Load16 || Access == Remote::Store16 ? 16 : 4;
  __shared__ __align__(16) unsigned ring[bytes / 4];
  for (unsigned i = threadIdx.x; i < bytes / 4; i += blockDim.x)
    ring[i] = (4 * i + 128) % bytes;
  syncCluster();
  const unsigned base = remoteAddress(ring, hop);
  unsigned offset = threadIdx.x * width, seen = 0;
#pragma unroll 8
  for (int step = 0; step < steps; ++step) {
    [[maybe_unused]] const unsigned address = base + offset;
    uint4 v = {};
    if constexpr (Access == Remote::Chase || Access == Remote::Load4)
      HOPPER_ASM("ld.shared::cluster.u32 %0, [%1];" : "=r"(v.x) : "r"(
          address) : "memory");
    else if constexpr (Access == Remote::Load16)
      HOPPER_ASM(
          "ld.shared::cluster.v4.u32 {%0, %1, %2, %3}, [%4];" : "=r"(v.x),
          "=r"(v.y), "=r"(v.z), "=r"(v.w) : "r"(address) : "memory");
    else if constexpr (Access == Remote::Store16)
      HOPPER_ASM(
          "st.shared::cluster.v4.u32 [%0], {%1, %1, %1, %1};" ::"r"(address),
          "r"(steps) : "memory");
    else
      HOPPER_ASM("red.relaxed.cluster.shared::cluster.add.u32 [%0], %1;" ::"r"(
                     address),
                 "r"(steps) : "memory");
    seen += digest(v);
    offset =
        Access == Remote::Chase ? v.x : (offset + blockDim.x * width) % bytes;
  }
  // No block may exit while another still uses its memory.
  syncCluster();
  out[globalThread()] = seen + ring[threadIdx.x];
}

template <class... Parameters, class... Arguments>
void measureClusters(void (*kernel)(Parameters...), unsigned clusters,
                     unsigned size, unsigned block, Arguments... arguments) {
  cudaLaunchAttribute attribute = {};
  attribute.id = cudaLaunchAttributeClusterDimension;
  attribute.val.clusterDim = {size, 1, 1};
  cudaLaunchConfig_t config = {};
  config.gridDim = clusters * size;
  config.blockDim = block;
  config.attrs = &attribute;
  config.numAttrs = 1;
  measure([&] { cudaLaunchKernelEx(&config, kernel, arguments...); });
}

template <class T, int Depth>
void sweepCopies(const char *data, unsigned *out) {
  const auto run = [&](int grid, int block, int steps, unsigned footprint) {
    measure([&] {
      copyPipeline<T, Depth><<<grid, block>>>(
          steps, footprint / sizeof(T), reinterpret_cast<const T *>(data), out);
    });
  };
  const int wholeBuffer = kInDram / (sms() * 256 * sizeof(T));
  run(1, 32, 512, kInL2);
  run(sms(), 256, 512, kInL2);
  run(sms(), 256, wholeBuffer, kInDram);
  run(4 * sms(), 256, wholeBuffer / 4, kInDram);
}

template <class T> void sweepCopyDepths(const char *data, unsigned *out) {
  sweepCopies<T, 1>(data, out);
  sweepCopies<T, 2>(data, out);
  sweepCopies<T, 4>(data, out);
  sweepCopies<T, 8>(data, out);
}

template <unsigned Depth> void sweepBulkLoads(const char *data, unsigned *out) {
  corpus::check(
      cudaFuncSetAttribute(bulkLoads<Depth>,
                           cudaFuncAttributeMaxDynamicSharedMemorySize,
                           kMostDepth * 16 * KiB),
      "shared memory");
  for (unsigned bytes : {512, 4096, 16384}) {
    const auto run = [&](int grid, unsigned steps, unsigned footprint) {
      measure([&] {
        bulkLoads<Depth>
            <<<grid, 1, Depth * bytes>>>(steps, bytes, footprint, data, out);
      });
    };
    run(1, 256, kInL2);
    run(sms(), 256, kInL2);
    run(sms(), kInDram / 2 / (sms() * bytes), kInDram);
  }
}

template <unsigned Depth> void sweepBulkStores(char *data) {
  for (unsigned bytes : {1024, 16384}) {
    const auto run = [&](int grid, unsigned steps, unsigned footprint) {
      measure([&] {
        bulkStores<Depth><<<grid, 128, bytes>>>(steps, bytes, footprint, data);
      });
    };
    run(1, 256, kInL2);
    run(sms(), 256, kInL2);
    run(sms(), kInDram / 2 / (sms() * bytes), kInDram);
  }
}

template <Remote Access> void sweepRemote(unsigned *out) {
  const unsigned block = Access == Remote::Chase ? 32 : 512;
  measureClusters(remoteShared<Access>, 1, 2, block, 512, 0u, out);
  measureClusters(remoteShared<Access>, 1, 2, block, 512, 1u, out);
  for (unsigned size : {2, 4, 8})
    measureClusters(remoteShared<Access>, sms() * 3 / 4 / size, size, block,
                    512, 1u, out);
}

int main() {
  Buffers buffers;
  char *data = buffers.uniform<char>(kInDram, 0, 100);
  unsigned *out = buffers.zeros<unsigned>(residentThreads());
  sweepCopyDepths<unsigned>(data, out);
  sweepCopyDepths<uint2>(data, out);
  sweepCopyDepths<uint4>(data, out);
  for (int block : {64, 256, 1024})
    for (int grid : {1, 2 * sms()})
      measure([&] { namedPingPong<<<grid, block>>>(1024, out); });
  for (unsigned group : {32, 64, 128, 256})
    for (int groups : {1, 4})
      measure(
          [&] { namedGroups<<<sms(), group * groups>>>(2048, group, out); });
  if (property<cudaDevAttrComputeCapabilityMajor>() < 9)
    return 0;

  for (int block : {64, 256, 1024})
    for (int grid : {1, 2 * sms()})
      measure([&] { mbarrierPingPong<<<grid, block>>>(512, out); });
  sweepBulkLoads<1>(data, out);
  sweepBulkLoads<2>(data, out);
  sweepBulkLoads<4>(data, out);
  sweepBulkLoads<8>(data, out);
  sweepBulkStores<1>(data);
  sweepBulkStores<4>(data);
  for (unsigned size : {1, 2, 4, 8})
    for (unsigned block : {32, 512}) {
      measureClusters(clusterBarriers<false>, 1, size, block, 256, out);
      measureClusters(clusterBarriers<false>, sms() / size, size, block, 256,
                      out);
      measureClusters(clusterBarriers<true>, 1, size, block, 256, out);
    }
  sweepRemote<Remote::Chase>(out);
  sweepRemote<Remote::Load4>(out);
  sweepRemote<Remote::Load16>(out);
  sweepRemote<Remote::Store16>(out);
  sweepRemote<Remote::Add>(out);
}
