// Kernels whose blocks cooperate in clusters through distributed shared memory.
// Clusters run along x. A block never exits while another may use its memory.
#include "../corpus.cuh"

using corpus::Buffers;
using corpus::measure;

#if __CUDA_ARCH__ >= 900
#define CLUSTER_ASM(...) asm volatile(__VA_ARGS__)
#else
#define CLUSTER_ASM(...) __trap()
#endif

__device__ int clusterRank() {
  int rank = 0;
  CLUSTER_ASM("mov.u32 %0, %%cluster_ctarank;" : "=r"(rank));
  return rank;
}

__device__ int clusterSize() {
  int size = 1;
  CLUSTER_ASM("mov.u32 %0, %%cluster_nctarank;" : "=r"(size));
  return size;
}

__device__ void syncCluster() {
  CLUSTER_ASM("barrier.cluster.arrive;\nbarrier.cluster.wait;" :: : "memory");
}

/// The counterpart of a shared variable in the block of this rank.
template <class T> __device__ T *inBlock(T *local, int rank) {
  T *remote = nullptr;
  CLUSTER_ASM("mapa.u64 %0, %1, %2;" : "=l"(remote) : "l"(local), "r"(rank));
  return remote;
}

struct Sum {
  static constexpr float identity = 0;
  static __device__ float combine(float a, float b) { return a + b; }
};

struct Max {
  static constexpr float identity = -3e38f;
  static __device__ float combine(float a, float b) { return fmaxf(a, b); }
};

template <class Op> __device__ float warpReduce(float value) {
  for (int offset = 16; offset > 0; offset /= 2)
    value = Op::combine(value, __shfl_xor_sync(~0u, value, offset));
  return value;
}

/// Gives every thread of the cluster the result.
template <class Op> __device__ float clusterReduce(float value) {
  __shared__ float ofWarp[32], ofBlock;
  const int lane = threadIdx.x % 32;
  value = warpReduce<Op>(value);
  if (lane == 0)
    ofWarp[threadIdx.x / 32] = value;
  __syncthreads();
  if (threadIdx.x < 32) {
    value =
        warpReduce<Op>(lane < blockDim.x / 32 ? ofWarp[lane] : Op::identity);
    if (lane == 0)
      ofBlock = value;
  }
  syncCluster();
  value = warpReduce<Op>(lane < clusterSize() ? *inBlock(&ofBlock, lane)
                                              : Op::identity);
  syncCluster();
  return value;
}

__global__ void clusterDotProduct(int quads, const float4 *x, const float4 *y,
                                  float *partial) {
  float sum = 0;
  for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < quads;
       i += gridDim.x * blockDim.x) {
    const float4 a = x[i], b = y[i];
    sum += a.x * b.x + a.y * b.y + a.z * b.z + a.w * b.w;
  }
  sum = clusterReduce<Sum>(sum);
  if (clusterRank() == 0 && threadIdx.x == 0)
    partial[blockIdx.x / clusterSize()] = sum;
}

/// A cluster to a row. Each block keeps its `share` of it in shared memory.
__global__ void clusterSoftmax(int share, const float *x, float *y) {
  extern __shared__ float held[];
  const std::size_t first = std::size_t{blockIdx.x} * share;
  float most = Max::identity, sum = 0;
  for (int i = threadIdx.x; i < share; i += blockDim.x) {
    held[i] = x[first + i];
    most = fmaxf(most, held[i]);
  }
  most = clusterReduce<Max>(most);
  for (int i = threadIdx.x; i < share; i += blockDim.x) {
    held[i] = __expf(held[i] - most);
    sum += held[i];
  }
  const float scale = 1 / clusterReduce<Sum>(sum);
  for (int i = threadIdx.x; i < share; i += blockDim.x)
    y[first + i] = held[i] * scale;
}

/// A cluster to a periodic plate, a block to a strip of `rows` rows. Each step
/// reads the rows above and below the strip from the neighbouring blocks.
__global__ void clusterHeatStrips(int width, int rows, int steps,
                                  const float *initial, float *result) {
  extern __shared__ float held[];
  const int cells = width * rows, rank = clusterRank(), size = clusterSize();
  float *now = held, *next = held + cells;
  for (int i = threadIdx.x; i < cells; i += blockDim.x)
    now[i] = initial[blockIdx.x * cells + i];
  syncCluster();
  for (int step = 0; step < steps; step++) {
    const float *above = inBlock(now, (rank + size - 1) % size) + cells - width;
    const float *below = inBlock(now, (rank + 1) % size);
    for (int i = threadIdx.x; i < cells; i += blockDim.x) {
      const int row = i / width, column = i % width;
      const float north = row == 0 ? above[column] : now[i - width];
      const float south = row == rows - 1 ? below[column] : now[i + width];
      const float west = now[column == 0 ? i + width - 1 : i - 1];
      const float east = now[column == width - 1 ? i - column : i + 1];
      next[i] = 0.2f * (now[i] + north + south + west + east);
    }
    syncCluster();
    float *old = now;
    now = next;
    next = old;
  }
  for (int i = threadIdx.x; i < cells; i += blockDim.x)
    result[blockIdx.x * cells + i] = now[i];
}

