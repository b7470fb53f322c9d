// RUN: %advise | FileCheck %s --implicit-check-not='[tail-wave]'
// RUN: %agrees tail-wave 'iterate<0>' 'iterate<1>'
#include "common.h"

template <int> __global__ void iterate(float *data, int steps) {
  float x = data[GLOBAL_ID];
  for (int i = 0; i < steps; ++i)
    x = x * x + 0.25f;
  data[GLOBAL_ID] = x;
}

int main() {
  // CHECK: :[[@LINE+1]]:3: remark: iterate<0>: 270 blocks run in waves of 264, and the last wave has only 6; {{.*}} [tail-wave]
  iterate<0><<<270, 1024>>>(buffer(), 26400);
  // Silent: a whole wave; and a tail after many.
  iterate<1><<<264, 1024>>>(buffer(), 27000);
  iterate<2><<<20 * 264 + 6, 1024>>>(buffer(), 26400);
}
