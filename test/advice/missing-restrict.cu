// RUN: %advise | FileCheck %s --implicit-check-not='[missing-restrict]'
// RUN: %agrees missing-restrict plain restricted
#include "common.h"

__global__ void plain(const float *a, const float *x, float *y, int n) {
  for (int row = 0; row < n; ++row)
    // CHECK: :[[@LINE+1]]:1: remark: plain: loads from 'a', 'x' wait for stores that cannot change them; {{.*}} [missing-restrict]
    y[GLOBAL_ID] += a[row * n + GLOBAL_ID] * x[row];
}

__global__ void restricted(const float *__restrict__ a,
                           const float *__restrict__ x, float *__restrict__ y,
                           int n) {
  for (int row = 0; row < n; ++row)
    y[GLOBAL_ID] += a[row * n + GLOBAL_ID] * x[row];
}

// Silent: the arrays do overlap in this launch.
__global__ void inPlace(const float *a, float *y, int n) {
  for (int row = 0; row < n; ++row)
    y[GLOBAL_ID] += a[row * n + GLOBAL_ID];
}

// Silent: every load comes before the store.
__global__ void add(const float *a, const float *b, float *c) {
  c[GLOBAL_ID] = a[GLOBAL_ID] + b[GLOBAL_ID];
}

int main() {
  plain<<<32, 128>>>(buffer(), buffer(), buffer(), 4096);
  restricted<<<32, 128>>>(buffer(), buffer(), buffer(), 4096);
  float *both = buffer();
  inPlace<<<32, 128>>>(both, both, 4096);
  add<<<8192, 256>>>(buffer(), buffer(), buffer());
}
