// Neural-network kernels on 16-bit floating-point data and quantised weights.
#include "../corpus.cuh"

#include <cuda_bf16.h>
#include <cuda_fp16.h>

using corpus::blocksFor;
using corpus::Buffers;
using corpus::measure;

using Bf16 = __nv_bfloat16;

/// Eight values that move as one 16-byte access.
template <class T> struct alignas(16) Pack {
  T values[8];
};

__device__ float warpSum(float value) {
  for (int offset = 16; offset > 0; offset /= 2)
    value += __shfl_xor_sync(~0u, value, offset);
  return value;
}

__device__ float blockSum(float value) {
  __shared__ float partial[32];
  value = warpSum(value);
  __syncthreads();
  if (threadIdx.x % 32 == 0)
    partial[threadIdx.x / 32] = value;
  __syncthreads();
  const unsigned lane = threadIdx.x % 32;
  return warpSum(lane < blockDim.x / 32 ? partial[lane] : 0);
}

__global__ void halfResidualRelu(int n, const __half *x, const __half *skip,
                                 __half *y) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n)
    y[i] = __hmax(__hadd(x[i], skip[i]), __float2half(0));
}

__global__ void half2BiasSigmoidGelu(int pairs, int rowPairs, const __half2 *x,
                                     const __half2 *bias, __half2 *y) {
  const __half2 one = __float2half2_rn(1), slope = __float2half2_rn(-1.702f);
  for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < pairs;
       i += gridDim.x * blockDim.x) {
    const __half2 v = __hadd2(x[i], bias[i % rowPairs]);
    y[i] = __hmul2(v, h2rcp(__hadd2(one, h2exp(__hmul2(slope, v)))));
  }
}

__global__ void bf16SwiGlu(int packs, const Pack<Bf16> *gate,
                           const Pack<Bf16> *up, Pack<Bf16> *y) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= packs)
    return;
  const Pack<Bf16> g = gate[i], u = up[i];
  Pack<Bf16> result;
  for (int k = 0; k < 8; k++) {
    const float v = __bfloat162float(g.values[k]);
    result.values[k] =
        __float2bfloat16(v / (1 + __expf(-v)) * __bfloat162float(u.values[k]));
  }
  y[i] = result;
}

__global__ void castScaledToHalf2(int pairs, float scale, const float2 *x,
                                  __half2 *y) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < pairs) {
    const float2 v = x[i];
    y[i] = __floats2half2_rn(v.x * scale, v.y * scale);
  }
}

__global__ void half2LayerNorm(int rowPairs, const __half2 *x,
                               const __half2 *gain, const __half2 *bias,
                               __half2 *y) {
  x += std::size_t{blockIdx.x} * rowPairs;
  y += std::size_t{blockIdx.x} * rowPairs;
  float sum = 0, squares = 0;
  for (int i = threadIdx.x; i < rowPairs; i += blockDim.x) {
    const float2 v = __half22float2(x[i]);
    sum += v.x + v.y;
    squares += v.x * v.x + v.y * v.y;
  }
  const float mean = blockSum(sum) / (2 * rowPairs);
  const float scale =
      rsqrtf(blockSum(squares) / (2 * rowPairs) - mean * mean + 1e-5f);
  for (int i = threadIdx.x; i < rowPairs; i += blockDim.x) {
    const float2 v = __half22float2(x[i]);
    y[i] =
        __hfma2(__floats2half2_rn((v.x - mean) * scale, (v.y - mean) * scale),
                gain[i], bias[i]);
  }
}

/// A warp to a row.
__global__ void bf16RmsNorm(int rows, int rowPacks,
                            const Pack<Bf16> *__restrict__ x,
                            const Pack<Bf16> *__restrict__ gain,
                            Pack<Bf16> *__restrict__ y) {
  const int row = (blockIdx.x * blockDim.x + threadIdx.x) / 32;
  if (row >= rows)
    return;
  float squares = 0;
  for (int i = threadIdx.x % 32; i < rowPacks; i += 32) {
    const Pack<Bf16> pack = x[row * rowPacks + i];
    for (int k = 0; k < 8; k++) {
      const float v = __bfloat162float(pack.values[k]);
      squares += v * v;
    }
  }
  const float scale = rsqrtf(warpSum(squares) / (8 * rowPacks) + 1e-6f);
  for (int i = threadIdx.x % 32; i < rowPacks; i += 32) {
    Pack<Bf16> pack = x[row * rowPacks + i];
    const Pack<Bf16> g = gain[i];
    for (int k = 0; k < 8; k++)
      pack.values[k] =
          __hmul(__float2bfloat16(__bfloat162float(pack.values[k]) * scale),
                 g.values[k]);
    y[row * rowPacks + i] = pack;
  }
}

