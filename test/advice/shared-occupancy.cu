// RUN: %advise | FileCheck %s --implicit-check-not='[shared-occupancy]'
#include "common.h"

__global__ void reverse(const float *in, float *out) {
  extern __shared__ float staged[];
  staged[threadIdx.x] = in[GLOBAL_ID];
  __syncthreads();
  out[GLOBAL_ID] = staged[blockDim.x - 1 - threadIdx.x];
}

int main() {
  // CHECK: :[[@LINE+1]]:3: remark: reverse: 49152 bytes of shared memory a block hold occupancy to 25%{{.*}} [shared-occupancy]
  reverse<<<65536, 128, 49152>>>(buffer(), buffer());
  // Silent: little memory; and much, but every block runs at once.
  reverse<<<65536, 128, 512>>>(buffer(), buffer());
  reverse<<<264, 128, 49152>>>(buffer(), buffer());
}
