// What the tensor-core programs share: wrappers for cp.async, ldmatrix and
// mma.sync, the online softmax of attention, and host references.
//
// With CORPUS_CHECK set, a program measures nothing. It runs each kernel once
// at a small size and compares the output with the host's.
#pragma once

#include "corpus.cuh"

#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <cxxabi.h>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <initializer_list>
#include <type_traits>

// Clang leaves large lambdas as calls, which puts accumulators on the stack.
#define CORPUS_INLINE __attribute__((always_inline))

namespace corpus {

__device__ __forceinline__ unsigned sharedAddress(const void *pointer) {
  return static_cast<unsigned>(__cvta_generic_to_shared(pointer));
}

/// Starts a 16-byte copy from global to shared memory.
__device__ __forceinline__ void copyAsync(void *target, const void *source) {
  asm volatile(
      "cp.async.cg.shared.global [%0], [%1], 16;" ::"r"(sharedAddress(target)),
      "l"(source)
      : "memory");
}

__device__ __forceinline__ void commitCopies() {
  asm volatile("cp.async.commit_group;" ::: "memory");
}

template <int Pending> __device__ __forceinline__ void waitForCopies() {
  asm volatile("cp.async.wait_group %0;" ::"n"(Pending) : "memory");
}

/// Loads four 8 x 16-byte matrices; each lane names one row.
__device__ __forceinline__ void loadMatrices(unsigned (&r)[4],
                                             const void *row) {
  asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0,%1,%2,%3}, [%4];"
               : "=r"(r[0]), "=r"(r[1]), "=r"(r[2]), "=r"(r[3])
               : "r"(sharedAddress(row))
               : "memory");
}

__device__ __forceinline__ void loadMatricesTransposed(unsigned (&r)[4],
                                                       const void *row) {
  asm volatile(
      "ldmatrix.sync.aligned.m8n8.x4.trans.shared.b16 {%0,%1,%2,%3}, [%4];"
      : "=r"(r[0]), "=r"(r[1]), "=r"(r[2]), "=r"(r[3])
      : "r"(sharedAddress(row))
      : "memory");
}

template <class In>
using SumOf = std::conditional_t<sizeof(In) == 1, int, float>;

/// Adds a 16 x 8 product, 32 bytes deep, to d[0..3]. `float` inputs are TF32.
template <class In>
__device__ __forceinline__ void mma(SumOf<In> *d, const unsigned (&a)[4],
                                    const unsigned *b) {
#define CORPUS_MMA(kind, sum)                                                  \
  asm volatile("mma.sync.aligned." kind                                        \
               " {%0,%1,%2,%3}, {%4,%5,%6,%7}, {%8,%9}, {%0,%1,%2,%3};"        \
               : sum(d[0]), sum(d[1]), sum(d[2]), sum(d[3])                    \
               : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b[0]),        \
                 "r"(b[1]))
  if constexpr (std::is_same_v<In, __half>)
    CORPUS_MMA("m16n8k16.row.col.f32.f16.f16.f32", "+f");
  else if constexpr (std::is_same_v<In, __nv_bfloat16>)
    CORPUS_MMA("m16n8k16.row.col.f32.bf16.bf16.f32", "+f");
  else if constexpr (std::is_same_v<In, float>)
    CORPUS_MMA("m16n8k8.row.col.f32.tf32.tf32.f32", "+f");
  else
    CORPUS_MMA("m16n8k32.row.col.s32.s8.s8.s32", "+r");
#undef CORPUS_MMA
}

/// Rounds two floats to a 16-bit type and puts them in one word.
template <class T>
__device__ __forceinline__ unsigned pack(float low, float high) {
  unsigned word;
  if constexpr (std::is_same_v<T, __half>)
    asm("cvt.rn.f16x2.f32 %0, %1, %2;" : "=r"(word) : "f"(high), "f"(low));
  else
    asm("cvt.rn.bf16x2.f32 %0, %1, %2;" : "=r"(word) : "f"(high), "f"(low));
  return word;
}

/// Writes a warp's 16 rows of accumulators to a matrix of a 16-bit type.
template <class T, int Count>
__device__ __forceinline__ void storeRows(T *corner, int pitch,
                                          const float (&sum)[Count]) {
  const int lane = threadIdx.x % 32;
  corner += lane / 4 * pitch + lane % 4 * 2;
#pragma unroll
  for (int i = 0; i < Count; i += 2)
    *reinterpret_cast<unsigned *>(corner + i / 2 % 2 * 8 * pitch + i / 4 * 8) =
        pack<T>(sum[i], sum[i + 1]);
}

/// `dense` rows put the eight rows of an ldmatrix in the same banks.
enum class Layout { dense, padded, swizzled };