/// A block to a token; threadIdx.x is a pair of channels.
__global__ void bf16RotaryEmbedding(int heads, const __nv_bfloat162 *x,
                                    __nv_bfloat162 *y) {
  const float frequency =
      powf(10000, -static_cast<float>(threadIdx.x) / blockDim.x);
  float sine, cosine;
  sincosf(blockIdx.x * frequency, &sine, &cosine);
  for (int head = threadIdx.y; head < heads; head += blockDim.y) {
    const int i = (blockIdx.x * heads + head) * blockDim.x + threadIdx.x;
    const float2 v = __bfloat1622float2(x[i]);
    y[i] = __floats2bfloat162_rn(v.x * cosine - v.y * sine,
                                 v.x * sine + v.y * cosine);
  }
}

/// A warp to a row, as in the two quantised products below.
__global__ void half2Gemv(int rows, int rowPairs, const __half2 *weights,
                          const __half2 *x, __half *y) {
  const int row = blockIdx.x * blockDim.y + threadIdx.y;
  if (row >= rows)
    return;
  __half2 sum = __float2half2_rn(0);
  for (int i = threadIdx.x; i < rowPairs; i += 32)
    sum = __hfma2(weights[row * rowPairs + i], x[i], sum);
  const float total = warpSum(__low2float(sum) + __high2float(sum));
  if (threadIdx.x == 0)
    y[row] = __float2half(total);
}

__global__ void int8DequantisingGemv(int rows, int rowQuads,
                                     const char4 *__restrict__ weights,
                                     const __half *__restrict__ scales,
                                     const __half2 *__restrict__ x,
                                     __half *__restrict__ y) {
  const int row = blockIdx.x * blockDim.y + threadIdx.y;
  if (row >= rows)
    return;
  float sum = 0;
  for (int i = threadIdx.x; i < rowQuads; i += 32) {
    const char4 w = weights[row * rowQuads + i];
    const float2 low = __half22float2(x[2 * i]),
                 high = __half22float2(x[2 * i + 1]);
    sum += w.x * low.x + w.y * low.y + w.z * high.x + w.w * high.y;
  }
  sum = warpSum(sum);
  if (threadIdx.x == 0)
    y[row] = __float2half(sum * __half2float(scales[row]));
}

/// A word holds eight weights, and 128 weights share a scale.
__global__ void int4DequantisingGemv(int rows, int rowWords,
                                     const unsigned *__restrict__ weights,
                                     const __half *__restrict__ scales,
                                     const Pack<__half> *__restrict__ x,
                                     __half *__restrict__ y) {
  const int row = blockIdx.x * blockDim.y + threadIdx.y;
  if (row >= rows)
    return;
  float sum = 0;
  for (int i = threadIdx.x; i < rowWords; i += 32) {
    const unsigned word = weights[row * rowWords + i];
    const Pack<__half> v = x[i];
    __half2 dot = __float2half2_rn(0);
    for (int k = 0; k < 4; k++) {
      // A nibble in the low bits of 1024.0 reads as 1024 plus its value.
      const unsigned bits = (word >> 4 * k & 0x000f000f) | 0x64006400;
      const __half2 biased =
          __halves2half2(__ushort_as_half(bits), __ushort_as_half(bits >> 16));
      dot = __hfma2(__hsub2(biased, __float2half2_rn(1032)),
                    __halves2half2(v.values[2 * k], v.values[2 * k + 1]), dot);
    }
    sum += (__low2float(dot) + __high2float(dot)) *
           __half2float(scales[(row * rowWords + i) / 16]);
  }
  sum = warpSum(sum);
  if (threadIdx.x == 0)
    y[row] = __float2half(sum);
}

/// Adds each token's gradient to the row of the table that the token hashes to.
template <class T>
__global__ void hashedEmbeddingScatterAdd(int width, unsigned buckets,
                                          const T *gradient, T *table) {
  const unsigned bucket = (blockIdx.x * 2654435761u >> 8) % buckets;
  for (int i = threadIdx.x; i < width; i += blockDim.x)
    atomicAdd(&table[bucket * width + i], gradient[blockIdx.x * width + i]);
}

template <class To, class From> To *as(From *data) {
  return reinterpret_cast<To *>(data);
}

