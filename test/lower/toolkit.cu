// Kernels that use the toolkit's own headers.
// RUN: rm -f %t.out && %gpufeat_cuda -I%inputs -c %s -o %t.o
// DEFINE: %{warp} = --grid 1 --block 32
#include "tally.h"

#include <cooperative_groups.h>
#include <cub/warp/warp_scan.cuh>
#include <cuda_fp16.h>
#include <mma.h>

#include <cassert>
#include <cstdio>

__global__ void halves(__half2 *pairs, __half *singles) {
  const __half2 pair = pairs[threadIdx.x];
  pairs[threadIdx.x] = __hfma2(pair, pair, pair);
  singles[threadIdx.x] = __hadd(singles[threadIdx.x], singles[threadIdx.x]);
}
// Two FMAs and an addition a thread; 128 and 64 bytes.
// RUN: %features halves %{warp}
// CHECK-LABEL: halves<<<
// CHECK-DAG: fp16_flops 160{{ }}
// CHECK-DAG: fp32_flops 0{{ }}
// CHECK-DAG: global_load_sectors 6{{ }}

__global__ void fragments(float *c, const __half *a, const __half *b, int k) {
  using namespace nvcuda::wmma;
  fragment<matrix_a, 16, 16, 16, __half, row_major> left;
  fragment<matrix_b, 16, 16, 16, __half, col_major> right;
  fragment<accumulator, 16, 16, 16, float> sum;
  fill_fragment(sum, 0);
  for (int at = 0; at < k; at += 16) {
    load_matrix_sync(left, a + at, k);
    load_matrix_sync(right, b + at, k);
    mma_sync(sum, left, right, sum);
  }
  store_matrix_sync(c, sum, 16, mem_row_major);
}
// 2 * 16 * 16 * 256 flops on two factors of 8 KiB, giving 1 KiB.
// RUN: %features fragments %{warp} --set k=256
// CHECK-LABEL: fragments<<<
// CHECK-DAG: tensor_flops 131072{{ }}
// CHECK-DAG: read_footprint_bytes 16384{{ }}
// CHECK-DAG: write_footprint_bytes 1024{{ }}

__global__ void sampled(float *out, cudaTextureObject_t image) {
  out[threadIdx.x] =
      tex2D<float>(image, threadIdx.x, 0) + tex2D<float>(image, threadIdx.x, 1);
}
// The handle needs no value.
// RUN: %features sampled %{warp}
// CHECK-LABEL: sampled<<<
// CHECK-DAG: texture_requests 2{{ }}
// CHECK-DAG: global_load_requests 0{{ }}

__global__ void painted(cudaSurfaceObject_t image) {
  const float old = surf2Dread<float>(image, 4 * threadIdx.x, 0);
  surf2Dwrite(old, image, 4 * threadIdx.x, 1);
}
// RUN: %features painted %{warp}
// CHECK-LABEL: painted<<<
// CHECK-DAG: texture_requests 2{{ }}

__global__ void scanned(double *out, int each) {
  using Scan = cub::WarpScan<int>;
  __shared__ Scan::TempStorage storage;
  int sum;
  Scan(storage).InclusiveSum(each, sum);
  tally(out, sum);
}
// CUB's scan gives the lanes 2, 4, ... 64.
// RUN: %features scanned %{warp} --set each=2
// CHECK-LABEL: scanned<<<
// CHECK-DAG: fp64_flops 1056{{ }}
// CHECK-DAG: shuffles 5{{ }}

__global__ void together(double *out) {
  tally(out, 1);
  cooperative_groups::this_grid().sync();
  tally(out, 100);
}
// Work goes on after a barrier over the grid.
// RUN: %features together --grid 4 --block 32
// CHECK-LABEL: together<<<
// CHECK-DAG: fp64_flops 12928{{ }}
// Waiting there does not depend on data.
// RUN: gpufeat predict %t.o.gpufeat.json --kernel together --grid 4 --block 32 \
// RUN:   --format json | grep '"data_dependent": false'

__global__ void library(double *out, float x) {
  tally(out, lroundf(powf(x, 3) + expf(x) + 10 * sinf(x) + fmodf(7, x)));
}
// The math library computes: 8 + 7.39 + 9.09 + 1 rounds to 25.
// RUN: %features library %{warp} --set x=2
// CHECK-LABEL: library<<<
// CHECK-DAG: fp64_flops 800{{ }}

__global__ void talks(double *out, int n) {
  assert(n > 0);
  tally(out, n + printf("%d\n", n));
}
// What an unseen function does is named, and its result adds no work.
// RUN: %features talks %{warp} --set n=3
// CHECK-LABEL: talks<<<
// CHECK-DAG: fp64_flops 96{{ }}
// RUN: %predict talks %{warp} --set n=3
// CHECK-LABEL: talks<<<
// CHECK: the time of vprintf is not counted

__global__ void quiet(float *out, int n) {
  if (n < 0)
    printf("%d\n", n);
  out[threadIdx.x] = 1;
}
// RUN: %predict quiet %{warp} --set n=3
// CHECK-LABEL: quiet<<<
// CHECK-NOT: is not counted

__global__ void indirect(float *out, float (*function)(float)) {
  out[threadIdx.x] = function(out[threadIdx.x]);
}
// RUN: %predict indirect %{warp}
// CHECK-LABEL: indirect<<<
// CHECK: the time of a function pointer is not counted

// RUN: FileCheck %s < %t.out