/// A tile in shared memory whose rows are made of 16-byte chunks.
template <int RowBytes, Layout L> struct SharedTile {
  static constexpr int chunks = RowBytes / 16;
  static constexpr int pitch = RowBytes + (L == Layout::padded ? 16 : 0);

  static __device__ __forceinline__ unsigned offset(unsigned row,
                                                    unsigned chunk) {
    if constexpr (L == Layout::swizzled)
      chunk ^= RowBytes == 64 ? row / 2 % 4 : row % 8;
    return row * pitch + chunk * 16;
  }

  /// The whole block copies `Rows` rows that lie `stride` elements apart.
  template <int Rows, int Threads, bool Async, class T>
  static __device__ __forceinline__ void fetch(char *tile, const T *source,
                                               int stride) {
    static_assert(Threads % chunks == 0 && Rows * chunks % Threads == 0);
    const unsigned chunk = threadIdx.x % chunks;
#pragma unroll
    for (int i = 0; i < Rows; i += Threads / chunks) {
      const unsigned row = i + threadIdx.x / chunks;
      const uint4 *from =
          reinterpret_cast<const uint4 *>(source + row * stride) + chunk;
      if constexpr (Async)
        copyAsync(tile + offset(row, chunk), from);
      else
        *reinterpret_cast<uint4 *>(tile + offset(row, chunk)) = *from;
    }
  }
};

/// Calls `fetch(step, stage)` up to Stages - 1 steps ahead of
/// `use(step, stage)`. With one stage, `fetch` must copy synchronously.
template <int Stages, class Fetch, class Use>
__device__ __forceinline__ void pipeline(int steps, Fetch fetch, Use use) {
#pragma unroll
  for (int step = 0; step < Stages - 1; ++step) {
    if (step < steps)
      fetch(step, step);
    commitCopies();
  }
#pragma unroll 1
  for (int step = 0; step < steps; ++step) {
    if constexpr (Stages == 1) {
      __syncthreads();
      fetch(step, 0);
      __syncthreads();
    } else {
      waitForCopies<Stages - 2>();
      __syncthreads();
      if (const int ahead = step + Stages - 1; ahead < steps)
        fetch(ahead, ahead % Stages);
      commitCopies();
    }
    use(step, step % Stages);
  }
}

/// Turns a dot product over a head into a base-2 exponent.
template <int Head>
constexpr float scoreScale = 1.44269504f * (Head == 64 ? 0.125f : 0.08838835f);

/// The running softmax of a warp's 16 queries. Accumulator i of a lane is at
/// row lane / 4 + i / 2 % 2 * 8 and column i / 4 * 8 + lane % 4 * 2 + i % 2,
/// for mma.sync and wgmma alike.
template <int Head> struct OnlineSoftmax {
  float out[Head / 2] = {};
  float peak[2] = {-INFINITY, -INFINITY}, total[2] = {};

  /// Hides later keys. `lead` is the warp's first query less the first key.
  template <int Count>
  static __device__ __forceinline__ void mask(float (&scores)[Count],
                                              int lead) {
    const int lane = threadIdx.x % 32;
    lead += lane / 4 - lane % 4 * 2;
#pragma unroll
    for (int i = 0; i < Count; ++i)
      if (i / 4 * 8 + i % 2 - i / 2 % 2 * 8 > lead)
        scores[i] = -INFINITY;
  }

  /// Replaces scores with weights, and rescales what was summed so far.
  template <int Count>
  __device__ __forceinline__ void weigh(float (&scores)[Count]) {
#pragma unroll
    for (int h = 0; h < 2; ++h) {
      float top = -INFINITY;
#pragma unroll
      for (int i = 2 * h; i < Count; i += 4)
        top = fmaxf(top, fmaxf(scores[i], scores[i + 1]));
      top = fmaxf(top, __shfl_xor_sync(~0u, top, 1));
      top = fmaxf(top, __shfl_xor_sync(~0u, top, 2));
      top = fmaxf(peak[h], top * scoreScale<Head>);
      const float shrink = exp2f(peak[h] - top);
      peak[h] = top;
      total[h] *= shrink;
#pragma unroll
      for (int i = 2 * h; i < Count; i += 4) {
        scores[i] = exp2f(scores[i] * scoreScale<Head> - top);
        scores[i + 1] = exp2f(scores[i + 1] * scoreScale<Head> - top);
        total[h] += scores[i] + scores[i + 1];
      }
#pragma unroll
      for (int i = 2 * h; i < Head / 2; i += 4) {
        out[i] *= shrink;
        out[i + 1] *= shrink;
      }
    }
  }

  template <class T> __device__ __forceinline__ void finish(T *firstRow) {
#pragma unroll
    for (float &t : total) {
      t += __shfl_xor_sync(~0u, t, 1);
      t += __shfl_xor_sync(~0u, t, 2);
      t = 1 / t;
    }
#pragma unroll
    for (int i = 0; i < Head / 2; ++i)
      out[i] *= total[i / 2 % 2];
    storeRows(firstRow, Head, out);
  }
};

inline bool checking() { return std::getenv("CORPUS_CHECK") != nullptr; }

/// 1 once a check has failed.
inline int exitStatus = 0;

/// The sizes to run: all of `measured`, or only `checked`.
template <class Size>
std::vector<Size> sizes(Size checked, std::initializer_list<Size> measured) {
  return checking() ? std::vector<Size>{checked} : std::vector<Size>(measured);
}

