// RUN: %advise | FileCheck %s --implicit-check-not='[double-precision]'
// RUN: %agrees double-precision 'relax<double>' 'relax<float>'
#include "common.h"

template <class Literal> __global__ void relax(float *data, int steps) {
  float x = data[GLOBAL_ID];
  for (int i = 0; i < steps; ++i)
    // CHECK: :[[@LINE+1]]:1: remark: relax<double>: floats are converted to double and back{{.*}} [double-precision]
    x = x * Literal(0.9) + Literal(0.1);
  data[GLOBAL_ID] = x;
}

// Silent: these two mean it.
__global__ void doubles(const float *in, double *out, int steps) {
  double x = in[GLOBAL_ID];
  for (int i = 0; i < steps; ++i)
    x = x * 0.9 + 0.1;
  out[GLOBAL_ID] = x;
}

__global__ void exactSum(const float *in, float *out, int n) {
  double sum = 0;
  for (int i = 0; i < n; ++i)
    sum += in[i] * float(GLOBAL_ID);
  out[GLOBAL_ID] = sum;
}

int main() {
  relax<double><<<8192, 256>>>(buffer(), 256);
  relax<float><<<8192, 256>>>(buffer(), 256);
  doubles<<<8192, 256>>>(buffer(), buffer<double>(), 256);
  exactSum<<<8192, 256>>>(buffer(), buffer(), 256);
}
