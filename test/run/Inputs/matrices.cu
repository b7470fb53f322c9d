// Warp-level matrix instructions: mma, ldmatrix, stmatrix, movmatrix and wmma.
#include "matrix.cuh"

#include <mma.h>
#include <type_traits>

namespace wmma = nvcuda::wmma;

// A kernel of one warp that stores four words for each lane.
inline std::vector<std::pair<const char *, void (*)(uint4 *)>> &kernels() {
  static std::vector<std::pair<const char *, void (*)(uint4 *)>> all;
  return all;
}
#define DEFINE_WARP(id, name, ...)                                             \
  __global__ void PASTE(warp, id)(uint4 * out) {                               \
    const U32 t = threadIdx.x;                                                 \
    uint4 d = {};                                                              \
    __VA_ARGS__;                                                               \
    out[t] = d;                                                                \
  }                                                                            \
  const bool PASTE(listed, id) =                                               \
      kernels().emplace_back(name, PASTE(warp, id)).first != nullptr
#define WARP(name, ...) DEFINE_WARP(__COUNTER__, name, __VA_ARGS__)

#define D1 "{%0}"
#define D2 "{%0, %1}"
#define D4 "{%0, %1, %2, %3}"
#define A1 "{%4}"
#define A2 "{%4, %5}"
#define A4 "{%4, %5, %6, %7}"
#define B1 "{%8}"
#define B2 "{%8, %9}"
#define B4 "{%8, %9, %10, %11}"
#define RESULT "+r"(d.x), "+r"(d.y), "+r"(d.z), "+r"(d.w)
#define FOUR(E, seed)                                                          \
  "r"(packed(Element::E, t + (seed))),                                         \
      "r"(packed(Element::E, t + (seed) + 32)),                                \
      "r"(packed(Element::E, t + (seed) + 64)),                                \
      "r"(packed(Element::E, t + (seed) + 96))

// The numbers are how many registers D, A and B take.
#define MMA_WITH(op, rest, D, nd, A, na, B, nb)                                \
  WARP(op,                                                                     \
       d = {accumulator(Element::D, t), accumulator(Element::D, t + 32),       \
            accumulator(Element::D, t + 64), accumulator(Element::D, t + 96)}; \
       asm volatile(op " " nd "," na "," nb "," nd rest                        \
                       ";" : RESULT : FOUR(A, 128),                            \
                    FOUR(B, 256),                                              \
                    "r"(0x84dc9e48U >> t / 4 * 4 |                             \
                        0x84dc9e48U << 4 << (28 - t / 4 * 4))))
#define MMA(shape, types, ...)                                                 \
  MMA_WITH("mma.sync.aligned." shape ".row.col." types, "", __VA_ARGS__)
MMA("m16n8k8", "f32.f16.f16.f32", F32, D4, F16, A2, F16, B1);
MMA("m16n8k8", "f16.f16.f16.f16", F16, D2, F16, A2, F16, B1);
MMA("m16n8k16", "f32.f16.f16.f32", F32, D4, F16, A4, F16, B2);
MMA("m16n8k16", "f16.f16.f16.f16", F16, D2, F16, A4, F16, B2);
MMA("m8n8k4", "f16.f16.f16.f16", F16, D4, F16, A2, F16, B2);
MMA("m16n8k8", "f32.bf16.bf16.f32", F32, D4, Bf16, A2, Bf16, B1);
MMA("m16n8k16", "f32.bf16.bf16.f32", F32, D4, Bf16, A4, Bf16, B2);
MMA("m16n8k4", "f32.tf32.tf32.f32", F32, D4, F32, A2, F32, B1);
MMA("m16n8k8", "f32.tf32.tf32.f32", F32, D4, F32, A4, F32, B2);
MMA("m16n8k32", "f32.e4m3.e4m3.f32", F32, D4, E4m3, A4, E4m3, B2);
MMA("m16n8k32", "f32.e5m2.e4m3.f32", F32, D4, E5m2, A4, E4m3, B2);
#define INTEGERS(small, medium, large, types)                                  \
  MMA(small, types, Integer, D2, Integer, A1, Integer, B1);                    \
  MMA(medium, types, Integer, D4, Integer, A2, Integer, B1);                   \
  MMA(large, types, Integer, D4, Integer, A4, Integer, B2)
