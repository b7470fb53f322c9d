// C = A * B^T in bf16 with wgmma and TMA, from one synchronous warpgroup to
// persistent, warp-specialised clusters. A is m x k and B is n x k.
#include "../hopper.cuh"

using namespace corpus;

using bf16 = __nv_bfloat16;

// A stage holds one swizzled row of this many elements for each row of A and B.
constexpr int depth = 64, rowBytes = depth * sizeof(bf16);

/// Starts one stage's products for a warpgroup with Slabs * 64 rows.
template <int Slabs, int Count>
__device__ __forceinline__ void multiplyStage(float (&sum)[Slabs][Count],
                                              const char *a, const char *b) {
  beginProducts();
#pragma unroll
  for (int slab = 0; slab < Slabs; ++slab)
#pragma unroll
    for (int byte = 0; byte < rowBytes; byte += 32)
      wgmma(sum[slab], descriptor(a + slab * 64 * rowBytes + byte),
            descriptor(b + byte));
  commitProducts();
}

template <int Slabs, int Count>
__device__ __forceinline__ void storeSlabs(bf16 *c, int n, int top, int left,
                                           const float (&sum)[Slabs][Count]) {
  c += size_t(top + threadIdx.x / 32 % 4 * 16) * n + left;
#pragma unroll
  for (int slab = 0; slab < Slabs; ++slab)
    storeRows(c + slab * 64 * n, n, sum[slab]);
}

/// Loads a stage, waits for it and multiplies it, with nothing overlapped.
template <int Groups, int Rows, int Columns>
__global__ void __launch_bounds__(128 * Groups)
    wgmmaGemmSynchronous(const __grid_constant__ CUtensorMap a,
                         const __grid_constant__ CUtensorMap b,
                         bf16 *__restrict__ c, int n, int k) {
  __shared__ Barrier full;
  char *tileA = alignedShared(), *tileB = tileA + Rows * rowBytes;
  const int top = blockIdx.y * Rows, left = blockIdx.x * Columns;
  const int groupRow = warpgroup() * (Rows / Groups);
  if (threadIdx.x == 0) {
    full.init(1);
    publishBarriers();
  }
  float sum[Rows / Groups / 64][Columns / 2] = {};
#pragma unroll 1
  for (int step = 0; step < k / depth; ++step) {
    __syncthreads();
    if (threadIdx.x == 0) {
      full.arriveExpecting((Rows + Columns) * rowBytes);
      loadBox(tileA, a, top, step * depth, full);
      loadBox(tileB, b, left, step * depth, full);
    }
    full.wait(step);
    __syncwarp();
    pin(sum);
    multiplyStage(sum, tileA + groupRow * rowBytes, tileB);
    waitForProducts<0>();
    pin(sum);
  }
  storeSlabs(c, n, top + groupRow, left, sum);
}

/// The blocks of a cluster take tiles above one another, and so share B.
template <int Consumers, int Columns, int Stages, bool Persistent = false,
          int Cluster = 1, bool TmaStore = false>
struct Design {
  static constexpr int consumers = Consumers, threads = 128 * (Consumers + 1);
  static constexpr int rows = 128, columns = Columns, stages = Stages,
                       cluster = Cluster;
  static constexpr bool persistent = Persistent, tmaStore = TmaStore;
  static constexpr int stageBytes = (rows + Columns) * rowBytes;
  static constexpr int sharedBytes =
      Stages * stageBytes + TmaStore * rows * Columns * 2 + swizzlePeriod;
};

/// Calls `visit(top, left)` for each of the block's tiles. Persistent blocks go
/// down bands of 2048 rows column by column, which keeps their operands in L2.
template <class D, class Visit>
__device__ __forceinline__ void forEachTile(int m, int n, Visit visit) {
  if constexpr (D::persistent) {
    constexpr int height = D::rows * D::cluster, band = 2048 / height;
    const int down = m / height, across = n / D::columns;
    for (int unit = blockIdx.x / D::cluster; unit < down * across;
         unit += gridDim.x / D::cluster) {
      const int first = unit / (band * across) * band,
                within = unit % (band * across);
      const int tall = min(band, down - first);
      visit((first + within % tall) * height +
                blockIdx.x % D::cluster * D::rows,
            within / tall * D::columns);
    }
  } else {
    static_assert(D::cluster == 1);
    visit(blockIdx.y * D::rows, blockIdx.x * D::columns);
  }
}

