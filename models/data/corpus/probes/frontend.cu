// What it costs to supply an SM with instructions, constants, parameters and
// blocks, and to compute indices in 64 bits.
#include "probe.cuh"

using namespace probe;

#define TIMES4(TEXT) TEXT TEXT TEXT TEXT

/// Four chains of multiply-adds. 64 instructions of 16 bytes make one KiB.
template <int CodeKiB>
__device__ __forceinline__ void straightLine(float4 &x, float a, float b) {
  if constexpr (CodeKiB == 1) {
    asm volatile(TIMES4(TIMES4("fma.rn.f32 %0, %0, %4, %5;\n"
                               "fma.rn.f32 %1, %1, %4, %5;\n"
                               "fma.rn.f32 %2, %2, %4, %5;\n"
                               "fma.rn.f32 %3, %3, %4, %5;\n"))
                 : "+f"(x.x), "+f"(x.y), "+f"(x.z), "+f"(x.w)
                 : "f"(a), "f"(b));
  } else {
    straightLine<CodeKiB / 2>(x, a, b);
    straightLine<CodeKiB - CodeKiB / 2>(x, a, b);
  }
}

template <int CodeKiB>
__global__ void __launch_bounds__(1024)
    longLoop(int iterations, float a, float b, float *out) {
  const float start = threadIdx.x;
  float4 x = {start, start + 1, start + 2, start + 3};
#pragma unroll 1
  for (int i = 0; i < iterations; ++i)
    straightLine<CodeKiB>(x, a, b);
  out[globalThread()] = x.x + x.y + x.z + x.w;
}

constexpr unsigned kConstantWords = 8192;
__constant__ float constantTable[kConstantWords];

/// The lanes of a warp read `distinct` addresses, `spacing` words apart.
__global__ void divergentConstants(int steps, unsigned distinct,
                                   unsigned spacing, float *out) {
  const unsigned first = threadIdx.x % 32 % distinct * spacing;
  float sum = 0;
#pragma unroll 8
  for (int step = 0; step < steps; ++step)
    sum += constantTable[first + (step & 63)];
  out[globalThread()] = sum;
}

__global__ void tinyBlocks(const float *in, float *out) {
  out[globalThread()] = in[globalThread()] + 1;
}

/// Splits a running index into three coordinates and joins them in reverse.
template <class Index>
__global__ void splitIndex(int steps, Index width, Index height, Index *out) {
  Index index = globalThread(), mixed = 0;
#pragma unroll 2
  for (int step = 0; step < steps; ++step, index += gridDim.x * blockDim.x) {
    const Index x = index % width, row = index / width;
    mixed ^= (x * height + row % height) * width + row / height;
  }
  out[globalThread()] = mixed;
}

/// Computes a new address for every load from a table that stays in L1.
template <class Index>
__global__ void joinIndex(int steps, Index pitch, Index mask, const float *in,
                          float *out) {
  Index row = blockIdx.x;
  float sum = 0;
#pragma unroll 4
  for (int step = 0; step < steps; ++step) {
    row = (row * pitch + step) & mask;
    sum += in[row * pitch + threadIdx.x];
  }
  out[globalThread()] = sum;
}

template <int Words> struct Table {
  float values[Words];
};

template <int Words>
__device__ __forceinline__ float sumEntries(const Table<Words> &table,
                                            int steps, unsigned laneStride) {
  float sum = 0;
  for (int step = 0; step < steps; ++step)
    sum += table.values[(threadIdx.x * laneStride + blockIdx.x + step) % Words];
  return sum;
}

/// Takes the table's address, for which a plain parameter must be copied.
template <int Words>
__device__ __noinline__ float sumEntriesInCall(const Table<Words> &table,
                                               int steps, unsigned laneStride) {
  return sumEntries(table, steps, laneStride);
}

template <int Words, bool Call>
__global__ void plainParameter(Table<Words> table, int steps,
                               unsigned laneStride, float *out) {
  out[globalThread()] = Call ? sumEntriesInCall(table, steps, laneStride)
                             : sumEntries(table, steps, laneStride);
}

template <int Words, bool Call>
__global__ void
gridConstantParameter(const __grid_constant__ Table<Words> table, int steps,
                      unsigned laneStride, float *out) {
  out[globalThread()] = Call ? sumEntriesInCall(table, steps, laneStride)
                             : sumEntries(table, steps, laneStride);
}

template <int CodeKiB> void sweepLoop(float *out) {
  const auto run = [&](int grid, int warps, int iterations) {
    measure([&] {
      longLoop<CodeKiB><<<grid, 32 * warps>>>(iterations, 0.5f, 1.0f, out);
    });
  };
  const int iterations = 2048 / CodeKiB;
  run(1, 1, iterations);
  for (int warps : {4, 16, 32})
    run(sms(), warps, iterations);
  // Blocks that start at different times are in different parts of the code.
  run(64 * sms(), 2, std::max(1, iterations / 16));
  if (CodeKiB >= 32)
    run(sms(), 4, 1);
}

template <int... Sizes> void sweepLoops(float *out) {
  (sweepLoop<Sizes>(out), ...);
}

template <class Index> void sweepIndices(const float *in, float *out) {
  for (int warps : {4, 16, 64}) {
    const Geometry g = warpsPerSm(warps);
    measure([&] {
      splitIndex<Index>
          <<<g.grid, g.block>>>(128, 1000, 77, reinterpret_cast<Index *>(out));
    });
    measure(
        [&] { joinIndex<Index><<<g.grid, g.block>>>(1024, 96, 63, in, out); });
  }
}

template <int Words> void sweepParameters(float *out) {
  Table<Words> table;
  for (int i = 0; i < Words; ++i)
    table.values[i] = i;
  for (auto kernel :
       {plainParameter<Words, false>, gridConstantParameter<Words, false>,
        plainParameter<Words, true>, gridConstantParameter<Words, true>})
    for (unsigned laneStride : {0, 1})
      measure([&] { kernel<<<8 * sms(), 256>>>(table, 64, laneStride, out); });
}

int main() {
  constexpr unsigned mostThreads = 1 << 25;
  Buffers buffers;
  const float *in = buffers.uniform<float>(mostThreads);
  float *out = buffers.zeros<float>(mostThreads);
  corpus::check(cudaMemcpyToSymbol(constantTable, in, sizeof(constantTable), 0,
                                   cudaMemcpyDeviceToDevice),
                "cudaMemcpyToSymbol");

  sweepLoops<1, 4, 16, 32, 64, 128, 192, 256, 512>(out);
  for (unsigned distinct : {1, 2, 4, 8, 16, 32})
    for (unsigned spacing : {1, 16, 256})
      for (int warps : {1, 16})
        measure([&] {
          divergentConstants<<<sms(), 32 * warps>>>(128, distinct, spacing,
                                                    out);
        });
  for (unsigned grid : {1 << 13, 1 << 16, 1 << 19})
    for (unsigned block : {1, 8, 32, 64})
      measure([&] { tinyBlocks<<<grid, block>>>(in, out); });
  sweepIndices<int>(in, out);
  sweepIndices<unsigned>(in, out);
  sweepIndices<std::int64_t>(in, out);
  sweepIndices<std::uint64_t>(in, out);
  sweepParameters<16>(out);
  sweepParameters<128>(out);
  sweepParameters<512>(out);
}