INTEGERS("m8n8k16", "m16n8k16", "m16n8k32", "s32.s8.s8.s32");
INTEGERS("m8n8k16", "m16n8k16", "m16n8k32", "s32.u8.u8.s32");
INTEGERS("m8n8k16", "m16n8k16", "m16n8k32", "satfinite.s32.u8.s8.s32");
INTEGERS("m8n8k32", "m16n8k32", "m16n8k64", "s32.s4.s4.s32");
INTEGERS("m8n8k32", "m16n8k32", "m16n8k64", "s32.s4.u4.s32");
INTEGERS("m8n8k128", "m16n8k128", "m16n8k256", "s32.b1.b1.s32.and.popc");
MMA_WITH(
    "mma.sp::ordered_metadata.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32",
    ", %12, 0", F32, D4, F16, A2, F16, B2);
MMA_WITH(
    "mma.sp::ordered_metadata.sync.aligned.m16n8k32.row.col.f32.f16.f16.f32",
    ", %12, 1", F32, D4, F16, A4, F16, B4);

__device__ double small(U32 seed) { return int(mix(seed) % 8) - 3; }
#define REAL(i) "d"(small(t + 32 * (i)))
#define MMA64(shape, nd, na, nb)                                               \
  WARP("mma.sync.aligned." shape ".row.col.f64.f64.f64.f64",                   \
       double c[4] = {small(t), small(t + 32), small(t + 64), small(t + 96)};  \
       asm volatile("mma.sync.aligned." shape ".row.col.f64.f64.f64.f64 " nd   \
                    "," na "," nb "," nd ";" : "+d"(c[0]),                     \
                    "+d"(c[1]), "+d"(c[2]), "+d"(c[3]) : REAL(4), REAL(5),     \
                    REAL(6), REAL(7), REAL(8), REAL(9), REAL(10), REAL(11),    \
                    REAL(12), REAL(13), REAL(14), REAL(15));                   \
       d = {U32(int(c[0])), U32(int(c[1])), U32(int(c[2])), U32(int(c[3]))})
MMA64("m8n8k4", D2, A1, B1);
MMA64("m16n8k4", D4, A2, B1);
MMA64("m16n8k8", D4, A4, B2);
MMA64("m16n8k16", D4, "{%4, %5, %6, %7, %12, %13, %14, %15}", B4);

// Each 16-bit element holds its index. The lanes give the rows out of order.
__device__ uint4 numbered(U32 t, U32 first) {
  const U32 x = (first + t * 8) * 0x10001 + 0x10000;
  return {x, x + 0x20002, x + 0x40004, x + 0x60006};
}
#define MOVE(op, operands, ...)                                                \
  WARP(op, __shared__ uint4 rows[32]; rows[t] = numbered(t, 0);                \
       d = numbered(t, 0x1000); __syncwarp();                                  \
       asm volatile(op " " operands ";" : RESULT : "r"(                        \
           sharedAddress(rows + t * 5 % 32)) : "memory");                      \
       __syncwarp(); __VA_ARGS__)
#define MOVES(form, registers)                                                 \
  MOVE("ldmatrix.sync.aligned.m8n8." form ".shared.b16",                       \
       registers ", [%4]", );                                                  \
  MOVE("stmatrix.sync.aligned.m8n8." form ".shared.b16", "[%4], " registers,   \
       d = rows[t])
MOVES("x1", D1);
MOVES("x2", D2);
MOVES("x4", D4);
MOVES("x1.trans", D1);
MOVES("x2.trans", D2);
MOVES("x4.trans", D4);
MOVE("movmatrix.sync.aligned.m8n8.trans.b16", "%0, %1", );

// Every wmma matrix lies in a square of this side.
constexpr int kSide = 32, kArea = kSide * kSide;

template <int M, int N, int K, class Input, class Stored, class Sum,
          class LayoutA, class LayoutB>