/// Sends a warpgroup's 64 rows to C through swizzled 64 x 64 boxes.
template <int Count>
__device__ __forceinline__ void
storeThroughShared(const CUtensorMap &c, int top, int left, char *boxes,
                   int barrier, const float (&sum)[Count]) {
  using Box = SharedTile<rowBytes, Layout::swizzled>;
  constexpr int boxBytes = 64 * rowBytes;
  const int thread = threadIdx.x % 128, lane = thread % 32;
  if (thread == 0)
    waitForStoreSources<0>();
  __syncwarp();
  syncWarpgroup(barrier);
#pragma unroll
  for (int j = 0; j < Count / 8; ++j)
    storeMatrices(
        boxes + j / 4 * boxBytes +
            Box::offset(thread / 32 * 16 + lane % 16, j % 4 * 2 + lane / 16),
        sum + 8 * j);
  fenceAsyncProxy();
  syncWarpgroup(barrier);
  if (thread == 0) {
#pragma unroll
    for (int box = 0; box < Count / 32; ++box)
      storeBox(c, top, left + 64 * box, boxes + box * boxBytes);
    commitStores();
  }
}

/// One thread of warpgroup 0 fills a queue of stages; the others multiply.
template <class D>
__global__ void __launch_bounds__(D::threads, 1)
    wgmmaGemmSpecialised(const __grid_constant__ CUtensorMap a,
                         const __grid_constant__ CUtensorMap b,
                         const __grid_constant__ CUtensorMap mapC,
                         bf16 *__restrict__ c, int m, int n, int k) {
  __shared__ Barrier full[D::stages], empty[D::stages];
  char *ring = alignedShared();
  if (threadIdx.x == 0) {
    // A stage is empty once every consumer warp of the cluster has left it.
    for (int stage = 0; stage < D::stages; ++stage) {
      full[stage].init(1);
      empty[stage].init(4 * D::consumers * D::cluster);
    }
    publishBarriers();
  }
  if constexpr (D::cluster > 1)
    syncCluster();
  else
    __syncthreads();

  const int group = warpgroup(), steps = k / depth;
  unsigned turn = 0;
  if (group == 0) {
    if constexpr (D::consumers == 2)
      shrinkProducerRegisters();
    if (threadIdx.x != 0)
      return;
    forEachTile<D>(m, n, [&](int top, int left) CORPUS_INLINE {
      for (int step = 0; step < steps; ++step, ++turn) {
        const int stage = turn % D::stages;
        char *tileA = ring + stage * D::stageBytes,
             *tileB = tileA + D::rows * rowBytes;
        empty[stage].wait(int(turn / D::stages) - 1);
        full[stage].arriveExpecting(D::stageBytes);
        loadBox(tileA, a, top, step * depth, full[stage]);
        if constexpr (D::cluster > 1) {
          const int share = blockIdx.x % D::cluster * (D::columns / D::cluster);
          multicastBox(tileB + share * rowBytes, b, left + share, step * depth,
                       full[stage], (1 << D::cluster) - 1);
        } else {
          loadBox(tileB, b, left, step * depth, full[stage]);
        }
      }
    });
    // The block must outlive the other blocks' arrivals at its barriers.
    if constexpr (D::cluster > 1)
      for (int i = 0; i < D::stages; ++i, ++turn)
        empty[turn % D::stages].wait(int(turn / D::stages) - 1);
  } else {
    if constexpr (D::consumers == 2)
      growConsumerRegisters();
    constexpr int groupRows = D::rows / D::consumers;
    const int groupRow = (group - 1) * groupRows, lane = threadIdx.x % 32;
    const auto releasePrevious = [&] {
      Barrier &barrier = empty[(turn - 1) % D::stages];
      if (lane < D::cluster) {
        if constexpr (D::cluster > 1)
          barrier.arriveAt(lane);
        else
          barrier.arrive();
      }
    };
    forEachTile<D>(m, n, [&](int top, int left) CORPUS_INLINE {
      float sum[groupRows / 64][D::columns / 2] = {};
      pin(sum);
#pragma unroll 1
      for (int step = 0; step < steps; ++step, ++turn) {
        const int stage = turn % D::stages;
        const char *tileA = ring + stage * D::stageBytes;
        full[stage].wait(turn / D::stages);
        __syncwarp();
        multiplyStage(sum, tileA + groupRow * rowBytes,
                      tileA + D::rows * rowBytes);
        waitForProducts<1>();
        if (step > 0)
          releasePrevious();
      }
      __syncwarp();
      waitForProducts<0>();
      pin(sum);
      releasePrevious();
      if constexpr (D::tmaStore) {
        static_assert(groupRows == 64);
        storeThroughShared(mapC, top + groupRow, left,
                           ring + D::stages * D::stageBytes +
                               groupRow * D::columns * 2,
                           group, sum[0]);
      } else {
        storeSlabs(c, n, top + groupRow, left, sum);
      }
    });
    if (D::tmaStore && threadIdx.x % 128 == 0)
      waitForStoreSources<0>();
  }
}

