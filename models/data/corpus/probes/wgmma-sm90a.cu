// Latency and throughput of wgmma against its width N, its type, where A is
// held and the number of warpgroups on an SM. Every instruction multiplies 64
// rows of A by N rows of B, each row 32 bytes long.
#include "probe.cuh"

#include <type_traits>

using namespace probe;

enum class Type { Bf16, Tf32, E4m3, S8 };
enum class Source { Shared, Registers };

template <Type T>
using Accumulator = std::conditional_t<T == Type::S8, int, float>;

// The accumulators, as the text of an instruction and as its operands.
#define LIST4 "%0, %1, %2, %3"
#define LIST8 LIST4 ", %4, %5, %6, %7"
#define LIST16 LIST8 ", %8, %9, %10, %11, %12, %13, %14, %15"
#define LIST32                                                                 \
  LIST16 ", %16, %17, %18, %19, %20, %21, %22, %23"                            \
         ", %24, %25, %26, %27, %28, %29, %30, %31"
#define LIST64                                                                 \
  LIST32 ", %32, %33, %34, %35, %36, %37, %38, %39"                            \
         ", %40, %41, %42, %43, %44, %45, %46, %47"                            \
         ", %48, %49, %50, %51, %52, %53, %54, %55"                            \
         ", %56, %57, %58, %59, %60, %61, %62, %63"
#define LIST128                                                                \
  LIST64 ", %64, %65, %66, %67, %68, %69, %70, %71"                            \
         ", %72, %73, %74, %75, %76, %77, %78, %79"                            \
         ", %80, %81, %82, %83, %84, %85, %86, %87"                            \
         ", %88, %89, %90, %91, %92, %93, %94, %95"                            \
         ", %96, %97, %98, %99, %100, %101, %102, %103"                        \
         ", %104, %105, %106, %107, %108, %109, %110, %111"                    \
         ", %112, %113, %114, %115, %116, %117, %118, %119"                    \
         ", %120, %121, %122, %123, %124, %125, %126, %127"
#define BIND4(C, I) C(d[I]), C(d[I + 1]), C(d[I + 2]), C(d[I + 3])
#define BIND8(C, I) BIND4(C, I), BIND4(C, I + 4)
#define BIND16(C, I) BIND8(C, I), BIND8(C, I + 8)
#define BIND32(C, I) BIND16(C, I), BIND16(C, I + 16)
#define BIND64(C, I) BIND32(C, I), BIND32(C, I + 32)
#define BIND128(C, I) BIND64(C, I), BIND64(C, I + 64)

#define ISSUE(N, COUNT, CONSTRAINT, SUFFIX, INPUTS)                            \
  asm volatile("wgmma.mma_async.sync.aligned.m64n" #N SUFFIX " {" LIST##COUNT  \
               "}, " INPUTS ";"                                                \
               : BIND##COUNT(CONSTRAINT, 0)                                    \
               : "l"(tileA), "l"(tileB), "r"(a.x), "r"(a.y), "r"(a.z),         \
                 "r"(a.w)                                                      \
               : "memory")

#define ISSUE_BY_TYPE(N, COUNT, AB, TRANSPOSES)                                \
  if constexpr (T == Type::Bf16)                                               \
    ISSUE(N, COUNT, "+f", "k16.f32.bf16.bf16", AB ", 1, 1, 1, " TRANSPOSES);   \
  else if constexpr (T == Type::Tf32)                                          \
    ISSUE(N, COUNT, "+f", "k8.f32.tf32.tf32", AB ", 1, 1, 1");                 \
  else if constexpr (T == Type::E4m3)                                          \
    ISSUE(N, COUNT, "+f", "k32.f32.e4m3.e4m3", AB ", 1, 1, 1");                \
  else                                                                         \
    ISSUE(N, COUNT, "+r", "k32.s32.s8.s8", AB ", 1")

#define WIDTH(N, COUNT, TILE_A, TILE_B, FRAGMENT_A)                            \
  template <Type T, Source S>                                                  \
  __device__ __forceinline__ void multiply(Accumulator<T>(&d)[COUNT],          \
                                           std::uint64_t tileA,                \
                                           std::uint64_t tileB, uint4 a) {     \
    if constexpr (S == Source::Shared) {                                       \
      ISSUE_BY_TYPE(N, COUNT, TILE_A ", " TILE_B, "0, 0");                     \
    } else {                                                                   \
      ISSUE_BY_TYPE(N, COUNT, FRAGMENT_A ", " TILE_B, "0");                    \
    }                                                                          \
  }

WIDTH(8, 4, "%4", "%5", "{%6, %7, %8, %9}")
WIDTH(16, 8, "%8", "%9", "{%10, %11, %12, %13}")
WIDTH(32, 16, "%16", "%17", "{%18, %19, %20, %21}")
WIDTH(64, 32, "%32", "%33", "{%34, %35, %36, %37}")
WIDTH(128, 64, "%64", "%65", "{%66, %67, %68, %69}")
WIDTH(256, 128, "%128", "%129", "{%130, %131, %132, %133}")