__global__ void multiply(wmma::layout_t layoutC, int *product, int *mapA,
                         int *mapB, int *mapC) {
  __shared__ alignas(32) Stored a[kArea], b[kArea];
  __shared__ alignas(32) Sum c[kArea];
  wmma::fragment<wmma::matrix_a, M, N, K, Input, LayoutA> fragmentA;
  wmma::fragment<wmma::matrix_b, M, N, K, Input, LayoutB> fragmentB;
  wmma::fragment<wmma::accumulator, M, N, K, Sum> fragmentC;
  const int t = threadIdx.x;
  const auto load = [&](auto value) {
    __syncwarp();
    for (int i = t; i < kArea; i += 32) {
      a[i] = Stored(value(i, 0));
      b[i] = Stored(value(i, 1));
      c[i] = Sum(value(i, 2));
    }
    __syncwarp();
    wmma::load_matrix_sync(fragmentA, a, kSide);
    wmma::load_matrix_sync(fragmentB, b, kSide);
    wmma::load_matrix_sync(fragmentC, c, kSide, layoutC);
  };
  // A map gives the offset in memory that each element of each lane came from.
  const auto addDigit = [&](int *map, const auto &fragment) {
    for (int i = 0; i < fragment.num_elements; ++i)
      map[t * 16 + i] = map[t * 16 + i] * kSide + int(fragment.x[i]);
  };
#pragma unroll 1
  for (int divisor = kSide; divisor > 0; divisor /= kSide) {
    load([&](int i, int) { return i / divisor % kSide; });
    addDigit(mapA, fragmentA);
    addDigit(mapB, fragmentB);
    addDigit(mapC, fragmentC);
  }
  load([](int i, int matrix) { return int(mix(i * 3 + matrix) % 8) - 3; });
  wmma::mma_sync(fragmentC, fragmentA, fragmentB, fragmentC);
  __syncwarp();
  wmma::store_matrix_sync(c, fragmentC, kSide, layoutC);
  __syncwarp();
  for (int i = t; i < M * N; i += 32)
    product[i] = int(c[layoutC == wmma::mem_row_major ? i / N * kSide + i % N
                                                      : i % N * kSide + i / N]);
}

template <int M, int N, int K, class Input, class Stored, class Sum,
          class LayoutA, class LayoutB>
void checkLayout(const std::string &types) {
  constexpr bool kRowA = std::is_same_v<LayoutA, wmma::row_major>,
                 kRowB = std::is_same_v<LayoutB, wmma::row_major>;
  const auto layout = [](bool row) { return row ? ".row" : ".col"; };
  const std::string name = "wmma.m" + std::to_string(M) + "n" +
                           std::to_string(N) + "k" + std::to_string(K) + "." +
                           types;
  const Buffer<int> product(M * N), mapA(512), mapB(512), mapC(512);
  multiply<M, N, K, Input, Stored, Sum, LayoutA, LayoutB>
      <<<1, 32>>>(kRowA ? wmma::mem_row_major : wmma::mem_col_major,
                  product.data, mapA.data, mapB.data, mapC.data);
  product.report(name + layout(kRowA) + layout(kRowB));
  if (kRowA == kRowB) {
    mapA.report(name + " fragment a" + layout(kRowA));
    mapB.report(name + " fragment b" + layout(kRowA));
    mapC.report(name + " fragment c" + layout(kRowA));
  }
}

template <int M, int N, int K, class Input, class Stored, class Sum>
void checkShape(const std::string &types) {
  checkLayout<M, N, K, Input, Stored, Sum, wmma::row_major, wmma::row_major>(
      types);
  checkLayout<M, N, K, Input, Stored, Sum, wmma::col_major, wmma::col_major>(
      types);
  checkLayout<M, N, K, Input, Stored, Sum, wmma::row_major, wmma::col_major>(
      types);
  checkLayout<M, N, K, Input, Stored, Sum, wmma::col_major, wmma::row_major>(
      types);
}

template <class Input, class Sum> void checkTypes(const std::string &types) {
  checkShape<16, 16, 16, Input, Input, Sum>(types);
  checkShape<32, 8, 16, Input, Input, Sum>(types);
  checkShape<8, 32, 16, Input, Input, Sum>(types);
}

int main() {
  for (const auto &[name, kernel] : kernels()) {
    const Buffer<U32> out(128);
    kernel<<<1, 32>>>(reinterpret_cast<uint4 *>(out.data));
    out.report(name);
  }
  checkTypes<__half, float>("f16.f32");
  checkTypes<__half, __half>("f16.f16");
  checkTypes<__nv_bfloat16, float>("bf16.f32");
  checkTypes<signed char, int>("s8.s32");
  checkTypes<U8, int>("u8.s32");
  checkShape<16, 16, 8, wmma::precision::tf32, float, float>("tf32.f32");
  checkShape<8, 8, 4, double, double, double>("f64.f64");
}
