// RUN: %advise | FileCheck %s --implicit-check-not='[contended-atomics]'
// RUN: %agrees contended-atomics each combined
#include "common.h"

__device__ void add(float *sum, float value) {
  __nvvm_atom_add_gen_f(sum, value);
}

__global__ void each(const float *in, float *sum) {
  // CHECK: remark: each: 4194304 atomic updates queue at a few addresses of 'sum'; {{.*}} [contended-atomics]
  add(sum, in[GLOBAL_ID]);
}

__global__ void combined(const float *in, float *sum) {
  __shared__ float sums[256];
  sums[threadIdx.x] = in[GLOBAL_ID];
  for (unsigned half = 128; half > 0; half /= 2) {
    __syncthreads();
    if (threadIdx.x < half)
      sums[threadIdx.x] += sums[threadIdx.x + half];
  }
  if (threadIdx.x == 0)
    add(sum, sums[0]);
}

__global__ void apart(const float *in, float *sums) {
  add(&sums[GLOBAL_ID], in[GLOBAL_ID]);
}

int main() {
  each<<<16384, 256>>>(buffer(), buffer());
  combined<<<16384, 256>>>(buffer(), buffer());
  apart<<<16384, 256>>>(buffer(), buffer());
}