constexpr unsigned kRowBytes = 128;
/// Eight rows, after which the 128-byte swizzle repeats.
constexpr unsigned kGroupBytes = 8 * kRowBytes;

/// Describes swizzled rows that start at a multiple of kGroupBytes.
__device__ std::uint64_t describe(unsigned address) {
  return (address & 0x3ffff) >> 4 | std::uint64_t{1} << 16 |
         std::uint64_t{kGroupBytes >> 4} << 32 | std::uint64_t{1} << 62;
}

/// Keeps the compiler from moving uses of a register across this point.
__device__ __forceinline__ void pin(float &x) {
  asm volatile("" : "+f"(x)::"memory");
}
__device__ __forceinline__ void pin(int &x) {
  asm volatile("" : "+r"(x)::"memory");
}

/// Four warpgroups lack the registers for the widest accumulator.
template <int N> constexpr int kMostWarpgroups = N == 256 ? 3 : 4;

/// Issues `Batch` instructions on one accumulator, then waits for them.
template <Type T, Source S, int N, int Batch>
__global__ void __launch_bounds__(128 * kMostWarpgroups<N>, 1)
    wgmmaBatches(int iterations, const uint4 *fragments, Accumulator<T> *out) {
  constexpr unsigned words = ((64 + N) * kRowBytes + kGroupBytes) / 4;
  __shared__ unsigned tiles[words];
  // The mask leaves small finite numbers in every type.
  for (unsigned i = threadIdx.x; i < words; i += blockDim.x)
    tiles[i] = scramble(i) & 0xb7b7b7b7;
  asm volatile("fence.proxy.async.shared::cta;" ::: "memory");
  __syncthreads();
  const unsigned start =
      (static_cast<unsigned>(__cvta_generic_to_shared(tiles)) + kGroupBytes -
       1) &
      ~(kGroupBytes - 1);
  const std::uint64_t tileA = describe(start),
                      tileB = describe(start + 64 * kRowBytes);
  const uint4 a = fragments[threadIdx.x];
  Accumulator<T> d[N / 2];
#pragma unroll
  for (int k = 0; k < N / 2; ++k) {
    d[k] = 0;
    pin(d[k]);
  }
#pragma unroll 1
  for (int i = 0; i < iterations; ++i) {
    asm volatile("wgmma.fence.sync.aligned;" ::: "memory");
    // Descriptors count in 16 bytes, so this walks along the rows.
#pragma unroll
    for (int k = 0; k < Batch; ++k)
      multiply<T, S>(d, tileA + k % 4 * 2, tileB + k % 4 * 2, a);
    asm volatile("wgmma.commit_group.sync.aligned;" ::: "memory");
    asm volatile("wgmma.wait_group.sync.aligned 0;" ::: "memory");
  }
  Accumulator<T> most = 0;
#pragma unroll
  for (int k = 0; k < N / 2; ++k) {
    pin(d[k]);
    most = max(most, d[k]);
  }
  out[globalThread()] = most;
}

template <Type T, Source S, int N, int Batch>
void run(std::initializer_list<int> counts, const uint4 *fragments, void *out) {
  constexpr int targetCycles = 160'000;
  for (int warpgroups : counts) {
    if (warpgroups > kMostWarpgroups<N>)
      continue;
    const int cycles = 64 + Batch * warpgroups * std::max(16, N / 2);
    measure([&] {
      wgmmaBatches<T, S, N, Batch>
          <<<sms(), 128 * warpgroups>>>(targetCycles / cycles + 4, fragments,
                                        static_cast<Accumulator<T> *>(out));
    });
  }
}

template <Type T, Source S, int N>
void sweepWarpgroups(const uint4 *fragments, void *out) {
  run<T, S, N, 1>({1}, fragments, out);
  if constexpr (T == Type::Bf16) {
    run<T, S, N, 4>({1, 2}, fragments, out);
    run<T, S, N, 16>({1, 2, 3, 4}, fragments, out);
  } else {
    run<T, S, N, 16>({1, 3}, fragments, out);
  }
}

template <Type T, int... Ns> void sweep(const uint4 *fragments, void *out) {
  (sweepWarpgroups<T, Source::Shared, Ns>(fragments, out), ...);
  (sweepWarpgroups<T, Source::Registers, Ns>(fragments, out), ...);
}

int main() {
  Buffers buffers;
  const auto *fragments = reinterpret_cast<const uint4 *>(
      buffers.uniform<unsigned char>(512 * sizeof(uint4), 0x20, 0x38));
  float *out = buffers.zeros<float>(residentThreads());
  sweep<Type::Bf16, 8, 16, 32, 64, 128, 256>(fragments, out);
  sweep<Type::Tf32, 8, 64, 128, 256>(fragments, out);
  sweep<Type::E4m3, 8, 64, 128, 256>(fragments, out);
  sweep<Type::S8, 8, 64, 128, 256>(fragments, out);
}