inline int multiprocessors() {
  int count = 0;
  check(cudaDeviceGetAttribute(&count, cudaDevAttrMultiProcessorCount, 0),
        "cudaDeviceGetAttribute");
  return count;
}

template <class T>
std::vector<float> download(const T *data, std::size_t count) {
  std::vector<T> host(count);
  check(
      cudaMemcpy(host.data(), data, count * sizeof(T), cudaMemcpyDeviceToHost),
      "cudaMemcpy");
  return std::vector<float>(host.begin(), host.end());
}

/// Where a kernel writes, and what it should write there if that was zero.
template <class T> struct Expected {
  /// `tolerance` is a share of the largest value. Only a check calls
  /// `reference`.
  template <class Reference>
  Expected(T *data, float tolerance, Reference reference)
      : data(data), tolerance(tolerance) {
    if (checking())
      values = reference();
  }

  void compare(const void *kernel) const {
    const std::vector<float> actual = download(data, values.size());
    float error = 0, largest = 0;
    for (std::size_t i = 0; i < values.size(); ++i) {
      const float gap = std::abs(actual[i] - values[i]);
      error = std::isnan(gap) ? INFINITY : std::max(error, gap);
      largest = std::max(largest, std::abs(values[i]));
    }
    const bool passed = error <= tolerance * largest;
    exitStatus |= !passed;
    const char *symbol = "";
    check(cudaFuncGetName(&symbol, kernel), "cudaFuncGetName");
    char *name = abi::__cxa_demangle(symbol, nullptr, nullptr, nullptr);
    std::printf("%s %s largest error %g in values up to %g\n",
                name ? name : symbol, passed ? "PASS" : "FAIL", error, largest);
    std::fflush(stdout);
    std::free(name);
  }

  T *data;
  float tolerance;
  std::vector<float> values;
};

struct Geometry {
  dim3 grid, block;
  int sharedBytes = 0;
  unsigned cluster = 1;
};

/// Measures one case, or checks it.
template <class T, class... Parameters, class... Arguments>
void run(const Expected<T> &expected, void (*kernel)(Parameters...), Geometry g,
         const Arguments &...arguments) {
  const void *function = reinterpret_cast<const void *>(kernel);
  check(cudaFuncSetAttribute(function,
                             cudaFuncAttributeMaxDynamicSharedMemorySize,
                             g.sharedBytes),
        "cudaFuncSetAttribute");
  cudaLaunchAttribute cluster{};
  cluster.id = cudaLaunchAttributeClusterDimension;
  cluster.val.clusterDim = {g.cluster, 1, 1};
  const cudaLaunchConfig_t config{g.grid,  g.block,  std::size_t(g.sharedBytes),
                                  nullptr, &cluster, 1};
  const auto launch = [&] {
    if (g.cluster > 1)
      cudaLaunchKernelEx(&config, kernel, arguments...);
    else
      kernel<<<g.grid, g.block, g.sharedBytes>>>(arguments...);
  };
  if (!checking())
    return measure(launch);
  check(cudaMemset(expected.data, 0, expected.values.size() * sizeof(T)),
        "cudaMemset");
  launch();
  check(cudaGetLastError(), "launch");
  check(cudaDeviceSynchronize(), "kernel");
  expected.compare(function);
}

struct GemmShape {
  int m, n, k;
};

/// A * B^T with B as n x k, or A * B with B as k x n if not `transposed`.
template <class T>
std::vector<float> hostGemm(GemmShape s, const T *deviceA, const T *deviceB,
                            bool transposed = true) {
  const auto a = download(deviceA, s.m * s.k), b = download(deviceB, s.n * s.k);
  std::vector<float> c(s.m * s.n);
  for (int i = 0; i < s.m * s.n; ++i)
    for (int row = i / s.n, col = i % s.n, j = 0; j < s.k; ++j)
      c[i] += a[row * s.k + j] * b[transposed ? col * s.k + j : j * s.n + col];
  return c;
}

/// Attention per head. With `splits`, each head's keys are cut into that many
/// slices, and each slice gives an output of its own.
template <class T>
std::vector<float>
hostAttention(const T *deviceQ, const T *deviceK, const T *deviceV, int heads,
              int queries, int keys, int width, bool causal, int splits = 1) {
  const auto q = download(deviceQ, heads * queries * width),
             k = download(deviceK, heads * keys * width),
             v = download(deviceV, heads * keys * width);
  const int slice = keys / splits;
  std::vector<float> out(heads * splits * queries * width);
  for (int row = 0; row < heads * splits * queries; ++row) {
    const int part = row / queries, query = row % queries;
    const float *mine = &q[(part / splits * queries + query) * width];
    float total = 0;
    for (int key = 0; key < (causal ? query + 1 : slice); ++key) {
      const int at = (part * slice + key) * width;
      float score = 0;
      for (int d = 0; d < width; ++d)
        score += mine[d] * k[at + d];
      const float weight = std::exp(score / std::sqrt(float(width)));
      total += weight;
      for (int d = 0; d < width; ++d)
        out[row * width + d] += weight * v[at + d];
    }
    for (int d = 0; d < width; ++d)
      out[row * width + d] /= total;
  }
  return out;
}

} // namespace corpus
