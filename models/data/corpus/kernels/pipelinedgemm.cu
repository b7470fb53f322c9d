// Matrix products whose tiles pass through a ring of shared-memory stages.
#include "../tensor.cuh"

using namespace corpus;

/// C = A * B in FP32. 16 x 16 threads each own TM x TN results.
template <int TM, int TN, int Stages>
__global__ void __launch_bounds__(256)
    sgemmPipelined(const float *__restrict__ a, const float *__restrict__ b,
                   float *__restrict__ c, int n, int k) {
  constexpr int rows = 16 * TM, columns = 16 * TN, depth = 16;
  using TileA = SharedTile<4 * depth, Layout::padded>;
  using TileB = SharedTile<4 * columns, Layout::dense>;
  __shared__ __align__(16) char tileA[Stages][rows * TileA::pitch],
      tileB[Stages][depth * TileB::pitch];
  const int x = threadIdx.x % 16, y = threadIdx.x / 16;
  a += blockIdx.y * rows * k;
  b += blockIdx.x * columns;
  float sum[TM][TN] = {};
  pipeline<Stages>(
      k / depth,
      [&](int step, int stage) CORPUS_INLINE {
        TileA::template fetch<rows, 256, true>(tileA[stage], a + step * depth,
                                               k);
        TileB::template fetch<depth, 256, true>(tileB[stage],
                                                b + step * depth * n, n);
      },
      [&](int, int stage) CORPUS_INLINE {
#pragma unroll
        for (int d = 0; d < depth; d += 4) {
          alignas(16) float left[TM][4], right[TN];
#pragma unroll
          for (int i = 0; i < TM; ++i)
            *reinterpret_cast<float4 *>(left[i]) = *reinterpret_cast<float4 *>(
                tileA[stage] + TileA::offset(y + 16 * i, d / 4));
#pragma unroll
          for (int e = 0; e < 4; ++e) {
#pragma unroll
            for (int j = 0; j < TN; j += 4)
              *reinterpret_cast<float4 *>(right + j) =
                  *reinterpret_cast<float4 *>(tileB[stage] +
                                              TileB::offset(d + e, x + 4 * j));
#pragma unroll
            for (int i = 0; i < TM * TN; ++i)
              sum[i / TN][i % TN] += left[i / TN][e] * right[i % TN];
          }
        }
      });
  c += (blockIdx.y * rows + y) * n + blockIdx.x * columns + 4 * x;
#pragma unroll
  for (int i = 0; i < TM; ++i)
#pragma unroll
    for (int j = 0; j < TN; j += 4)
      *reinterpret_cast<float4 *>(c + 16 * (i * n + j)) = {
          sum[i][j], sum[i][j + 1], sum[i][j + 2], sum[i][j + 3]};
}

/// A block's tile of C, its warps, and the bytes of a row that one stage holds.
template <int Rows, int Columns, int WarpsM, int WarpsN, int RowBytes,
          int Stages, Layout L>
struct Tiling {
  using Tile = SharedTile<RowBytes, L>;
  static constexpr int rows = Rows, columns = Columns, warpsN = WarpsN;
  static constexpr int warpRows = Rows / WarpsM, warpColumns = Columns / WarpsN;
  static constexpr int threads = 32 * WarpsM * WarpsN;
  static constexpr int rowBytes = RowBytes, stages = Stages;
  static constexpr int stageBytes = (Rows + Columns) * Tile::pitch;
};

/// C = A * B^T. Each layer of the grid takes `slice` of the k columns, and with
/// SplitK adds its share to C.
template <class In, class T, bool SplitK>
__global__ void __launch_bounds__(T::threads)
    mmaGemm(const In *__restrict__ a, const In *__restrict__ b,
            SumOf<In> *__restrict__ c, int n, int k, int slice) {
  using Tile = typename T::Tile;
  constexpr int down = T::warpRows / 16, across = T::warpColumns / 8;
  constexpr int depth = T::rowBytes / sizeof(In);
  constexpr bool async = T::stages > 1;
  extern __shared__ __align__(128) char ring[];
  const unsigned warp = threadIdx.x / 32, lane = threadIdx.x % 32;
  const unsigned warpRow = warp / T::warpsN * T::warpRows,
                 warpColumn = warp % T::warpsN * T::warpColumns;
  const int begin = blockIdx.z * slice;
  a += blockIdx.y * T::rows * k + begin;
  b += blockIdx.x * T::columns * k + begin;
  SumOf<In> sum[down][across][4] = {};
  pipeline<T::stages>(
      min(slice, k - begin) / depth,
      [&](int step, int stage) CORPUS_INLINE {
        char *tileA = ring + stage * T::stageBytes,
             *tileB = tileA + T::rows * Tile::pitch;
        Tile::template fetch<T::rows, T::threads, async>(tileA,
                                                         a + step * depth, k);
        Tile::template fetch<T::columns, T::threads, async>(
            tileB, b + step * depth, k);
      },
      [&](int, int stage) CORPUS_INLINE {
        const char *tileA = ring + stage * T::stageBytes,
                   *tileB = tileA + T::rows * Tile::pitch;
#pragma unroll
        for (int chunk = 0; chunk < Tile::chunks; chunk += 2) {
          unsigned left[down][4], right[across / 2][4];
#pragma unroll
          for (int i = 0; i < down; ++i)
            loadMatrices(left[i],
                         tileA + (warpRow + 16 * i) * Tile::pitch +
                             Tile::offset(lane % 16, chunk + lane / 16));
#pragma unroll
          for (int j = 0; j < across / 2; ++j)
            loadMatrices(right[j], tileB + (warpColumn + 16 * j) * Tile::pitch +
                                       Tile::offset(lane / 16 * 8 + lane % 8,
                                                    chunk + lane / 8 % 2));
#pragma unroll
          for (int i = 0; i < down; ++i)
#pragma unroll
            for (int j = 0; j < across; ++j)
              mma<In>(sum[i][j], left[i], right[j / 2] + j % 2 * 2);
        }
      });
  c += (blockIdx.y * T::rows + warpRow + lane / 4) * n +
       blockIdx.x * T::columns + warpColumn + lane % 4 * 2;
  using Pair = std::conditional_t<sizeof(In) == 1, int2, float2>;
#pragma unroll
  for (int i = 0; i < 2 * down; ++i)
#pragma unroll
    for (int j = 0; j < across; ++j) {
      SumOf<In> *target = c + 8 * (i * n + j);
      const SumOf<In> *pair = sum[i / 2][j] + i % 2 * 2;
      if constexpr (SplitK) {
        atomicAdd(target, pair[0]);
        atomicAdd(target + 1, pair[1]);
      } else {
        *reinterpret_cast<Pair *>(target) = {pair[0], pair[1]};
      }
    }
}

