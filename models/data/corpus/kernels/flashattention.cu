// Attention on fp16 tensors laid out as [head][position][feature]: a tiled
// forward pass with mma.sync, and decoding with the keys split over blocks.
#include "../tensor.cuh"

using namespace corpus;

constexpr int tileKeys = 64;

/// Each warp keeps 16 queries in registers while the block streams K and V.
template <int Head, int Warps, int Stages, Layout L, bool Causal>
__global__ void __launch_bounds__(32 * Warps, 1)
    flashForward(const __half *__restrict__ q, const __half *__restrict__ k,
                 const __half *__restrict__ v, __half *__restrict__ out,
                 int length) {
  using Tile = SharedTile<2 * Head, L>;
  constexpr int rows = 16 * Warps, threads = 32 * Warps,
                tileBytes = tileKeys * Tile::pitch;
  constexpr bool async = Stages > 1;
  static_assert(rows <= 2 * tileKeys, "the queries pass through one stage");
  extern __shared__ __align__(128) char ring[];
  const unsigned warp = threadIdx.x / 32, lane = threadIdx.x % 32;
  // The blocks with the most keys start first.
  const int top = (Causal ? gridDim.x - 1 - blockIdx.x : blockIdx.x) * rows;
  const int warpTop = top + 16 * warp;
  const size_t head = size_t(blockIdx.y) * length * Head;

  unsigned queries[Head / 16][4];
  Tile::template fetch<rows, threads, false>(ring, q + head + top * Head, Head);
  __syncthreads();
#pragma unroll
  for (int d = 0; d < Head / 16; ++d)
    loadMatrices(queries[d],
                 ring + Tile::offset(16 * warp + lane % 16, 2 * d + lane / 16));
  __syncthreads();

  OnlineSoftmax<Head> softmax;
  pipeline<Stages>(
      (Causal ? top + rows : length) / tileKeys,
      [&](int step, int stage) CORPUS_INLINE {
        char *tileK = ring + 2 * stage * tileBytes;
        const size_t start = head + step * tileKeys * Head;
        Tile::template fetch<tileKeys, threads, async>(tileK, k + start, Head);
        Tile::template fetch<tileKeys, threads, async>(tileK + tileBytes,
                                                       v + start, Head);
      },
      [&](int step, int stage) CORPUS_INLINE {
        const char *tileK = ring + 2 * stage * tileBytes,
                   *tileV = tileK + tileBytes;
        float scores[tileKeys / 2] = {};
        unsigned right[4];
#pragma unroll
        for (int d = 0; d < Head / 16; ++d)
#pragma unroll
          for (int j = 0; j < tileKeys / 16; ++j) {
            loadMatrices(right, tileK + 16 * j * Tile::pitch +
                                    Tile::offset(lane / 16 * 8 + lane % 8,
                                                 2 * d + lane / 8 % 2));
            mma<__half>(scores + 8 * j, queries[d], right);
            mma<__half>(scores + 8 * j + 4, queries[d], right + 2);
          }
        if (Causal && (step + 1) * tileKeys > warpTop)
          softmax.mask(scores, warpTop - step * tileKeys);
        softmax.weigh(scores);
#pragma unroll
        for (int j = 0; j < tileKeys / 16; ++j) {
          unsigned weights[4];
#pragma unroll
          for (int i = 0; i < 4; ++i)
            weights[i] =
                pack<__half>(scores[8 * j + 2 * i], scores[8 * j + 2 * i + 1]);
#pragma unroll
          for (int d = 0; d < Head / 16; ++d) {
            loadMatricesTransposed(
                right, tileV + 16 * j * Tile::pitch +
                           Tile::offset(lane % 16, 2 * d + lane / 16));
            mma<__half>(softmax.out + 8 * d, weights, right);
            mma<__half>(softmax.out + 8 * d + 4, weights, right + 2);
          }
        }
      });
  softmax.finish(out + head + warpTop * Head);
}

constexpr int decodeHead = 128;

