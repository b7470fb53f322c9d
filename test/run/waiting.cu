// Threads that wait for each other get on, and only waiting is left out of a
// time. A launch finds in L2 what the ones before it left there.
// RUN: rm -rf %t && mkdir %t && cd %t
// RUN: nvcc -O3 -arch=sm_90 -cudart shared %s -o program
// RUN: gpufeat run -o run -- ./program | FileCheck %s
// RUN: gpufeat export run --each --format csv | %python %S/Inputs/waiting.py
// RUN: gpufeat report run | grep "a lock is taken to be held"

#include <cooperative_groups.h>
#include <cstdio>

/// A warp that fails to get the lock looks elsewhere before it tries again.
__global__ void retry(int *lock, volatile int *elsewhere, int *sum) {
  if (threadIdx.x % 32 != 0)
    return;
  for (int tries = 0; atomicExch(lock, 1) + elsewhere[tries % 2] != 0;)
    ++tries;
  *sum = *static_cast<volatile int *>(sum) + 1;
  __threadfence();
  atomicExch(lock, 0);
}

/// Each block waits for the next one, which starts later.
__global__ void backwards(volatile int *done) {
  while (blockIdx.x + 1 < gridDim.x && done[blockIdx.x + 1] == 0)
    ;
  done[blockIdx.x] = blockIdx.x + 1 < gridDim.x ? done[blockIdx.x + 1] + 1 : 1;
}

__global__ void rotate(int *values) {
  const int next = values[(blockIdx.x + 1) % gridDim.x];
  cooperative_groups::this_grid().sync();
  values[blockIdx.x] = next;
}

__global__ void claim(int *owners, const int *places, const int *count) {
  for (int at = 0; at < *count; ++at)
    if (atomicCAS(&owners[places[at]], 7, 1) == 7)
      atomicAdd(owners, 1);
}

__device__ float churn(int item) {
  float value = item;
  for (int round = 0; round < 2000; ++round)
    value = value * 0.9f + 1;
  return value;
}

__global__ void queued(float *v, int *next, int items) {
  while (true) {
    const int item = __shfl_sync(~0U, threadIdx.x ? 0 : atomicAdd(next, 1), 0);
    if (item >= items)
      return;
    v[item * 32 + threadIdx.x] = churn(item);
  }
}

__global__ void dealt(float *v, int items) {
  for (int item = blockIdx.x; item < items; item += gridDim.x)
    v[item * 32 + threadIdx.x] = churn(item);
}

__global__ void scale(float *v) { v[blockIdx.x * 256 + threadIdx.x] += 1; }

template <class T> T *zeros(size_t count) {
  T *data;
  cudaMallocManaged(&data, count * sizeof(T));
  cudaMemset(data, 0, count * sizeof(T));
  cudaDeviceSynchronize();
  return data;
}

int main() {
  int *sum = zeros<int>(1), *done = zeros<int>(100);
  retry<<<3, 256>>>(zeros<int>(1), zeros<int>(2), sum);
  backwards<<<100, 1>>>(done);
  cudaDeviceSynchronize();
  // CHECK: 24 100
  printf("%d %d\n", *sum, done[0]);
  void *arguments[] = {&done};
  cudaLaunchCooperativeKernel((void *)rotate, 100, 1, arguments);
  cudaDeviceSynchronize();
  // CHECK-NEXT: 99 100
  printf("%d %d\n", done[0], done[99]);

  int *owners = zeros<int>(2000), *places = zeros<int>(2000);
  for (int at = 0; at < 2000; ++at)
    places[at] = at;
  *sum = 2000;
  claim<<<1, 1>>>(owners, places, sum);
  cudaDeviceSynchronize();
  for (int at = 100; at < 2000; at += 100)
    places[at] = places[at + 1] = places[at + 2];
  claim<<<1, 1>>>(owners, places, sum);

  float *small = zeros<float>(1 << 22), *large = zeros<float>(1 << 25);
  scale<<<1 << 14, 256>>>(small);
  scale<<<1 << 14, 256>>>(small);
  cudaMemset(large, 0, sizeof(float) << 25);
  scale<<<1 << 14, 256>>>(small);

  queued<<<100, 32>>>(small, zeros<int>(1), 2000);
  dealt<<<100, 32>>>(small, 2000);
}
