// Latency and throughput of mma.sync, matrix loads and stores, conversions and
// 16-bit arithmetic. With one chain and one warp the time is the latency of an
// operation; with many it is the issue rate.
//
// Values are held as raw bits, so that any result can feed the next operation.
// `cost` is a rough number of issue cycles and serves only to size the loops.
#include "probe.cuh"

using namespace probe;

#if __CUDA_ARCH__ >= 900
#define HOPPER_ASM(...) asm volatile(__VA_ARGS__)
#else
#define HOPPER_ASM(...)
#endif

constexpr int kStepsPerIteration = 16;

template <class T, int Cost, int Major = 8> struct Operation {
  using Word = T;
  static constexpr int cost = Cost, major = Major;
};

// Operands by position: the result is %0 to %3, A is %4 to %7, B is %8 and %9.
#define OPERANDS(KIND)                                                         \
  "+" KIND(d[0]), "+" KIND(d[1]), "+" KIND(d[2]),                              \
      "+" KIND(d[3])                                                           \
      : KIND(a[0]), KIND(a[1]), KIND(a[2]), KIND(a[3]), KIND(b[0]), KIND(b[1])
#define D2 "{%0, %1}"
#define D4 "{%0, %1, %2, %3}"
#define SHALLOW "{%4, %5}, {%8}"
#define DEEP "{%4, %5, %6, %7}, {%8, %9}"
#define MMA(SHAPE, TYPES, D, AB)                                               \
  "mma.sync.aligned." SHAPE ".row.col." TYPES " " D ", " AB ", " D ";"

#define WORD_MMA(NAME, COST, TEXT)                                             \
  struct NAME : Operation<unsigned, COST> {                                    \
    static __device__ void step(Word *d, const Word *a, const Word *b) {       \
      asm volatile(TEXT : OPERANDS("r"));                                      \
    }                                                                          \
  }

WORD_MMA(F16K8IntoF16, 12, MMA("m16n8k8", "f16.f16.f16.f16", D2, SHALLOW));
WORD_MMA(F16K16IntoF16, 24, MMA("m16n8k16", "f16.f16.f16.f16", D2, DEEP));
WORD_MMA(F16K8, 12, MMA("m16n8k8", "f32.f16.f16.f32", D4, SHALLOW));
WORD_MMA(F16K16, 24, MMA("m16n8k16", "f32.f16.f16.f32", D4, DEEP));
WORD_MMA(Bf16K16, 24, MMA("m16n8k16", "f32.bf16.bf16.f32", D4, DEEP));
WORD_MMA(Tf32K4, 12, MMA("m16n8k4", "f32.tf32.tf32.f32", D4, SHALLOW));
WORD_MMA(Tf32K8, 24, MMA("m16n8k8", "f32.tf32.tf32.f32", D4, DEEP));
WORD_MMA(S8K16, 12, MMA("m16n8k16", "s32.s8.s8.s32", D4, SHALLOW));
WORD_MMA(S8K32, 24, MMA("m16n8k32", "s32.s8.s8.s32", D4, DEEP));

/// Hopper widens the operands to half first. The result serves as A, so that
/// neither the widening nor the product can leave the loop.
struct E4m3K32 : Operation<unsigned, 48, 9> {
  static __device__ void step(Word *d, const Word *, const Word *b) {
    [[maybe_unused]] const Word a[4] = {d[0], d[1], d[2], d[3]};
    HOPPER_ASM(MMA("m16n8k32", "f32.e4m3.e4m3.f32", D4, DEEP) : OPERANDS("r"));
  }
};

struct F64M8K4 : Operation<double, 16> {
  static __device__ void step(Word *d, const Word *a, const Word *b) {
    asm volatile(MMA("m8n8k4", "f64.f64.f64.f64", D2, "{%4}, {%8}")
                 : OPERANDS("d"));
  }
};

struct F64M16K8 : Operation<double, 32, 9> {
  static __device__ void step(Word *d, const Word *a, const Word *b) {
    HOPPER_ASM(MMA("m16n8k8", "f64.f64.f64.f64", D4, DEEP) : OPERANDS("d"));
  }
};

template <class Op, int Chains>
__global__ void __launch_bounds__(512)
    mmaChains(int iterations, const typename Op::Word *in,
              typename Op::Word *out) {
  using Word = typename Op::Word;
  Word a[4], b[2], d[Chains][4];
  in += threadIdx.x;
#pragma unroll
  for (int k = 0; k < 4; ++k) {
    a[k] = in[32 * k];
    b[k / 2] = in[32 * (4 + k / 2)];
#pragma unroll
    for (int c = 0; c < Chains; ++c)
      d[c][k] = in[32 * (6 + 4 * c + k)];
  }
#pragma unroll 1
  for (int i = 0; i < iterations; ++i) {
#pragma unroll
    for (int step = 0; step < kStepsPerIteration * Chains; ++step)
      Op::step(d[step % Chains], a, b);
  }
  Word sum = 0;
#pragma unroll
  for (int c = 0; c < Chains; ++c)
    sum += d[c][0] + d[c][1] + d[c][2] + d[c][3];
  out[globalThread()] = sum;
}