__device__ __forceinline__ void loadEight(float (&values)[8],
                                          const __half *source) {
  const uint4 words = *reinterpret_cast<const uint4 *>(source);
#pragma unroll
  for (int i = 0; i < 8; ++i)
    values[i] = __half2float(reinterpret_cast<const __half *>(&words)[i]);
}

/// `Queries` queries share a head's keys, of which a block takes `slice`, a
/// multiple of 8. Sixteen lanes work on each key. Gives each slice's output and
/// the base-2 logarithm of its total weight.
template <int Queries>
__global__ void __launch_bounds__(decodeHead)
    decodeSlices(const __half *__restrict__ q, const __half *__restrict__ k,
                 const __half *__restrict__ v, float *__restrict__ partial,
                 float *__restrict__ logTotals, int slice) {
  constexpr int teams = decodeHead / 16;
  __shared__ float sums[Queries][teams][decodeHead], peaks[Queries][teams],
      totals[Queries][teams];
  const int team = threadIdx.x / 16, feature = threadIdx.x % 16 * 8;
  const size_t part = blockIdx.y * gridDim.x + blockIdx.x;
  float query[Queries][8], sum[Queries][8] = {}, peak[Queries],
                           total[Queries] = {};
#pragma unroll
  for (int g = 0; g < Queries; ++g) {
    loadEight(query[g], q + (blockIdx.y * Queries + g) * decodeHead + feature);
    peak[g] = -INFINITY;
  }
#pragma unroll 2
  for (int first = 0; first < slice; first += teams) {
    const size_t at = (part * slice + first + team) * decodeHead + feature;
    float key[8], value[8];
    loadEight(key, k + at);
    loadEight(value, v + at);
#pragma unroll
    for (int g = 0; g < Queries; ++g) {
      float score = 0;
#pragma unroll
      for (int i = 0; i < 8; ++i)
        score += query[g][i] * key[i];
#pragma unroll
      for (int gap = 8; gap; gap /= 2)
        score += __shfl_xor_sync(~0u, score, gap);
      score *= scoreScale<decodeHead>;
      const float top = fmaxf(peak[g], score);
      const float shrink = exp2f(peak[g] - top), weight = exp2f(score - top);
      peak[g] = top;
      total[g] = total[g] * shrink + weight;
#pragma unroll
      for (int i = 0; i < 8; ++i)
        sum[g][i] = sum[g][i] * shrink + weight * value[i];
    }
  }
#pragma unroll
  for (int g = 0; g < Queries; ++g) {
#pragma unroll
    for (int i = 0; i < 8; ++i)
      sums[g][team][feature + i] = sum[g][i];
    if (feature == 0) {
      peaks[g][team] = peak[g];
      totals[g][team] = total[g];
    }
  }
  __syncthreads();
  for (int g = 0; g < Queries; ++g) {
    float top = -INFINITY, all = 0, result = 0;
    for (int t = 0; t < teams; ++t)
      top = fmaxf(top, peaks[g][t]);
    for (int t = 0; t < teams; ++t) {
      const float weight = exp2f(peaks[g][t] - top);
      all += weight * totals[g][t];
      result += weight * sums[g][t][threadIdx.x];
    }
    partial[(part * Queries + g) * decodeHead + threadIdx.x] = result / all;
    if (threadIdx.x == 0)
      logTotals[part * Queries + g] = top + log2f(all);
  }
}

/// Merges the slices of query blockIdx.x of head blockIdx.y.
__global__ void decodeMerge(const float *__restrict__ partial,
                            const float *__restrict__ logTotals,
                            __half *__restrict__ out, int splits) {
  const int first = blockIdx.y * splits * gridDim.x + blockIdx.x;
  float top = -INFINITY, total = 0, sum = 0;
  for (int s = 0; s < splits; ++s)
    top = fmaxf(top, logTotals[first + s * gridDim.x]);
  for (int s = 0; s < splits; ++s) {
    const int row = first + s * gridDim.x;
    const float weight = exp2f(logTotals[row] - top);
    total += weight;
    sum += weight * partial[row * decodeHead + threadIdx.x];
  }
  out[(blockIdx.y * gridDim.x + blockIdx.x) * decodeHead + threadIdx.x] =
      __float2half(sum / total);
}

