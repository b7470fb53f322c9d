// What the fitted model knows nothing of still sets the time, or refuses the launch.
// RUN: %gpufeat_cuda -fplugin-arg-gpufeat-quiet -c %s -o %t.o
// RUN: not gpufeat report %t.o.gpufeat.json 2> /dev/null | FileCheck %s
// RUN: gpufeat predict %t.o.gpufeat.json --kernel scale --grid 65536 --block 256 \
// RUN:   --args '@0+64:host' --format csv | grep ',@0+64:host,.*,link,'

#include <cuda_fp16.h>

#define ID (blockIdx.x * size_t{blockDim.x} + threadIdx.x)

__global__ void scale(float *v) { v[ID] *= 2; }
__global__ void multiply(int *product, const int *factors) {
  int found = *product, expected;
  do
    found = atomicCAS(product, expected = found, found * factors[ID]);
  while (found != expected);
}
__global__ void largest(int *most, const int *values) {
  int found = *most, expected;
  do
    found = atomicCAS(most, expected = found, max(found, values[ID]));
  while (found != expected);
}
__global__ void addHalves(__half *sum, const __half *values) {
  atomicAdd(sum, values[ID]);
}
__global__ void staged(float *v) {
  extern __shared__ float stage[];
  stage[threadIdx.x] = v[ID];
  __syncthreads();
  v[ID] = stage[threadIdx.x ^ 1];
}
__device__ int rounds = 3;
__global__ void setRounds() { rounds = 1 << 20; }
__global__ void repeat(float *v) {
  for (int round = 0; round < rounds; ++round)
    v[ID] = v[ID] * v[ID] + 1;
}
__global__ void hashed(float *v, int n) {
  if ((blockIdx.x * 2654435761U ^ __brev(blockIdx.x)) % 999983 == 5)
    for (int k = 0; k < n; ++k)
      v[ID] = v[ID] * v[ID] + 1;
}
__global__ void span(float *begin, const float *end) {
  for (float *at = begin + threadIdx.x; at < end; at += 256)
    *at = 0;
}

void run(float *v, float *other, int *numbers, __half *halves) {
  float *pinned;
  cudaMallocHost(&pinned, 1 << 28);
  // CHECK: 4.88 ms {{.*}} link {{.*}}:[[@LINE+1]] scale
  scale<<<1 << 18, 256>>>(pinned);
  // CHECK: out of memory: the launch reaches 274.9 GB, and h100 has 85.0
  scale<<<1 << 28, 256>>>(v);
  // CHECK: {{[0-9.]+}} ms {{.*}} atomics {{.*}}:[[@LINE+2]] multiply
  // CHECK: they succeed one at a time
  multiply<<<1024, 256>>>(numbers, numbers + 64);
  // CHECK: {{^[0-9.]+}} µs {{.*}}:[[@LINE+1]] largest
  largest<<<1024, 256>>>(numbers, numbers + 64);
  // CHECK: {{[0-9.]+}} ms {{.*}} atomics {{.*}}:[[@LINE+2]] addHalves
  // CHECK: a 16-bit atomic is a compare-and-swap loop
  addHalves<<<1024, 256>>>(halves, halves + 64);
  // CHECK: warning: CUDA refuses 65536 bytes of shared memory unless cudaFuncSetAttribute
  staged<<<1024, 256, 65536>>>(v);

  void *arguments[] = {&v};
  // CHECK: cooperative launch too large: 5000 blocks must all run at once
  cudaLaunchCooperativeKernel(scale, 5000, 256, arguments);
  cudaLaunchAttribute attribute{cudaLaunchAttributeClusterDimension};
  attribute.val.clusterDim.x = 4;
  attribute.val.clusterDim.y = attribute.val.clusterDim.z = 1;
  const cudaLaunchConfig_t configuration{30, 256, 0, nullptr, &attribute, 1};
  // CHECK: the grid 30x1x1 is no multiple of its cluster, 4x1x1
  cudaLaunchKernelEx(&configuration, scale, v);

  // CHECK: the loop's length depends on 'rounds'
  repeat<<<64, 256>>>(v);
  // CHECK: or more {{.*}}:[[@LINE+2]] hashed
  // CHECK-NEXT: no sampled block or iteration takes this branch to costly code
  hashed<<<1 << 22, 32>>>(v, 100000);
  // CHECK: a loop runs between the pointers {{.*}}: give them as @0 and @0+BYTES
  span<<<1, 256>>>(v, other);
}
