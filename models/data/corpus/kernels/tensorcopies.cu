// Memory-bound kernels that move their data with bulk and tensor copies (TMA).
#include "../hopper.cuh"

using namespace corpus;

template <int Stages>
__device__ __forceinline__ void initBarriers(Barrier (&full)[Stages]) {
  if (threadIdx.x == 0) {
    for (Barrier &barrier : full)
      barrier.init(1);
    publishBarriers();
  }
  __syncthreads();
}

/// One thread moves the block's chunks through shared memory, and stores them
/// or adds them to the output.
template <int Stages, bool Add>
__global__ void bulkCopy(const float *in, float *out, int chunks,
                         int chunkSize) {
  __shared__ Barrier full[Stages];
  float *ring = reinterpret_cast<float *>(alignedShared());
  initBarriers(full);
  if (threadIdx.x != 0)
    return;
  const int bytes = chunkSize * sizeof(float);
  const auto chunkOf = [](int turn) {
    return int(blockIdx.x + turn * gridDim.x);
  };
  const auto fetch = [&](int turn) {
    if (chunkOf(turn) >= chunks)
      return;
    const int stage = turn % Stages;
    full[stage].arriveExpecting(bytes);
    bulkLoad(ring + stage * chunkSize, in + size_t(chunkOf(turn)) * chunkSize,
             bytes, full[stage]);
  };
  // With several stages, the newest store may still be reading its source.
  constexpr int pending = Stages > 1;
  for (int turn = 0; turn < Stages - pending; ++turn)
    fetch(turn);
  for (int turn = 0; chunkOf(turn) < chunks; ++turn) {
    const int stage = turn % Stages;
    float *target = out + size_t(chunkOf(turn)) * chunkSize;
    full[stage].wait(turn / Stages);
    if constexpr (Add)
      bulkAdd(target, ring + stage * chunkSize, bytes);
    else
      bulkStore(target, ring + stage * chunkSize, bytes);
    commitStores();
    waitForStoreSources<pending>();
    fetch(turn + Stages - pending);
  }
  waitForStoreSources<0>();
}

/// Walks a block through its share of `items`. One thread calls
/// `fetch(item, stage, barrier)`, and all call `use(item, stage)` once the
/// `bytes` that it asked for have come.
template <int Stages, class Fetch, class Use>
__device__ __forceinline__ void stream(int items, int bytes, Fetch fetch,
                                       Use use) {
  __shared__ Barrier full[Stages];
  initBarriers(full);
  const auto start = [&](int item, int stage) {
    if (threadIdx.x == 0 && item < items) {
      full[stage].arriveExpecting(bytes);
      fetch(item, stage, full[stage]);
    }
  };
  for (int stage = 0; stage < Stages; ++stage)
    start(blockIdx.x + stage * gridDim.x, stage);
  for (int item = blockIdx.x, turn = 0; item < items;
       item += gridDim.x, ++turn) {
    const int stage = turn % Stages;
    full[stage].wait(turn / Stages);
    use(item, stage);
    __syncthreads();
    start(item + Stages * gridDim.x, stage);
  }
}

template <int Stages>
__global__ void __launch_bounds__(256)
    bulkSumOfSquares(const float *in, float *total, int chunks, int chunkSize) {
  __shared__ float warpSums[8];
  float *ring = reinterpret_cast<float *>(alignedShared());
  const int bytes = chunkSize * sizeof(float);
  float sum = 0;
  stream<Stages>(
      chunks, bytes,
      [&](int chunk, int stage, Barrier &full) {
        bulkLoad(ring + stage * chunkSize, in + size_t(chunk) * chunkSize,
                 bytes, full);
      },
      [&](int, int stage) {
        const auto *quads =
            reinterpret_cast<const float4 *>(ring + stage * chunkSize);
        for (int i = threadIdx.x; i < chunkSize / 4; i += 256) {
          const float4 v = quads[i];
          sum += v.x * v.x + v.y * v.y + v.z * v.z + v.w * v.w;
        }
      });
  for (int gap = 16; gap; gap /= 2)
    sum += __shfl_down_sync(~0u, sum, gap);
  if (threadIdx.x % 32 == 0)
    warpSums[threadIdx.x / 32] = sum;
  __syncthreads();
  if (threadIdx.x == 0) {
    for (int warp = 1; warp < 8; ++warp)
      sum += warpSums[warp];
    atomicAdd(total, sum);
  }
}