struct Shape {
  int rows, columns;
};

int main() {
  Buffers b;
  constexpr int Most = 1 << 27;
  __half *x = b.uniform<__half>(Most, -1, 1),
         *w = b.uniform<__half>(Most, -1, 1), *y = b.zeros<__half>(Most);
  Bf16 *bx = b.uniform<Bf16>(Most, -1, 1), *bw = b.uniform<Bf16>(Most, -1, 1);
  float *wide = b.uniform<float>(Most, -1, 1);
  unsigned *quantised = b.uniform<unsigned>(Most / 4, 0, 4e9);

  for (int n : {40'000, 600'000, 3'000'000, 9'000'000, 30'000'000, 120'000'000})
    for (int t : {128, 512}) {
      measure([&] { halfResidualRelu<<<blocksFor(n, t), t>>>(n, x, w, y); });
      measure([&] {
        half2BiasSigmoidGelu<<<blocksFor(n / 2, t == 128 ? 8 * t : t), t>>>(
            n / 2, 1'000, as<__half2>(x), as<__half2>(w), as<__half2>(y));
      });
      measure([&] {
        bf16SwiGlu<<<blocksFor(n / 8, t), t>>>(
            n / 8, as<Pack<Bf16>>(bx), as<Pack<Bf16>>(bw), as<Pack<Bf16>>(y));
      });
      measure([&] {
        castScaledToHalf2<<<blocksFor(n / 2, t), t>>>(
            n / 2, 0.25f, as<float2>(wide), as<__half2>(y));
      });
    }
  for (Shape s : {Shape{8, 8'192},
                  {512, 768},
                  {2'048, 4'096},
                  {16'384, 1'024},
                  {100'000, 256},
                  {8'192, 12'288}})
    for (int t : {128, 512}) {
      measure([&] {
        half2LayerNorm<<<s.rows, t>>>(
            s.columns / 2, as<__half2>(x), as<__half2>(w),
            as<__half2>(w + s.columns), as<__half2>(y));
      });
      measure([&] {
        bf16RmsNorm<<<blocksFor(s.rows, t / 32), t>>>(
            s.rows, s.columns / 8, as<Pack<Bf16>>(bx), as<Pack<Bf16>>(bw),
            as<Pack<Bf16>>(y));
      });
    }
  for (int tokens : {64, 1'000, 4'096, 24'000})
    for (dim3 block : {dim3(32, 8), dim3(64, 1), dim3(64, 4)})
      measure([&] {
        bf16RotaryEmbedding<<<tokens, block>>>(block.x == 32 ? 12 : 32,
                                               as<__nv_bfloat162>(bx),
                                               as<__nv_bfloat162>(y));
      });
  for (Shape s : {Shape{256, 16'384},
                  {1'024, 1'024},
                  {4'096, 4'096},
                  {11'008, 4'096},
                  {50'000, 768},
                  {8'192, 14'336}})
    for (int warps : {2, 8}) {
      const dim3 grid(blocksFor(s.rows, warps)), block(32, warps);
      measure([&] {
        half2Gemv<<<grid, block>>>(s.rows, s.columns / 2, as<__half2>(w),
                                   as<__half2>(x), y);
      });
      measure([&] {
        int8DequantisingGemv<<<grid, block>>>(
            s.rows, s.columns / 4, as<char4>(quantised), w, as<__half2>(x), y);
      });
      measure([&] {
        int4DequantisingGemv<<<grid, block>>>(s.rows, s.columns / 8, quantised,
                                              w, as<Pack<__half>>(x), y);
      });
    }
  for (Shape s : {Shape{512, 256}, {2'048, 1'024}, {16'384, 128}, {8'192, 768}})
    for (unsigned buckets : {1'000, 50'000}) {
      Buffers tables;
      __half *table = tables.zeros<__half>(buckets * s.columns);
      Bf16 *bf16Table = tables.zeros<Bf16>(buckets * s.columns);
      measure([&] {
        hashedEmbeddingScatterAdd<<<s.rows, 128>>>(s.columns, buckets, x,
                                                   table);
      });
      measure([&] {
        hashedEmbeddingScatterAdd<<<s.rows, 64>>>(
            s.columns / 2, buckets, as<__half2>(x), as<__half2>(table));
      });
      measure([&] {
        hashedEmbeddingScatterAdd<<<s.rows, 128>>>(s.columns, buckets, bx,
                                                   bf16Table);
      });
    }
}
