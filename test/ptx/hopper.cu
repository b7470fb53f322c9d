// The instructions of current GPUs, from nvcc's PTX and through the plugin.
// RUN: rm -rf %t %t.out && gpufeat analyze -q %s -o %t --compiler nvcc -- -arch=sm_90a
// RUN: clang++ -O3 --offload-arch=sm_90a -fplugin=%plugin -fplugin-arg-gpufeat-quiet -c %s -o %t.o
// RUN: gpufeat features %t > %t.nvcc && FileCheck %s --check-prefixes=CHECK,NVCC < %t.nvcc
// RUN: gpufeat features %t.o.gpufeat.json | FileCheck %s
// RUN: gpufeat report %t | grep "another block's shared memory"
#include <cuda.h>

__device__ unsigned inShared(const void *pointer) {
  return __cvta_generic_to_shared(pointer);
}

__device__ bool elected() {
  unsigned yes = 0;
  asm volatile("{ .reg .pred p; elect.sync _|p, -1; @p mov.u32 %0, 1; }"
               : "+r"(yes));
  return yes;
}

// One lane of each of the 100 blocks' two warps stores 4 KiB.
// CHECK-LABEL: bulk<<<
// CHECK-DAG: {{^}}global_store_sectors 25600{{ }}
// CHECK-DAG: write_footprint_bytes 819200{{ }}
__global__ void bulk(char *out) {
  __shared__ alignas(128) char tile[4096];
  if (elected())
    asm volatile(
        "cp.async.bulk.global.shared::cta.bulk_group [%0], [%1], %2;" ::"l"(
            out + (2 * blockIdx.x + threadIdx.x / 32) * 4096),
        "r"(inShared(tile)), "n"(4096));
}

// Each of 16 x 32 blocks loads a row of ten tiles of 2 KiB, which the blocks of
// its row share, and stores one tile of its own.
__global__ void tiles(const __grid_constant__ CUtensorMap in,
                      const __grid_constant__ CUtensorMap out, int steps) {
  __shared__ alignas(128) char tile[2048];
  __shared__ unsigned long long full;
  if (threadIdx.x != 0)
    return;
  for (int step = 0; step < steps; ++step) {
    asm volatile("mbarrier.arrive.expect_tx.shared.b64 _, [%0], 2048;" ::"r"(
        inShared(&full)));
    asm volatile(
        "cp.async.bulk.tensor.2d.shared::cluster.global.mbarrier::"
        "complete_tx::bytes [%0], [%1, {%2, %3}], [%4];" ::"r"(inShared(tile)),
        "l"(&in), "r"(32 * step), "r"(16 * blockIdx.y), "r"(inShared(&full)));
    asm volatile("{ .reg .pred p; W: mbarrier.try_wait.parity.shared.b64 p, "
                 "[%0], %1; @!p bra W; }" ::"r"(inShared(&full)),
                 "r"(step & 1));
  }
  asm volatile("cp.async.bulk.tensor.2d.global.shared::cta.bulk_group "
               "[%0, {%1, %2}], [%3];" ::"l"(&out),
               "r"(16 * blockIdx.x), "r"(16 * blockIdx.y), "r"(inShared(tile)));
}
// With unknown maps, a stored tile is taken to be as large as a loaded one.
// CHECK-LABEL: tiles<<<
// CHECK-DAG: {{^}}global_load_sectors 327680{{ }}
// CHECK-DAG: read_footprint_bytes 655360{{ }}
// CHECK-DAG: write_footprint_bytes 1048576{{ }}
// RUN: gpufeat report %t | grep -c 'assumed that a stored tile has 2048 bytes' | grep -x 1
// The host's own map says 16 x 16 floats.
// CHECK-LABEL: tiles<<<
// CHECK-DAG: write_footprint_bytes 524288{{ }}

// Only the second block of each cluster of two stores. Clang drops the size.
// CHECK-LABEL: clustered<<<
// NVCC-DAG: global_store_requests 2{{ }}
__global__ void __cluster_dims__(2, 1, 1) clustered(unsigned *out) {
  unsigned rank;
  asm("mov.u32 %0, %%cluster_ctarank;" : "=r"(rank));
  if (rank == 1)
    out[blockIdx.x] = rank;
}

// Eight lanes read 16 bytes each; the others fill with zeros.
// CHECK-LABEL: zeroFill<<<
// CHECK-DAG: {{^}}global_load_sectors 4{{ }}
__global__ void zeroFill(const int4 *in, int valid) {
  __shared__ int4 tile[32];
  asm volatile("cp.async.cg.shared.global [%0], [%1], 16, %2;" ::"r"(
                   inShared(tile + threadIdx.x)),
               "l"(in + threadIdx.x), "r"(threadIdx.x < valid ? 16 : 0));
}

// A loop inside asm, with a predicated atomic and a pause in it.
// CHECK-LABEL: spins<<<
// CHECK-DAG: global_atomic_sectors 1000{{ }}
// CHECK-DAG: sleep_ns 50000{{ }}
__global__ void spins(int *out, int n) {
  asm volatile("{ .reg .pred p, first; .reg .u32 i; mov.u32 i, 0;\n"
               "setp.eq.u32 first, %2, 0;\n"
               "L: @first red.global.add.u32 [%0], 1; nanosleep.u32 50;\n"
               "add.u32 i, i, 1; setp.lt.u32 p, i, %1; @p bra L; }" ::"l"(
                   out + 8 * threadIdx.x),
               "r"(n), "r"(threadIdx.x));
}

// 2 * 64 * 8 * 16 flops, and as much again for the sparse product of twice that.
// CHECK-LABEL: products<<<
// CHECK-DAG: tensor_flops 32768{{ }}
__global__ void products(unsigned *out, unsigned long long matrix) {
  unsigned a = 0, b = 0;
  asm volatile(
      "wgmma.mma_async.sync.aligned.m64n8k16.f16.f16.f16 {%0, %1}, %2, "
      "%2, 1, 1, 1, 0, 0;\n"
      "wgmma.mma_async.sp.sync.aligned.m64n8k32.f16.f16.f16 {%0, %1}, "
      "%2, %2, %3, 0, 1, 1, 1, 0, 0;"
      : "+r"(a), "+r"(b)
      : "l"(matrix), "r"(out[0]));
  out[threadIdx.x] = a + b;
}

void run(char *bytes, CUtensorMap in, CUtensorMap out) {
  bulk<<<100, 64>>>(bytes);
  tiles<<<dim3(16, 32), 32>>>(in, out, 10);
  const cuuint64_t sizes[] = {256, 512}, pitch[] = {1024};
  const cuuint32_t box[] = {16, 16}, strides[] = {1, 1};
  cuTensorMapEncodeTiled(&out, CU_TENSOR_MAP_DATA_TYPE_FLOAT32, 2, bytes, sizes,
                         pitch, box, strides, {}, {}, {}, {});
  tiles<<<dim3(16, 32), 32>>>(in, out, 10);
  clustered<<<4, 32>>>((unsigned *)bytes);
  zeroFill<<<1, 32>>>((int4 *)bytes, 8);
  spins<<<1, 32>>>((int *)bytes, 1000);
  products<<<1, 128>>>((unsigned *)bytes, 0);
}