struct Operands {
  template <int Groups, int Rows, int Columns> void synchronous() const {
    run(c, wgmmaGemmSynchronous<Groups, Rows, Columns>,
        {dim3(s.n / Columns, s.m / Rows), 128 * Groups,
         (Rows + Columns) * rowBytes + swizzlePeriod},
        tensorMap(a, s.m, s.k, Rows, depth),
        tensorMap(b, s.n, s.k, Columns, depth), c.data, s.n, s.k);
  }

  template <class D> void specialised() const {
    if (s.m % (D::rows * D::cluster) != 0)
      return;
    dim3 grid(s.n / D::columns, s.m / D::rows);
    // A check has few blocks, so that each takes several tiles.
    const unsigned resident =
        checking() ? 2 : multiprocessors() / D::cluster * D::cluster;
    if (D::persistent)
      grid = dim3(std::min(grid.x * grid.y, resident));
    run(c, wgmmaGemmSpecialised<D>,
        {grid, D::threads, D::sharedBytes, D::cluster},
        tensorMap(a, s.m, s.k, D::rows, depth),
        tensorMap(b, s.n, s.k, D::columns / D::cluster, depth),
        tensorMap(c.data, s.m, s.n, 64, 64), c.data, s.m, s.n, s.k);
  }

  GemmShape s;
  const bf16 *a, *b;
  Expected<bf16> c;
};

int main() {
  // m is a multiple of 128, n of 256 and k of 64.
  for (const GemmShape s :
       sizes<GemmShape>({512, 512, 320}, {{256, 256, 64},
                                          {512, 512, 512},
                                          {768, 1280, 320},
                                          {1024, 1024, 1024},
                                          {256, 256, 16'384},
                                          {2048, 2048, 128},
                                          {128, 8192, 4096},
                                          {2048, 2048, 2048},
                                          {4352, 1024, 3072},
                                          {8192, 3072, 768},
                                          {8192, 8192, 256},
                                          {65'536, 256, 1024},
                                          {3328, 2816, 3136},
                                          {4096, 4096, 4096},
                                          {2048, 14'336, 4096},
                                          {6144, 6144, 6144},
                                          {8192, 8192, 8192}})) {
    Buffers buffers;
    const bf16 *a = buffers.uniform<bf16>(s.m * s.k, -1, 1),
               *b = buffers.uniform<bf16>(s.n * s.k, -1, 1);
    const Operands operands{
        s, a, b, {buffers.zeros<bf16>(s.m * s.n), 5e-3f, [&] {
                    return hostGemm(s, a, b);
                  }}};
    if (double(s.m) * s.n * s.k < 3e11) {
      operands.synchronous<1, 64, 64>();
      operands.synchronous<1, 128, 128>();
      operands.synchronous<2, 128, 256>();
    }
    operands.specialised<Design<1, 128, 3>>();
    operands.specialised<Design<2, 256, 3>>();
    operands.specialised<Design<2, 256, 4, true>>();
    operands.specialised<Design<2, 256, 4, true, 2>>();
    operands.specialised<Design<2, 128, 5, true, 1, true>>();
    operands.specialised<Design<2, 256, 3, true, 2, true>>();
  }
  return exitStatus;
}
