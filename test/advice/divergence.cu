// RUN: %advise | FileCheck %s --implicit-check-not='[divergence]'
// RUN: %agrees divergence 'choose<1>' 'choose<32>'
#include "common.h"

template <int Run> __global__ void choose(float *data, int steps) {
  float x = data[GLOBAL_ID];
  // CHECK: :[[@LINE+1]]:1: remark: choose<1>: the branch splits a warp, and 16 of its 32 threads are active there; {{.*}} [divergence]
  if (threadIdx.x / Run % 2 == 0)
    for (int i = 0; i < steps; ++i)
      x = x * x + 0.25f;
  else
    for (int i = 0; i < steps; ++i)
      x = 0.5f - x * 0.75f;
  data[GLOBAL_ID] = x;
}

// Silent: the last steps of a tree have too few threads to fill any warp.
__global__ void tree(const float *in, float *out) {
  __shared__ float sums[256];
  sums[threadIdx.x] = in[GLOBAL_ID];
  for (unsigned half = blockDim.x / 2; half > 0; half /= 2) {
    __syncthreads();
    if (threadIdx.x < half)
      sums[threadIdx.x] += sums[threadIdx.x + half];
  }
  if (threadIdx.x == 0)
    out[blockIdx.x] = sums[0];
}

int main() {
  choose<1><<<8192, 256>>>(buffer(), 512);
  choose<32><<<8192, 256>>>(buffer(), 512);
  tree<<<8192, 256>>>(buffer(), buffer());
}