/// A cluster to a square matrix with 32 rows for each block. Blocks scatter
/// their rows into the blocks that will write them out as columns.
__global__ void clusterTranspose(const float *in, float *out) {
  extern __shared__ float held[];
  const int side = 32 * clusterSize(), rank = clusterRank();
  const int lane = threadIdx.x % 32, warp = threadIdx.x / 32,
            warps = blockDim.x / 32;
  const std::size_t first = std::size_t{blockIdx.x} * 32 * side;
  syncCluster();
  for (int target = 0; target < side / 32; target++) {
    float *tile = inBlock(held, target) + rank * 32 * 33;
    for (int row = warp; row < 32; row += warps)
      tile[row * 33 + lane] = in[first + row * side + 32 * target + lane];
  }
  syncCluster();
  for (int row = warp; row < 32; row += warps)
    for (int column = lane; column < side; column += 32)
      out[first + row * side + column] = held[column * 33 + row];
}

/// Counts hashed indices in a table that is spread over the cluster, with
/// `binsEach` bins in every block.
__global__ void clusterHashHistogram(int n, unsigned binsEach,
                                     unsigned *counts) {
  extern __shared__ unsigned bins[];
  const unsigned allBins = binsEach * clusterSize();
  for (unsigned i = threadIdx.x; i < binsEach; i += blockDim.x)
    bins[i] = 0;
  syncCluster();
  for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n;
       i += gridDim.x * blockDim.x) {
    unsigned hash = i * 2654435761u;
    hash = (hash ^ hash >> 15) * 2246822519u;
    const unsigned bin = __umulhi(hash, allBins);
    atomicAdd(inBlock(bins, bin / binsEach) + bin % binsEach, 1u);
  }
  syncCluster();
  for (unsigned i = threadIdx.x; i < binsEach; i += blockDim.x)
    atomicAdd(&counts[clusterRank() * binsEach + i], bins[i]);
}

/// A cluster to a system with a body for each thread. Blocks copy one another's
/// bodies in turn and sum their potential.
__global__ void clusterPotential(const float4 *bodies, float *potential) {
  __shared__ float4 own[512], visiting[512];
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  const int rank = clusterRank(), size = clusterSize();
  const float4 self = own[threadIdx.x] = bodies[i];
  syncCluster();
  float sum = 0;
  for (int hop = 0; hop < size; hop++) {
    visiting[threadIdx.x] = inBlock(own, (rank + hop) % size)[threadIdx.x];
    __syncthreads();
    for (int j = 0; j < blockDim.x; j++) {
      const float4 other = visiting[j];
      const float dx = other.x - self.x, dy = other.y - self.y,
                  dz = other.z - self.z;
      sum -= other.w * rsqrtf(dx * dx + dy * dy + dz * dz + 1e-4f);
    }
    __syncthreads();
  }
  potential[i] = sum;
  syncCluster();
}

struct Launch {
  int clusters, size, block;
  int sharedWords = 0;
};

template <class... Parameters, class... Arguments>
void measureClusters(void (*kernel)(Parameters...), Launch launch,
                     Arguments... arguments) {
  cudaLaunchAttribute attribute = {};
  attribute.id = cudaLaunchAttributeClusterDimension;
  attribute.val.clusterDim = {static_cast<unsigned>(launch.size), 1, 1};
  cudaLaunchConfig_t config = {};
  config.gridDim = launch.clusters * launch.size;
  config.blockDim = launch.block;
  config.dynamicSmemBytes = 4 * launch.sharedWords;
  config.attrs = &attribute;
  config.numAttrs = 1;
  corpus::check(
      cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize,
                           config.dynamicSmemBytes),
      "shared memory");
  measure([&] { cudaLaunchKernelEx(&config, kernel, arguments...); });
}

int main() {
  int major = 0;
  corpus::check(
      cudaDeviceGetAttribute(&major, cudaDevAttrComputeCapabilityMajor, 0),
      "the GPU");
  if (major < 9)
    return 0;
  Buffers b;
  constexpr int Most = 1 << 26;
  const float *x = b.uniform<float>(Most), *y = b.uniform<float>(Most);
  const auto *x4 = reinterpret_cast<const float4 *>(x),
             *y4 = reinterpret_cast<const float4 *>(y);
  float *out = b.zeros<float>(Most);
  unsigned *counts = b.zeros<unsigned>(1 << 17);

  for (int size : {2, 4, 8}) {
    for (int n : {200'000, 3'000'000, 60'000'000})
      for (int blocks : {16, 256, 4'096})
        measureClusters(clusterDotProduct,
                        {blocks / size, size, blocks == 16 ? 1'024 : 256},
                        n / 4, x4, y4, out);
    for (int columns : {4'096, 16'000, 50'000})
      for (int rows : {4, 120, 1'200})
        measureClusters(
            clusterSoftmax,
            {rows, size, columns == 4'096 ? 128 : 512, columns / size},
            columns / size, x, out);
    for (int width : {64, 200})
      for (int plates : {1, 30, 400})
        for (int steps : {4, 60}) {
          const int rows = width / size;
          if (2 * 4 * width * rows <= 100'000)
            measureClusters(
                clusterHeatStrips,
                {plates, size, width == 64 ? 128 : 512, 2 * width * rows},
                width, rows, steps, x, out);
        }
    for (int elements : {1 << 18, 1 << 22, Most})
      for (int block : {128, 512})
        measureClusters(
            clusterTranspose,
            {elements / (1'024 * size * size), size, block, 32 * 33 * size}, x,
            out);
    for (int n : {300'000, 8'000'000})
      for (int binsEach : {500, 12'000})
        for (int blocks : {64, 256})
          measureClusters(clusterHashHistogram,
                          {blocks / size, size, 512, binsEach}, n, binsEach,
                          counts);
    for (int systems : {1, 40, 600})
      for (int block : {128, 512})
        measureClusters(clusterPotential, {systems, size, block}, x4, out);
  }
}
