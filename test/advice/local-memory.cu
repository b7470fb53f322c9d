// RUN: %advise | FileCheck %s --implicit-check-not='[local-memory]'
#include "common.h"

template <bool Computed>
__global__ void window(float *data, int steps, int first) {
  float last[32];
  for (int i = 0; i < 32; ++i)
    last[i] = data[GLOBAL_ID] + i;
  for (int step = 0; step < steps; ++step)
#pragma unroll
    for (int i = 0; i < 32; ++i)
      // CHECK-DAG: :[[@LINE+1]]:1: remark: window<true>: an array of each thread's own lives in local memory (128 bytes a thread){{.*}} [local-memory]
      last[Computed ? (i + first) % 32 : i] += last[(i + 1) % 32];
  data[GLOBAL_ID] = last[0];
}

template <int Blocks>
// CHECK-DAG: :[[@LINE+1]]:1: remark: mix<8>: with 32 registers a thread, {{[0-9]+}} bytes are spilled {{.*}} __launch_bounds__ {{.*}} [local-memory]
__global__ __launch_bounds__(256, Blocks) void mix(float *data, int steps) {
  float state[48];
#pragma unroll
  for (int i = 0; i < 48; ++i)
    state[i] = data[GLOBAL_ID] + i;
  for (int step = 0; step < steps; ++step)
#pragma unroll
    for (int i = 0; i < 48; ++i)
      state[i] += state[(i + 7) % 48] * state[(i + 23) % 48];
  data[GLOBAL_ID] = state[0];
}

int main() {
  window<true><<<8192, 256>>>(buffer(), 16, 3);
  window<false><<<8192, 256>>>(buffer(), 16, 3);
  mix<8><<<8192, 256>>>(buffer(), 64);
  mix<1><<<8192, 256>>>(buffer(), 64);
}