/// A block transposes one 32 x 32 box between a tensor load and a tensor store.
template <Layout L>
__global__ void __launch_bounds__(128)
    tmaTranspose(const __grid_constant__ CUtensorMap in,
                 const __grid_constant__ CUtensorMap out) {
  using Tile = SharedTile<128, L>;
  constexpr int bytes = 32 * Tile::pitch;
  __shared__ Barrier full[1];
  char *source = alignedShared(), *target = source + bytes;
  initBarriers(full);
  if (threadIdx.x == 0) {
    full[0].arriveExpecting(bytes);
    loadBox(source, in, blockIdx.y * 32, blockIdx.x * 32, full[0]);
  }
  full[0].wait(0);
  const int column = threadIdx.x % 32;
#pragma unroll
  for (int half = 0; half < 2; ++half) {
    const int chunk = threadIdx.x / 32 + 4 * half;
    const auto at = [&](int i) {
      return reinterpret_cast<float *>(
          source + Tile::offset(4 * chunk + i, column / 4))[column % 4];
    };
    *reinterpret_cast<float4 *>(target + Tile::offset(column, chunk)) = {
        at(0), at(1), at(2), at(3)};
  }
  fenceAsyncProxy();
  __syncthreads();
  if (threadIdx.x == 0) {
    storeBox(out, blockIdx.x * 32, blockIdx.y * 32, target);
    commitStores();
    waitForStoreSources<0>();
  }
}

// A box must start on a multiple of 16 bytes, so the halo is four columns wide.
constexpr int tileRows = 32, tileColumns = 64, halo = 4;
constexpr int boxRows = tileRows + 2, boxColumns = tileColumns + 2 * halo;
constexpr int boxBytes = boxRows * boxColumns * sizeof(float);
constexpr int boxStride = (boxBytes + 127) / 128 * 128;

/// A five-point stencil; the tensor load supplies the zeros beyond the edges.
template <int Stages>
__global__ void __launch_bounds__(256)
    tmaStencil(const __grid_constant__ CUtensorMap in, float *__restrict__ out,
               int rows, int columns) {
  char *ring = alignedShared();
  const int across = columns / tileColumns;
  stream<Stages>(
      rows / tileRows * across, boxBytes,
      [&](int tile, int stage, Barrier &full) {
        loadBox(ring + stage * boxStride, in, tile / across * tileRows - 1,
                tile % across * tileColumns - halo, full);
      },
      [&](int tile, int stage) {
        const int x = threadIdx.x % tileColumns,
                  y = threadIdx.x / tileColumns * 8;
        const float *p = reinterpret_cast<float *>(ring + stage * boxStride) +
                         (y + 1) * boxColumns + x + halo;
        float *target = out + size_t(tile / across * tileRows + y) * columns +
                        tile % across * tileColumns + x;
#pragma unroll
        for (int i = 0; i < 8; ++i, p += boxColumns)
          target[i * columns] =
              0.5f * p[0] +
              0.125f * (p[-1] + p[1] + p[-boxColumns] + p[boxColumns]);
      });
}

