// RUN: %advise | FileCheck %s --implicit-check-not='[tiny-launches]'
#include "common.h"

__global__ void step(float *data) { data[GLOBAL_ID] += 1; }

int main() {
  float *data = buffer();
  for (int i = 0; i < 10000; ++i)
    // CHECK: :[[@LINE+1]]:5: remark: step: 10000 launches run for {{1[.][0-9]+}} µs each{{.*}} CUDA graph{{.*}} [tiny-launches]
    step<<<4, 256>>>(data);
  // Silent: few; and long.
  for (int i = 0; i < 10; ++i)
    step<<<4, 256>>>(data);
  for (int i = 0; i < 10000; ++i)
    step<<<65536, 256>>>(data);
}
