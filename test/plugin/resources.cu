// Registers, stack and shared memory are the ones that ptxas itself states.
// RUN: rm -rf %t && mkdir %t && cd %t
// DEFINE: %{flags} =
// DEFINE: %{check} = %gpufeat_tiny %{flags} -Xcuda-ptxas -v -c %s -o k.o 2> log && \
// DEFINE:   cat log k.o.gpufeat.json | FileCheck %s

// RUN: %{check}
// REDEFINE: %{flags} = --no-offload-arch=sm_90 --offload-arch=sm_80
// RUN: %{check}
// REDEFINE: %{flags} = --no-offload-arch=sm_90 --offload-arch=sm_100a
// RUN: %{check}
// REDEFINE: %{flags} = -fgpu-rdc
// RUN: %{check}

// CHECK: [[#STACK:]] bytes stack frame
// CHECK: Used [[#REGISTERS:]] registers{{.*}} 2400 bytes smem
// CHECK: "resources":{"code_instructions":{{[1-9][0-9]+}},"registers":[[#REGISTERS]],"stack_bytes":[[#STACK]],{{.*}}"static_shared_bytes":2400}
__global__ void staged(float *x, int k) {
  __shared__ float tile[600];
  float window[100];
  for (int i = 0; i < 100; ++i)
    window[i] = x[i];
  tile[threadIdx.x] = window[k];
  __syncthreads();
  x[threadIdx.x] = tile[k];
}
