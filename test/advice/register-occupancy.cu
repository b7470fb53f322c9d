// RUN: %advise | FileCheck %s --implicit-check-not='[register-occupancy]'
#include "common.h"

template <int Values, int Hops>
// CHECK: :[[@LINE+1]]:1: remark: chase<128, 512>: {{1[0-9][0-9]}} registers a thread hold occupancy to {{[12][0-9]}}%{{.*}} __launch_bounds__(128, {{[0-9]+}}) {{.*}} [register-occupancy]
__global__ void chase(float *data, int steps) {
  float state[Values];
#pragma unroll
  for (int i = 0; i < Values; ++i)
    state[i] = data[GLOBAL_ID] + i;
  for (int step = 0; step < steps; ++step) {
#pragma unroll 1
    for (int hop = 0; hop < Hops; ++hop)
      state[0] += data[GLOBAL_ID + (hop + 1) * million];
#pragma unroll
    for (int i = 0; i < Values; ++i)
      state[i] += state[(i + 7) % Values] * state[(i + 23) % Values];
  }
  data[GLOBAL_ID] = state[0];
}

int main() {
  chase<128, 512><<<8192, 128>>>(buffer(), 2);
  // Silent: few registers; and many, but nothing to wait for.
  chase<4, 512><<<8192, 128>>>(buffer(), 2);
  chase<128, 0><<<8192, 128>>>(buffer(), 200);
}
