// A product's shape is in its descriptor, and tensor memory limits occupancy.
// RUN: rm -rf %t && gpufeat analyze -q %s -o %t -- -gencode arch=compute_100a,code=sm_100a
// RUN: gpufeat features %t | FileCheck %s
// 10 steps of 2 * 64 * 128 * 16 flops, with 128 of the 512 columns.
// CHECK-LABEL: multiply<<<
// CHECK-DAG: blocks_per_sm 4{{ }}
// CHECK-DAG: tensor_flops 2621440{{ }}
__global__ void multiply(unsigned long long matrix, int steps) {
  __shared__ unsigned place;
  asm volatile("tcgen05.alloc.cta_group::1.sync.aligned.shared::cta.b32 [%0], "
               "128;" ::"r"((unsigned)__cvta_generic_to_shared(&place))
               : "memory");
  for (int step = 0; threadIdx.x == 0 && step < steps; ++step)
    asm volatile(
        "tcgen05.mma.cta_group::1.kind::f16 [%0], %1, %1, %2, 1;" ::"r"(place),
        "l"(matrix), "r"(128 / 8 << 17 | 64 / 16 << 24));
}

void run() { multiply<<<1, 32>>>(0, 10); }
