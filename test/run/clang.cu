// Kernels from the plugin's reports compute what the host does, for LLVM's own
// types and instructions.
// RUN: rm -rf %t && mkdir %t && cd %t
// RUN: %gpufeat_cuda -c %s -o program.o
// RUN: clang++ program.o -L%cuda_dir/lib64 -lcudart -o program
// RUN: gpufeat run -o run --reports program.o.gpufeat.json -- ./program \
// RUN:   | FileCheck %s --implicit-check-not=differs

#include <cstdio>
#include <cstring>
#include <mma.h>

using U64 = unsigned long long;
constexpr unsigned kThreads = 64;

#define BOTH __host__ __device__
#define APART __host__ __device__ __attribute__((noinline))

BOTH U64 mix(U64 x) {
  x = (x + 0x9e3779b97f4a7c15) * 0xbf58476d1ce4e5b9;
  return x ^ x >> 29;
}

template <class Half> BOTH U64 halves(U64 a, U64 b) {
  const Half x = float(int(a % 2001) - 1000) / 64, y = float(b % 200 + 1);
  const Half quotient = x / y;
  return U64(int(float(quotient) * 65536)) * 4 + 2 * (x < y) + (-x == y);
}

BOTH U64 wide(U64 a, U64 b) {
  const __int128 x = __int128(a) << 64 | b,
                 y = __int128(mix(b)) * (a >> 40 | 1);
  const __int128 z = x / (y | 1) + (x >> b % 128) - (x < y ? y : -x);
  return U64(z) ^ U64(z >> 64);
}

BOTH U64 classes(U64 a, U64) {
  float x;
  const unsigned bits =
      a % 4 == 0 ? a >> 32 & 0x807fffff : a >> 32 | (a & 2 ? 0x7f800000 : 0);
  memcpy(&x, &bits, sizeof x);
  return __builtin_isfpclass(x, 0x90) + 2 * __builtin_isfpclass(x, 0x108);
}

APART void shift(char *bytes, unsigned by, unsigned count) {
  __builtin_memmove(bytes + by, bytes, count);
}

APART U64 unaligned(const char *bytes) {
  U64 word;
  memcpy(&word, bytes, sizeof word);
  return word;
}

BOTH U64 bytes(U64 a, U64 b) {
  char room[64];
  for (unsigned at = 0; at < sizeof room; ++at)
    room[at] = mix(a + at);
  shift(room, 1 + a % 5, 20 + b % 20);
  return unaligned(room + 9 + b % 7);
}

struct List {
  U64 items[6];
};

APART U64 spoil(List list, unsigned at) {
  list.items[at % 6] = 0;
  return list.items[at / 6 % 6];
}

BOTH U64 byValue(U64 a, U64 b) {
  const List list{{a, b, a + b, a - b, a * b, a ^ b}};
  return spoil(list, a % 36) + 3 * spoil(list, b % 36) + list.items[a % 6];
}

APART U64 twice(U64 x) { return 2 * x; }
APART U64 invert(U64 x) { return ~x; }
APART U64 apply(U64 (*function)(U64), U64 x) { return function(x); }
BOTH U64 pointers(U64 a, U64 b) { return apply(a % 2 ? twice : invert, b); }

BOTH U64 stack(U64 a, U64 b) {
  const unsigned count = 1 + a % 9;
  auto *items =
      static_cast<volatile U64 *>(__builtin_alloca(count * sizeof(U64)));
  for (unsigned at = 0; at < count; ++at)
    items[at] = mix(b + at);
  return items[b % count];
}

template <U64 (*kFunction)(U64, U64)> __global__ void each(U64 *out) {
  out[threadIdx.x] = kFunction(mix(threadIdx.x), mix(~threadIdx.x));
}

template <U64 (*kFunction)(U64, U64)> void compare(const char *name, U64 *out) {
  each<kFunction><<<1, kThreads>>>(out);
  bool same = cudaDeviceSynchronize() == cudaSuccess;
  for (unsigned t = 0; t < kThreads; ++t)
    same &= out[t] == kFunction(mix(t), mix(~t));
  printf("%s %s\n", name, same ? "agrees" : "differs");
}

__global__ void atomics(int *integers, float *real) {
  atomicAdd(integers, threadIdx.x);
  atomicMin(integers + 1, 20 - int(threadIdx.x));
  atomicInc(reinterpret_cast<unsigned *>(integers + 2), 9);
  atomicAdd_block(integers + 3, atomicCAS(integers + 4, 0, 7) == 0);
  atomicAdd(real, 0.5F);
  if (__reduce_max_sync(~0U, -int(threadIdx.x)) == -32 && threadIdx.x == 33)
    printf("thread %d has peers %x\n", threadIdx.x, __match_any_sync(2, 1));
}

// Multiplies A[i][k] = i + k by B[k][j] = k - j.
__global__ void product(float *out) {
  using namespace nvcuda::wmma;
  __shared__ half a[256], b[256];
  for (int at = threadIdx.x; at < 256; at += 32) {
    a[at] = float(at / 16 + at % 16);
    b[at] = float(at / 16 - at % 16);
  }
  __syncwarp();
  fragment<matrix_a, 16, 16, 16, half, row_major> left;
  fragment<matrix_b, 16, 16, 16, half, row_major> right;
  fragment<accumulator, 16, 16, 16, float> sum;
  fill_fragment(sum, 1);
  load_matrix_sync(left, a, 16);
  load_matrix_sync(right, b, 16);
  mma_sync(sum, left, right, sum);
  store_matrix_sync(out, sum, 16, mem_row_major);
}

int main() {
  U64 *out;
  int *integers;
  float *reals;
  cudaMallocManaged(&out, kThreads * sizeof *out);
  cudaMallocManaged(&integers, 5 * sizeof *integers);
  cudaMallocManaged(&reals, 256 * sizeof *reals);
  // CHECK-COUNT-7: agrees
  compare<halves<_Float16>>("halves", out);
  compare<wide>("128 bits", out);
  compare<classes>("classes", out);
  compare<bytes>("bytes", out);
  compare<byValue>("by value", out);
  compare<pointers>("pointers", out);
  compare<stack>("stack", out);

  // CHECK: thread 33 has peers 2
  // CHECK: atomics 2016 -43 4 1 7 32
  cudaMemset(integers, 0, 5 * sizeof *integers);
  cudaMemset(reals, 0, sizeof *reals);
  atomics<<<1, kThreads>>>(integers, reals);
  cudaDeviceSynchronize();
  printf("atomics %d %d %d %d %d %g\n", integers[0], integers[1], integers[2],
         integers[3], integers[4], reals[0]);

  // CHECK: product 1241 721 -2359
  product<<<1, 32>>>(reals);
  cudaDeviceSynchronize();
  printf("product %g %g %g\n", reals[0], reals[2 * 16 + 5], reals[255]);
}