// In the text, %0 is the chain and %1 and %2 are constants. The temporaries
// are the halves `lo` and `hi` of the chain, a word `w` and a double word `d`.
#define SCALAR(NAME, COST, TEXT)                                               \
  struct NAME : Operation<unsigned, COST> {                                    \
    static __device__ void step(Word &x, Word a, Word b) {                     \
      asm volatile("{ .reg .b16 lo, hi; .reg .b32 w; .reg .b64 d;\n"           \
                   "mov.b32 {lo, hi}, %0;\n" TEXT "\n}"                        \
                   : "+r"(x)                                                   \
                   : "r"(a), "r"(b));                                          \
    }                                                                          \
  }
#define FROM_PAIR "mov.b64 d, {%0, %0}; "
#define TO_UPPER_WORD " mov.b64 {w, %0}, d;"
#define TO_HALVES " mov.b32 %0, {lo, hi};"

SCALAR(FloatToDouble, 8, "cvt.f64.f32 d, %0;" TO_UPPER_WORD);
SCALAR(DoubleToFloat, 8, FROM_PAIR "cvt.rn.f32.f64 %0, d;");
SCALAR(IntToDouble, 8, "cvt.rn.f64.s32 d, %0;" TO_UPPER_WORD);
SCALAR(DoubleToInt, 8, FROM_PAIR "cvt.rzi.s32.f64 %0, d;");
SCALAR(DoubleToHalf, 8, FROM_PAIR "cvt.rn.f16.f64 lo, d;" TO_HALVES);
SCALAR(HalfToFloat, 2, "cvt.f32.f16 %0, hi;");
SCALAR(FloatToHalf, 4, "cvt.rn.f16.f32 lo, %0;" TO_HALVES);
SCALAR(FloatToBf16, 4, "cvt.rn.bf16.f32 lo, %0;" TO_HALVES);
SCALAR(FloatsToHalf2, 4, "cvt.rn.f16x2.f32 %0, %0, %1;");
SCALAR(FloatsToBf162, 4, "cvt.rn.bf16x2.f32 %0, %0, %1;");
SCALAR(Half2Add, 1, "add.rn.f16x2 %0, %0, %1;");
SCALAR(Half2Multiply, 1, "mul.rn.f16x2 %0, %0, %1;");
SCALAR(Bf162Fma, 1, "fma.rn.bf16x2 %0, %0, %1, %2;");
SCALAR(Half2Clamp, 4, "max.f16x2 w, %0, %1; min.f16x2 %0, w, %2;");
SCALAR(Half2Compare, 2, "set.lt.f16x2.f16x2 %0, %0, %1;");
SCALAR(Half2Exp2, 16, "ex2.approx.f16x2 %0, %0;");
SCALAR(Half2Tanh, 16, "tanh.approx.f16x2 %0, %0;");

template <class Op, int Chains>
__global__ void __launch_bounds__(1024)
    scalarChains(int iterations, unsigned a, unsigned b, unsigned *out) {
  unsigned x[Chains];
#pragma unroll
  for (int c = 0; c < Chains; ++c)
    x[c] = a + threadIdx.x + c * b;
#pragma unroll 1
  for (int i = 0; i < iterations; ++i) {
#pragma unroll
    for (int step = 0; step < kStepsPerIteration * Chains; ++step)
      Op::step(x[step % Chains], a, b);
  }
  unsigned sum = 0;
#pragma unroll
  for (int c = 0; c < Chains; ++c)
    sum += x[c];
  out[globalThread()] = sum;
}

/// Loads `Count` 8x8 matrices. They hold zeros, which advance the address.
template <int Count, bool Transposed = false>
struct LoadMatrix : Operation<unsigned, 4 * Count> {
  static __device__ void step(unsigned &base, unsigned offset) {
    unsigned r[4] = {};
    if constexpr (Count == 1)
      asm volatile("ldmatrix.sync.aligned.m8n8.x1.shared.b16 {%0}, [%1];"
                   : "=r"(r[0])
                   : "r"(base + offset)
                   : "memory");
    else if constexpr (Count == 2)
      asm volatile("ldmatrix.sync.aligned.m8n8.x2.shared.b16 " D2 ", [%2];"
                   : "=r"(r[0]), "=r"(r[1])
                   : "r"(base + offset)
                   : "memory");
    else if constexpr (Transposed)
      asm volatile("ldmatrix.sync.aligned.m8n8.x4.trans.shared.b16 " D4
                   ", [%4];"
                   : "=r"(r[0]), "=r"(r[1]), "=r"(r[2]), "=r"(r[3])
                   : "r"(base + offset)
                   : "memory");
    else
      asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 " D4 ", [%4];"
                   : "=r"(r[0]), "=r"(r[1]), "=r"(r[2]), "=r"(r[3])
                   : "r"(base + offset)
                   : "memory");
    base += r[0] + r[Count - 1];
  }
};

