// What cannot run is named with its remedy, and gets no made-up results.
// RUN: rm -rf %t && mkdir %t && cd %t
// RUN: %gpufeat_cuda --no-cuda-include-ptx=all -c %s -o bare.o
// RUN: clang++ bare.o -lcudart -o bare
// RUN: not gpufeat run -o none -- sh -c ./bare > out 2> err
// RUN: FileCheck %s --check-prefix=BARE < err
// RUN: echo before | diff - out
// BARE: the program has no PTX for add(): build it with {{.*}} --reports
//
// Its report stands in for the PTX, with the variables' first values.
// RUN: gpufeat run -o reported --reports bare.o.gpufeat.json -- ./bare > out 2> err
// RUN: FileCheck %s --match-full-lines < out
// RUN: FileCheck %s --check-prefix=ABSENT < err
// CHECK: total 47
// CHECK-NEXT: operation not supported, operation not supported
// ABSENT: gpufeat: cudaIpcGetMemHandle is not supported without a GPU
// ABSENT-NOT: cudaIpcGetMemHandle
//
// RUN: clang++ bare.o -o static
// RUN: not gpufeat run -o with-static -- sh -c ./static > out 2> err
// RUN: FileCheck %s --check-prefix=STATIC < err
// RUN: not grep total out
// STATIC: static has the static CUDA runtime, {{.*}} -cudart shared
#include <cstdio>

__device__ int total = 5;
__constant__ int terms[2] = {20, 21};
__global__ void add() { total += terms[0] + terms[1]; }

int main() {
  std::puts("before");
  int value = 22;
  cudaMemcpyToSymbol(terms, &value, sizeof value, sizeof value);
  add<<<1, 1>>>();
  cudaMemcpyFromSymbol(&value, total, sizeof value);
  std::printf("total %d\n", value);
  cudaIpcMemHandle_t handle;
  cudaIpcGetMemHandle(&handle, &value);
  std::printf("%s, %s\n", cudaGetErrorString(cudaGetLastError()),
              cudaGetErrorString(cudaIpcGetMemHandle(&handle, &value)));
}
