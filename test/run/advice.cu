// Advice that may keep managed memory on the host is not timed, and says so.
// RUN: rm -rf %t && mkdir %t && cd %t
// RUN: nvcc -O3 -arch=sm_90 -cudart shared %s -o program
// RUN: gpufeat run -o device -- ./program 2>&1 | not grep cudaMemAdvise
// RUN: gpufeat run -o host -- ./program host 2>&1 | FileCheck %s
// CHECK: cudaMemAdvise may keep managed memory on the host

__global__ void fill(int *out) { out[threadIdx.x] = 1; }

int main(int count, char **) {
  int *out = nullptr;
  cudaMallocManaged(&out, 128);
  cudaMemAdvise(
      out, 128, cudaMemAdviseSetPreferredLocation,
      {count > 1 ? cudaMemLocationTypeHost : cudaMemLocationTypeDevice, 0});
  fill<<<1, 32>>>(out);
  return cudaDeviceSynchronize();
}