template <int Count> struct StoreMatrix : Operation<unsigned, 4 * Count, 9> {
  static __device__ void step(unsigned &base, unsigned offset) {
    if constexpr (Count == 1) {
      HOPPER_ASM("stmatrix.sync.aligned.m8n8.x1.shared.b16 [%0], {%1};" ::"r"(
                     base + offset),
                 "r"(base) : "memory");
    } else {
      HOPPER_ASM("stmatrix.sync.aligned.m8n8.x4.shared.b16 [%0], "
                 "{%1, %1, %1, %1};" ::"r"(base + offset),
                 "r"(base) : "memory");
    }
  }
};

/// Rows are `pitch` bytes apart: 16 is free of bank conflicts, 128 the worst.
template <class Op, int Chains>
__global__ void __launch_bounds__(1024)
    matrixChains(int iterations, unsigned pitch, unsigned zero, unsigned *out) {
  constexpr unsigned words = 2048;
  __shared__ __align__(128) unsigned tile[words];
  for (unsigned i = threadIdx.x; i < words; i += blockDim.x)
    tile[i] = zero;
  __syncthreads();
  unsigned base[Chains];
#pragma unroll
  for (int c = 0; c < Chains; ++c)
    base[c] = static_cast<unsigned>(__cvta_generic_to_shared(tile)) +
              threadIdx.x % 32 * pitch + c * zero;
#pragma unroll 1
  for (int i = 0; i < iterations; ++i) {
#pragma unroll
    for (int step = 0; step < kStepsPerIteration * Chains; ++step)
      Op::step(base[step % Chains], step / Chains * 128);
  }
  __syncthreads();
  unsigned sum = tile[threadIdx.x];
#pragma unroll
  for (int c = 0; c < Chains; ++c)
    sum += base[c];
  out[globalThread()] = sum;
}

template <class Op> bool supported() {
  return property<cudaDevAttrComputeCapabilityMajor>() >= Op::major;
}

template <class Op, class... Parameters, class... Arguments>
void run(void (*kernel)(int, Parameters...), int chains, int warps,
         Arguments... arguments) {
  if (!supported<Op>())
    return;
  constexpr int targetCycles = 160'000;
  const int cycles = std::max(8, Op::cost * std::max(1, warps / 4) * chains);
  const int iterations = targetCycles / (kStepsPerIteration * cycles) + 4;
  measure([&] { kernel<<<sms(), 32 * warps>>>(iterations, arguments...); });
}

template <class Op, class T> void sweepMma(const T *in, T *out) {
  for (int warps : {1, 16})
    run<Op>(mmaChains<Op, 1>, 1, warps, in, out);
  for (int warps : {4, 8, 16})
    run<Op>(mmaChains<Op, 4>, 4, warps, in, out);
}

template <class... Ops, class T> void sweepMmas(const T *in, T *out) {
  (sweepMma<Ops>(in, out), ...);
}

template <class Op> void sweepMatrix(unsigned *out) {
  for (int warps : {1, 16})
    run<Op>(matrixChains<Op, 1>, 1, warps, 16u, 0u, out);
  for (int warps : {4, 32})
    run<Op>(matrixChains<Op, 4>, 4, warps, 16u, 0u, out);
  for (unsigned pitch : {32, 128})
    run<Op>(matrixChains<Op, 4>, 4, 16, pitch, 0u, out);
}

template <class Op> void sweepScalar(unsigned *out) {
  constexpr unsigned a = 0x38003800, b = 0x3c003c00;
  for (int warps : {1, 16})
    run<Op>(scalarChains<Op, 1>, 1, warps, a, b, out);
  for (int warps : {4, 32})
    run<Op>(scalarChains<Op, 4>, 4, warps, a, b, out);
}

template <class... Ops> void sweepScalars(unsigned *out) {
  (sweepScalar<Ops>(out), ...);
}

int main() {
  Buffers buffers;
  unsigned *out = buffers.zeros<unsigned>(residentThreads());
  sweepMmas<F16K8IntoF16, F16K16IntoF16, F16K8, F16K16, Bf16K16, Tf32K4, Tf32K8,
            S8K16, S8K32, E4m3K32>(
      buffers.uniform<unsigned>(2048, 0x20000000, 0x20002000), out);
  sweepMmas<F64M8K4, F64M16K8>(buffers.uniform<double>(2048, -1, 1),
                               buffers.zeros<double>(residentThreads()));
  sweepMatrix<LoadMatrix<1>>(out);
  sweepMatrix<LoadMatrix<2>>(out);
  sweepMatrix<LoadMatrix<4>>(out);
  sweepMatrix<LoadMatrix<4, true>>(out);
  sweepMatrix<StoreMatrix<1>>(out);
  sweepMatrix<StoreMatrix<4>>(out);
  sweepScalars<FloatToDouble, DoubleToFloat, IntToDouble, DoubleToInt,
               DoubleToHalf, HalfToFloat, FloatToHalf, FloatToBf16,
               FloatsToHalf2, FloatsToBf162, Half2Add, Half2Multiply, Bf162Fma,
               Half2Clamp, Half2Compare, Half2Exp2, Half2Tanh>(out);
}
