// RUN: %advise | FileCheck %s --implicit-check-not='[small-grid]'
// RUN: %agrees small-grid 'scale<0>' 'scale<1>'
#include "common.h"

template <int>
__global__ void scale(const float *__restrict__ in, float *__restrict__ out,
                      int n) {
  for (int i = GLOBAL_ID; i < n; i += gridDim.x * blockDim.x)
    out[i] = 2 * in[i];
}

// Silent: each step needs the last, and the blocks are as small as can be.
__global__ void iterate(float *data, int steps) {
  float x = data[GLOBAL_ID];
  for (int i = 0; i < steps; ++i)
    x = x * x + 0.25f;
  data[GLOBAL_ID] = x;
}

int main() {
  // CHECK: :[[@LINE+1]]:3: remark: scale<0>: the grid has 8 blocks, where the GPU's 132 multiprocessors hold 1056; divide the loop at line {{.*}} [small-grid]
  scale<0><<<8, 256>>>(buffer(), buffer(), 16 * million);
  scale<1><<<1056, 256>>>(buffer(), buffer(), 16 * million);
  // Silent: there is no more to do.
  scale<2><<<8, 256>>>(buffer(), buffer(), 2048);
  iterate<<<8, 32>>>(buffer(), 100000);
}
