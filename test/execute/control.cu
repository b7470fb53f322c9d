// Arithmetic under branches and in loops, some far too long to run.
// RUN: rm -f %t.out && %gpufeat_tiny -I%inputs -c %s -o %t.o
#include "tally.h"

__device__ int id() { return blockIdx.x * blockDim.x + threadIdx.x; }

__global__ void mixed(float *narrow, double *broad, int n) {
  if (id() < n) {
    narrow[id()] = narrow[id()] * narrow[id()] + 3;
    broad[id()] *= 3;
  }
}
// 1,000 of 1,280 threads do one FMA and one multiplication. They fill 31 warps
// and split a 32nd.
// RUN: %features mixed --grid 5 --block 256 --set n=1000
// CHECK-LABEL: mixed<<<
// CHECK-DAG: fp32_flops 2000{{ }}
// CHECK-DAG: fp64_flops 1000{{ }}
// CHECK-DAG: global_load_requests 64{{ }}
// CHECK-DAG: divergent_branches 1{{ }}
// The same 32 warps at the start of a grid that is 1,000 times too large.
// RUN: %features mixed --grid 4000 --block 256 --set n=1024
// CHECK-LABEL: mixed<<<
// CHECK-DAG: fp64_flops 1024{{ }}
// CHECK-DAG: global_load_requests 64{{ }}

__global__ void part(float *out, int *other, int shift) {
  if ((threadIdx.x >> shift) % 2 == 0)
    out[id()] *= 3;
  else
    __nvvm_atom_add_gen_i(&other[id()], 1);
}
// Alternate lanes split all 40 warps; alternate warps split none.
// RUN: %features part --grid 10 --block 128 --set shift=0
// CHECK-LABEL: part<<<
// CHECK-DAG: fp32_flops 640{{ }}
// CHECK-DAG: global_store_requests 40{{ }}
// CHECK-DAG: divergent_branches 40{{ }}
// RUN: %features part --grid 10 --block 128 --set shift=5
// CHECK-LABEL: part<<<
// CHECK-DAG: fp32_flops 640{{ }}
// CHECK-DAG: global_store_requests 20{{ }}
// CHECK-DAG: divergent_branches 0{{ }}

__global__ void sweep(float *out, long long n) {
  for (long long i = id(); i < n; i += gridDim.x * blockDim.x)
    out[i] *= 3;
}
// One flop an element and one request for 32, whatever the grid.
// RUN: %features sweep --grid 64 --block 256 --set n=17179869184
// CHECK-LABEL: sweep<<<
// CHECK-DAG: fp32_flops 17179869184{{ }}
// CHECK-DAG: global_load_requests 536870912{{ }}
// CHECK-DAG: {{^}}footprint_bytes 68719476736{{ }}
// RUN: %features sweep --grid 3 --block 96 --set n=1000003
// CHECK-LABEL: sweep<<<
// CHECK-DAG: fp32_flops 1000003{{ }}
// CHECK-DAG: global_load_requests 31251{{ }}

__global__ void triangle(double *out, int n) {
  for (int row = 0; row < n; ++row)
    for (int column = 0; column < row; ++column)
      *out += 1.5;
}
// n (n - 1) / 2, which evenly sampled rows give exactly.
// RUN: %features triangle --grid 1 --block 1 --set n=1000000
// CHECK-LABEL: triangle<<<
// CHECK-DAG: fp64_flops {{(499|500)[0-9]{9} }}

__global__ void ramp(double *out) {
  for (int i = 0; i < id(); ++i)
    *out += 1.5;
}
// Each thread its own length: 65,536 * 65,535 / 2 = 2,147,450,880, within 3%.
// RUN: %features ramp --grid 256 --block 256
// CHECK-LABEL: ramp<<<
// CHECK-DAG: fp64_flops {{(20[89]|21[0-9]|220)[0-9]{7} }}

__global__ void down(double *out, unsigned n) {
  for (; n != 0; n -= 3)
    out[0] += 1.5;
}
// An unsigned count from above 2^31 to zero.
// RUN: %features down --grid 1 --block 1 --set n=3000000000
// CHECK-LABEL: down<<<
// CHECK-DAG: fp64_flops 1000000000{{ }}

__global__ void clocked(double *out, float end, float step) {
  for (float time = 0; time < end; time += step)
    out[0] += 1.5;
}
// A float counter: 100,000 / 0.25.
// RUN: %features clocked --grid 1 --block 1 --set end=100000 --set step=0.25
// CHECK-LABEL: clocked<<<
// CHECK-DAG: fp64_flops 400000{{ }}

