// Each launch does the work of the plainer one that follows it.
// RUN: %gpufeat_cuda -fplugin-arg-gpufeat-quiet -c %s -o %t.o
// RUN: gpufeat report %t.o.gpufeat.json --format json | %python %S/Inputs/twins.py

#define ID (blockIdx.x * blockDim.x + threadIdx.x)

__device__ float churn(float value, int rounds) {
  for (int round = 0; round < rounds; ++round)
    value = value * 0.9f + 1;
  return value;
}

__global__ void window(float *v, int first, int count, int rounds) {
  if (ID - first < count)
    v[ID] = churn(v[ID], rounds);
}
__global__ void someBlocks(float *v, int period, int rounds) {
  if (blockIdx.x % period == 3)
    v[ID] = churn(v[ID], rounds);
}
__global__ void diagonal(float *v, int rounds) {
  if (blockIdx.x == blockIdx.y)
    v[ID] = churn(v[ID], rounds);
}
__global__ void everywhere(float *v, int rounds) {
  v[ID] = churn(v[ID], rounds);
}
__global__ void someSteps(float *v, int steps, int period, int rounds) {
  float value = v[ID];
  for (int step = 1; step <= steps; ++step)
    if (step % period == 0)
      value = churn(value, rounds);
  v[ID] = value;
}

__global__ void countsDown(float *v, int steps, int period, int rounds) {
  float value = v[ID];
  for (int step = 0, left = period; step < steps; ++step)
    if (--left == 0) {
      left = period;
      value = churn(value, rounds);
    }
  v[ID] = value;
}

__global__ void between(float *begin, const float *end) {
  for (float *at = begin + ID; at < end; at += gridDim.x * blockDim.x)
    *at *= 2;
}
__global__ void counted(float *v, long n) {
  for (long at = ID; at < n; at += gridDim.x * blockDim.x)
    v[at] *= 2;
}
struct Columns {
  const float *of[6];
};
__global__ void fromArray(Columns columns, int count, float *sums) {
  float sum = 0;
#pragma unroll 1
  for (int column = 0; column < count; ++column)
    sum += columns.of[column][ID];
  sums[ID] = sum;
}
__global__ void fromMatrix(const float *matrix, long rows, int count,
                           float *sums) {
  float sum = 0;
#pragma unroll 1
  for (int column = 0; column < count; ++column)
    sum += matrix[column * rows + ID];
  sums[ID] = sum;
}
__global__ void goesRound(const float *v, long length, float *out) {
  if (v[(blockIdx.x * 256L + threadIdx.x) % length] == 2)
    *out = 1;
}

struct Setup {
  float scale;
  int rounds;
  float *v;
};
__constant__ Setup setup;
__global__ void fromSymbol() { setup.v[ID] = churn(setup.v[ID], setup.rounds); }
__global__ void fromPointer(const Setup *given) {
  given->v[ID] = churn(given->v[ID], given->rounds);
}

__global__ void queueInShared(float *v, int *next, int items, int rounds) {
  __shared__ int item;
  while (true) {
    __syncthreads();
    if (threadIdx.x == 0)
      item = atomicAdd(next, 1);
    __syncthreads();
    if (item >= items)
      return;
    v[item * 256 + threadIdx.x] = churn(item, rounds);
  }
}
__global__ void queueInWarps(float *v, int *next, int items, int rounds) {
  while (true) {
    int item = 0;
    if (threadIdx.x % 32 == 0)
      item = atomicAdd(next, 1);
    item = __shfl_sync(~0U, item, 0);
    if (item >= items)
      return;
    v[item * 32 + threadIdx.x % 32] = churn(item, rounds);
  }
}

int main() {
  const long n = 1 << 25;
  float *v, *w;
  int *next;
  cudaMalloc(&v, 32 * n);
  cudaMalloc(&w, 4 * n);
  cudaMalloc(&next, 4);
  window<<<40000, 256>>>(v, 5000 * 256, 2112 * 256, 50000);
  everywhere<<<2112, 256>>>(v, 50000);
  someBlocks<<<2112 * 13, 256>>>(v, 13, 50000);
  everywhere<<<2112, 256>>>(v, 50000);
  diagonal<<<dim3(1056, 1056), 256>>>(v, 500000);
  everywhere<<<1056, 256>>>(v, 500000);
  someSteps<<<1056, 256>>>(v, 30000, 300, 50000);
  everywhere<<<1056, 256>>>(v, 100 * 50000);

  countsDown<<<1056, 256>>>(v, 9000, 90, 50000);
  everywhere<<<1056, 256>>>(v, 100 * 50000);
  between<<<1056, 256>>>(v + 64, v + 64 + n);
  counted<<<1056, 256>>>(v, n);
  Columns columns;
  for (auto &column : columns.of)
    cudaMalloc(&column, 4 * n);
  fromArray<<<n / 256, 256>>>(columns, 6, w);
  fromMatrix<<<n / 256, 256>>>(v, n, 6, w);
  goesRound<<<8 * n / 256, 256>>>(v, n / 2 + 999, w);
  goesRound<<<8 * n / 256, 256>>>(v, 8 * n, w);

  Setup chosen{2, 70000, v}, *copy;
  cudaMemcpyToSymbol(setup, &chosen, sizeof chosen);
  fromSymbol<<<1056, 256>>>();
  everywhere<<<1056, 256>>>(v, 70000);
  cudaMalloc(&copy, sizeof chosen);
  cudaMemcpy(copy, &chosen, sizeof chosen, cudaMemcpyHostToDevice);
  fromPointer<<<1056, 256>>>(copy);
  everywhere<<<1056, 256>>>(v, 70000);

  queueInShared<<<1056, 256>>>(v, next, 105600, 4000);
  everywhere<<<105600, 256>>>(v, 4000);
  queueInWarps<<<1056, 256>>>(v, next, 8 * 105600, 4000);
  everywhere<<<105600, 256>>>(v, 4000);
}
