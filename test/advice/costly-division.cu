// RUN: %advise | FileCheck %s --implicit-check-not='[costly-division]'
// RUN: %agrees costly-division 'digits<0>' 'digits<10>'
// RUN: %agrees costly-division divide multiply
#include "common.h"

template <int Known> __global__ void digits(int *data, int given, int steps) {
  const int base = Known ? Known : given;
  int x = data[GLOBAL_ID];
  for (int i = 0; i < steps; ++i)
    // CHECK-DAG: :[[@LINE+1]]:1: remark: digits<0>: an integer is divided by a value that the compiler does not know; {{.*}} [costly-division]
    x = (x ^ i) / base + x;
  data[GLOBAL_ID] = x;
}

__global__ void divide(float *data, float by, int steps) {
  float x = data[GLOBAL_ID];
  for (int i = 0; i < steps; ++i)
    // CHECK-DAG: :[[@LINE+1]]:1: remark: divide: {{.*}} multiply by its reciprocal{{.*}} [costly-division]
    x = __builtin_fabsf(x / by);
  data[GLOBAL_ID] = x;
}

__global__ void multiply(float *data, float by, int steps) {
  float x = data[GLOBAL_ID];
  for (int i = 0; i < steps; ++i)
    x = __builtin_fabsf(x * by);
  data[GLOBAL_ID] = x;
}

// Silent: memory hides it.
__global__ void once(const double *in, double *out, double by) {
  out[GLOBAL_ID] = in[GLOBAL_ID] / by;
}

int main() {
  digits<0><<<8192, 256>>>(buffer<int>(), 10, 256);
  digits<10><<<8192, 256>>>(buffer<int>(), 10, 256);
  divide<<<8192, 256>>>(buffer(), 3, 256);
  multiply<<<8192, 256>>>(buffer(), 0.3f, 256);
  once<<<65536, 256>>>(buffer<double>(), buffer<double>(), 3);
}