__global__ void halve(float *out) {
  __shared__ float sums[256];
  sums[threadIdx.x] = out[id()];
  for (int width = blockDim.x / 2; width > 0; width /= 2) {
    __syncthreads();
    if (threadIdx.x < width)
      sums[threadIdx.x] += sums[threadIdx.x + width];
  }
  out[id()] = sums[threadIdx.x];
}
// A block makes 255 additions in 8 rounds of 8 warps, and the last five rounds
// split the first warp.
// RUN: %features halve --grid 1000 --block 256
// CHECK-LABEL: halve<<<
// CHECK-DAG: fp32_flops 255000{{ }}
// CHECK-DAG: {{^}}barriers 64000{{ }}
// CHECK-DAG: divergent_branches 5000{{ }}

__global__ void fold(double *out) {
  int sum = threadIdx.x % 32;
  for (int distance = 16; distance > 0; distance /= 2)
    sum += __nvvm_shfl_sync_bfly_i32(~0U, sum, distance, 31);
  tally(out, sum);
}
// Five shuffles in two warps leave 0 + ... + 31 = 496 in all 64 threads.
// RUN: %features fold --grid 1 --block 64
// CHECK-LABEL: fold<<<
// CHECK-DAG: fp64_flops 31744{{ }}
// CHECK-DAG: shuffles 10{{ }}

__global__ void relay(double *out) {
  __shared__ int lengths[64];
  lengths[threadIdx.x] = threadIdx.x % 4;
  __syncthreads();
  tally(out, lengths[63 - threadIdx.x]);
}
// Values pass through shared memory between warps: 16 * (0 + 1 + 2 + 3).
// RUN: %features relay --grid 1 --block 64
// CHECK-LABEL: relay<<<
// CHECK-DAG: fp64_flops 96{{ }}

__global__ void belowRoot(double *out, unsigned long long n) {
  for (unsigned long long k = 0; k * k < n; ++k)
    *static_cast<volatile double *>(out) *= 3;
}
// The root of 2^44 is 4,194,304.
// RUN: %features belowRoot --grid 1 --block 1 --set n=17592186044416
// CHECK-LABEL: belowRoot<<<
// CHECK-DAG: fp64_flops 4194304{{ }}

__global__ void queue(double *out, int *next, int n) {
  for (int item; (item = __nvvm_atom_add_gen_i(next, 1)) < n;)
    out[item] *= 3;
}
// The threads share out 10,240,000 items, each done once.
// RUN: %features queue --grid 40 --block 256 --set n=10240000
// CHECK-LABEL: queue<<<
// CHECK-DAG: fp64_flops 10240000{{ }}

__device__ __attribute__((noinline)) void tree(volatile double *out,
                                               int depth) {
  if (depth > 0) {
    tree(out, depth - 1);
    tree(out + 1, depth - 1);
  }
  *out *= 3;
}
__global__ void wholeTree(double *out, int depth) { tree(out, depth); }
// 2^25 - 1 = 33,554,431 calls, of which a sample is run: 20 to 49 million.
// RUN: %features wholeTree --grid 1 --block 1 --set depth=24
// CHECK-LABEL: wholeTree<<<
// CHECK-DAG: fp64_flops {{[234][0-9]{7} }}

__global__ void periodic(volatile double *out, volatile float *other, int n,
                         int period) {
#pragma nounroll
  for (int i = 0; i < n; ++i)
    if (i % period == 0)
      *out *= 3;
#pragma nounroll
  for (int i = 0, since = 0; i < n; ++i)
    if (++since == 100) {
      *other *= 3;
      since = 0;
    }
}
// Every 64th and every 100th of 64,000 iterations, give or take one.
// RUN: %features periodic --grid 1 --block 1 --set n=64000 --set period=64
// CHECK-LABEL: periodic<<<
// CHECK-DAG: fp32_flops {{(639|640|641) }}
// CHECK-DAG: fp64_flops {{(999|1000|1001) }}

__global__ void forever(volatile int *out, unsigned x) {
  while (x != 1)
    *out = x *= x;
}
// RUN: %predict forever --grid 1 --block 32 --set x=2
// CHECK-LABEL: forever<<<
// CHECK: the time is a lower bound

// RUN: FileCheck %s < %t.out