template <class In> struct Operands {
  Operands(Buffers &buffers, GemmShape shape, double range)
      : s(shape), a(buffers.uniform<In>(s.m * s.k, -range, range)),
        b(buffers.uniform<In>(s.n * s.k, -range, range)),
        c(buffers.zeros<SumOf<In>>(s.m * s.n), 3e-3f,
          [&] { return hostGemm(s, a, b); }) {}

  template <class T, bool SplitK = false> void multiply(int slice = 0) const {
    slice = SplitK ? slice : s.k;
    run(c, mmaGemm<In, T, SplitK>,
        {dim3(s.n / T::columns, s.m / T::rows, blocksFor(s.k, slice)),
         T::threads, T::stages * T::stageBytes},
        a, b, c.data, s.n, s.k, slice);
  }

  GemmShape s;
  const In *a, *b;
  Expected<SumOf<In>> c;
};

int main() {
  using enum Layout;
  // m and n are multiples of 128, and k is a multiple of 64.
  for (const GemmShape s :
       sizes<GemmShape>({256, 256, 320}, {{128, 256, 64},
                                          {256, 256, 256},
                                          {640, 384, 448},
                                          {1024, 1024, 1024},
                                          {128, 128, 16'384},
                                          {2048, 2048, 128},
                                          {128, 4096, 4096},
                                          {1536, 3072, 768},
                                          {2048, 2048, 2048},
                                          {512, 768, 12'288},
                                          {8192, 8192, 192},
                                          {50'176, 256, 1152},
                                          {3200, 2816, 3136},
                                          {4096, 4096, 4096},
                                          {4096, 11'008, 2048},
                                          {6144, 6144, 6144}})) {
    const double work = double(s.m) * s.n * s.k;
    Buffers buffers;
    const Operands<__half> fp16(buffers, s, 1);
    const Operands<__nv_bfloat16> bf16(buffers, s, 1);
    const Operands<float> tf32(buffers, s, 1);
    const Operands<signed char> int8(buffers, s, 100);
    if (work < 4e10) {
      const Expected c(tf32.c.data, 1e-4f,
                       [&] { return hostGemm(s, tf32.a, tf32.b, false); });
      run(c, sgemmPipelined<8, 8, 2>, {dim3(s.n / 128, s.m / 128), 256}, tf32.a,
          tf32.b, c.data, s.n, s.k);
      run(c, sgemmPipelined<4, 4, 4>, {dim3(s.n / 64, s.m / 64), 256}, tf32.a,
          tf32.b, c.data, s.n, s.k);
    }
    if (work < 1e11) {
      fp16.multiply<Tiling<128, 128, 2, 4, 128, 1, dense>>();
      fp16.multiply<Tiling<128, 128, 2, 4, 64, 1, padded>>();
      fp16.multiply<Tiling<64, 64, 2, 2, 64, 2, dense>>();
      tf32.multiply<Tiling<128, 64, 2, 2, 128, 3, padded>>();
    }
    bf16.multiply<Tiling<128, 128, 2, 4, 128, 2, padded>>();
    fp16.multiply<Tiling<128, 128, 2, 2, 64, 4, swizzled>>();
    if (s.n % 256 == 0)
      bf16.multiply<Tiling<128, 256, 2, 4, 128, 3, swizzled>>();
    int8.multiply<Tiling<128, 128, 2, 4, 64, 3, swizzled>>();
    if (s.k >= 256 && s.m * s.n <= 2048 * 2048)
      fp16.multiply<Tiling<64, 128, 2, 2, 128, 3, swizzled>, true>(
          s.k < 2048 ? 128 : 512);
  }
  return exitStatus;
}