int main() {
  if (!isHopperOrLater(bulkCopy<1, false>)) {
    std::fputs("tensorcopies needs sm_90 or later; nothing was run\n", stderr);
    return 0;
  }
  // Sides are multiples of 128, and a chunk is a power of two of floats.
  struct Shape {
    int rows, columns, chunkSize, blocksPerSm;
  };
  for (const Shape s :
       sizes<Shape>({256, 384, 1024, 0}, {{128, 256, 512, 1},
                                          {512, 512, 1024, 2},
                                          {1024, 768, 256, 4},
                                          {1024, 2048, 4096, 1},
                                          {2048, 2048, 2048, 4},
                                          {384, 16'384, 512, 1},
                                          {3072, 2560, 8192, 1},
                                          {4096, 4096, 1024, 8},
                                          {32'768, 640, 256, 2},
                                          {6144, 5120, 4096, 2},
                                          {8192, 8192, 2048, 1},
                                          {8192, 8192, 512, 16},
                                          {10'240, 12'416, 8192, 3},
                                          {16'384, 16'384, 4096, 3}})) {
    Buffers buffers;
    const int count = s.rows * s.columns, chunks = count / s.chunkSize;
    const int tiles = count / (tileRows * tileColumns);
    // A check has few blocks, so that each goes round its ring several times.
    const int resident = checking() ? 5 : s.blocksPerSm * multiprocessors();
    const float *in = buffers.uniform<float>(count, -1, 1);
    float *out = buffers.zeros<float>(count);
    const auto chunked = [&](int blocks, int threads, int stages) {
      return Geometry{dim3(std::min(blocks, chunks)), dim3(threads),
                      stages * s.chunkSize * 4 + swizzlePeriod};
    };

    const Expected copy(out, 0, [&] { return download(in, count); });
    run(copy, bulkCopy<1, false>, chunked(chunks, 32, 1), in, out, chunks,
        s.chunkSize);
    run(copy, bulkCopy<4, false>, chunked(resident, 32, 4), in, out, chunks,
        s.chunkSize);
    run(copy, bulkCopy<2, true>, chunked(resident, 32, 2), in, out, chunks,
        s.chunkSize);

    const Expected total(out, 1e-4f, [&] {
      double sum = 0;
      for (float value : copy.values)
        sum += value * value;
      return std::vector{float(sum)};
    });
    run(total, bulkSumOfSquares<1>, chunked(resident, 256, 1), in, out, chunks,
        s.chunkSize);
    run(total, bulkSumOfSquares<3>, chunked(resident, 256, 3), in, out, chunks,
        s.chunkSize);

    const auto at = [&](int y, int x) {
      return y < 0 || y >= s.rows || x < 0 || x >= s.columns
                 ? 0
                 : copy.values[y * s.columns + x];
    };
    const Expected transposed(out, 0, [&] {
      std::vector<float> values(count);
      for (int i = 0; i < count; ++i)
        values[i] = at(i % s.rows, i / s.rows);
      return values;
    });
    for (bool swizzled : {false, true})
      run(transposed,
          swizzled ? tmaTranspose<Layout::swizzled>
                   : tmaTranspose<Layout::dense>,
          {dim3(s.columns / 32, s.rows / 32), 128,
           2 * 32 * 128 + swizzlePeriod},
          tensorMap(in, s.rows, s.columns, 32, 32, swizzled),
          tensorMap(out, s.columns, s.rows, 32, 32, swizzled));

    const Expected smoothed(out, 1e-5f, [&] {
      std::vector<float> values;
      for (int y = 0; y < s.rows; ++y)
        for (int x = 0; x < s.columns; ++x)
          values.push_back(0.5f * at(y, x) +
                           0.125f * (at(y, x - 1) + at(y, x + 1) +
                                     at(y - 1, x) + at(y + 1, x)));
      return values;
    });
    const CUtensorMap map =
        tensorMap(in, s.rows, s.columns, boxRows, boxColumns, false);
    const auto tiled = [&](int blocks, int stages) {
      return Geometry{dim3(std::min(blocks, tiles)), 256,
                      stages * boxStride + swizzlePeriod};
    };
    run(smoothed, tmaStencil<1>, tiled(tiles, 1), map, out, s.rows, s.columns);
    run(smoothed, tmaStencil<2>, tiled(resident, 2), map, out, s.rows,
        s.columns);
    run(smoothed, tmaStencil<4>, tiled(resident, 4), map, out, s.rows,
        s.columns);
  }
  return exitStatus;
}
