// With --use_fast_math, nvcc's powf is a logarithm, a product and an exponential.
// RUN: gpufeat analyze %s -o %t -- --use_fast_math -arch=sm_90
// RUN: gpufeat features %t --kernel power --grid 1 --block 32 | FileCheck %s
// CHECK: xu_pipe_instructions 2 instructions
// CHECK: matched_share 1
__global__ void power(float *x) {
  x[threadIdx.x] = powf(x[threadIdx.x], x[99]);
}