struct Shape {
  int heads, length, splits = 1;
};

template <int Head, int Warps, int Stages, Layout L, bool Causal>
void forward(Shape s, const __half *q, const __half *k, const __half *v,
             __half *out) {
  const Expected expected(out, 5e-3f, [&] {
    return hostAttention(q, k, v, s.heads, s.length, s.length, Head, Causal);
  });
  run(expected, flashForward<Head, Warps, Stages, L, Causal>,
      {dim3(s.length / (16 * Warps), s.heads), 32 * Warps,
       Stages * 2 * tileKeys * SharedTile<2 * Head, L>::pitch},
      q, k, v, out, s.length);
}

template <int Queries>
void decode(Shape s, const __half *k, const __half *v, bool merge) {
  Buffers buffers;
  const int rows = s.heads * Queries;
  const __half *q = buffers.uniform<__half>(rows * decodeHead, -2, 2);
  // Filled, since a profiled run may merge without having run the slices.
  float *logTotals = buffers.uniform<float>(rows * s.splits);
  const Expected partial(
      buffers.uniform<float>(rows * s.splits * decodeHead), 1e-3f, [&] {
        return hostAttention(q, k, v, s.heads, Queries, s.length, decodeHead,
                             false, s.splits);
      });
  run(partial, decodeSlices<Queries>, {dim3(s.splits, s.heads), decodeHead}, q,
      k, v, partial.data, logTotals, s.length / s.splits);
  if (!merge)
    return;
  const Expected out(buffers.zeros<__half>(rows * decodeHead), 5e-3f, [&] {
    return hostAttention(q, k, v, s.heads, Queries, s.length, decodeHead,
                         false);
  });
  run(out, decodeMerge, {dim3(Queries, s.heads), decodeHead}, partial.data,
      logTotals, out.data, s.splits);
}

int main() {
  using enum Layout;
  // Lengths are multiples of 128.
  for (const Shape s : sizes<Shape>({2, 384}, {{2, 128},
                                               {12, 256},
                                               {96, 128},
                                               {8, 640},
                                               {48, 512},
                                               {1, 4096},
                                               {12, 1024},
                                               {1536, 128},
                                               {384, 384},
                                               {96, 1024},
                                               {16, 2048},
                                               {40, 1664},
                                               {64, 2048},
                                               {4, 8192},
                                               {32, 4096},
                                               {2, 16'384}})) {
    Buffers buffers;
    const size_t count = size_t(s.heads) * s.length * 128;
    const __half *q = buffers.uniform<__half>(count, -2, 2),
                 *k = buffers.uniform<__half>(count, -2, 2),
                 *v = buffers.uniform<__half>(count, -1, 1);
    __half *out = buffers.zeros<__half>(count);
    forward<64, 4, 1, padded, false>(s, q, k, v, out);
    forward<64, 4, 1, dense, true>(s, q, k, v, out);
    forward<64, 8, 3, swizzled, false>(s, q, k, v, out);
    forward<64, 4, 2, swizzled, true>(s, q, k, v, out);
    forward<128, 4, 1, padded, true>(s, q, k, v, out);
    forward<128, 4, 2, swizzled, false>(s, q, k, v, out);
    forward<128, 8, 2, padded, true>(s, q, k, v, out);
  }
  for (const Shape s : sizes<Shape>({3, 288, 4}, {{8, 256, 2},
                                                  {32, 1024, 1},
                                                  {32, 1024, 16},
                                                  {8, 8192, 32},
                                                  {256, 600, 3},
                                                  {40, 4096, 4},
                                                  {2, 131'072, 256},
                                                  {32, 16'384, 64},
                                                  {2048, 512, 1},
                                                  {512, 4000, 10},
                                                  {64, 65'536, 32}})) {
    Buffers buffers;
    const size_t count = size_t(s.heads) * s.length * decodeHead;
    const __half *k = buffers.uniform<__half>(count, -2, 2),
                 *v = buffers.uniform<__half>(count, -1, 1);
    decode<1>(s, k, v, false);
    decode<4>(s, k, v, s.splits > 1);
  }
  return exitStatus;
}
