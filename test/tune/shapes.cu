// Which shapes are offered, and with which grid.
// RUN: %gpufeat_tiny -fplugin-arg-gpufeat-quiet -c %s -o %t.o
// DEFINE: %{tune} = gpufeat tune %t.o.gpufeat.json
// RUN: %{tune} --set n=1000000 --set rows=3000 --format csv > %t.csv
// RUN: %python %S/Inputs/offers.py < %t.csv | FileCheck %s --match-full-lines
// RUN: %{tune} --set n=1000000 --set rows=3000 | FileCheck %s --check-prefix=WHY
//
// A launch that is no site: its grid follows from the argument that it covers.
// RUN: %{tune} --kernel guarded --grid 3907 --block 256 --args '@0 1000000' --top 99 \
// RUN:   | FileCheck %s --check-prefix=LAUNCH
// LAUNCH-DAG: 128 7813 0
// LAUNCH-DAG: 256 3907 0 {{.*}} now

#define GLOBAL_ID int(blockIdx.x * blockDim.x + threadIdx.x)

// CHECK: guarded: 32:31250 64:15625 96:10417 128:7813 {{.*}} 768:1303 1024:977
__global__ void guarded(float *data, int n) {
  if (GLOBAL_ID < n)
    data[GLOBAL_ID] += 1;
}

// CHECK: unguarded: 32:96 64:48 96:32 128:24 192:16 256:12 384:8 512:6 768:4 1024:3
// WHY: not 160, 224, 320, 448, 640: the kernel does not check its bounds
__global__ void unguarded(float *data) { data[GLOBAL_ID] += 1; }

// CHECK: bounded: 32:31250 64:15625 96:10417 128:7813
// WHY: its launch bounds allow 128 threads
__global__ __launch_bounds__(128) void bounded(float *data, int n) {
  if (GLOBAL_ID < n)
    data[GLOBAL_ID] += 1;
}

// CHECK: strided: 32:528 64:528 {{.*}} 1024:528
__global__ void strided(float *data, int n) {
  for (int i = GLOBAL_ID; i < n; i += gridDim.x * blockDim.x)
    data[i] += 1;
}

// Each thread has its own state, so their number must stay.
// CHECK: stateful: 32:96 64:48 96:32 128:24 192:16 256:12 384:8 512:6 768:4 1024:3
__global__ void stateful(float *data, const float *state, int n) {
  for (int i = GLOBAL_ID; i < n; i += gridDim.x * blockDim.x)
    data[i] += state[GLOBAL_ID];
}

// CHECK: plane: {{.*}} 16x16:63x188 {{.*}} 128x2:8x1500 {{.*}}
__global__ void plane(float *data, int columns, int rows) {
  const int row = blockIdx.y * blockDim.y + threadIdx.y;
  if (GLOBAL_ID < columns && row < rows)
    data[row * columns + GLOBAL_ID] += 1;
}

// CHECK: literal: 256:4096
// WHY: the block's x stays 256
__global__ void literal(float *data) {
  data[blockIdx.x * 256 + threadIdx.x] += 1;
}

template <class Combine>
__device__ float reduce(float *partial, float own, unsigned threads,
                        Combine combine) {
  partial[threadIdx.x] = own;
  for (unsigned half = threads / 2; half > 0; half /= 2) {
    __syncthreads();
    if (threadIdx.x < half)
      partial[threadIdx.x] =
          combine(partial[threadIdx.x], partial[threadIdx.x + half]);
  }
  return partial[0];
}
__device__ float plus(float a, float b) { return a + b; }

// The tree needs a power of two, and the array holds 256.
// CHECK: sumStatic: 32:31250 64:15625 128:7813 256:3907
// WHY: 'sums' gets one result for each block
// WHY: an array is overrun
__global__ void sumStatic(const float *in, float *sums, int n) {
  __shared__ float partial[256];
  const float sum =
      reduce(partial, GLOBAL_ID < n ? in[GLOBAL_ID] : 0, blockDim.x, plus);
  if (threadIdx.x == 0)
    sums[blockIdx.x] = sum;
}

// CHECK: sumAssuming: 256:3907
__global__ void sumAssuming(const float *in, float *sums, int n) {
  __shared__ float partial[1024];
  const float sum =
      reduce(partial, GLOBAL_ID < n ? in[GLOBAL_ID] : 0, 256, plus);
  if (threadIdx.x == 0)
    sums[blockIdx.x] = sum;
}

// A block for each row: the grid stays, and the shared bytes follow.
// CHECK: rowMax: 32:3000+128 64:3000+256 128:3000+512 256:3000+1024 512:3000+2048 1024:3000+4096
__global__ void rowMax(const float *in, float *out, int columns) {
  extern __shared__ float partial[];
  float most = 0;
  for (int i = threadIdx.x; i < columns; i += blockDim.x)
    most = __builtin_fmaxf(most, in[blockIdx.x * columns + i]);
  most = reduce(partial, most, blockDim.x,
                [](float a, float b) { return __builtin_fmaxf(a, b); });
  if (threadIdx.x == 0)
    out[blockIdx.x] = most;
}

// Without a barrier, only one warp may share the array.
// CHECK: oneWarp: 32:3000
// WHY: threads race
__global__ void oneWarp(float *data) {
  __shared__ volatile float staged[128];
  for (int i = threadIdx.x; i < 128; i += blockDim.x)
    staged[i] = data[blockIdx.x * 128 + i];
  for (int i = threadIdx.x; i < 128; i += blockDim.x)
    data[blockIdx.x * 128 + i] = staged[127 - i];
}

// CHECK: mirrored: 256:4096
// WHY: the results would differ
__global__ void mirrored(const float *in, float *out) {
  out[GLOBAL_ID] = in[blockIdx.x * blockDim.x + blockDim.x - 1 - threadIdx.x];
}

// The made-up data fill half the queue, but other data might fill it all.
// CHECK: filter: {{(32:[0-9]+ .*)?}}256:4096
// WHY: more threads might overfill a queue
__global__ void filter(const float *in, float *total) {
  __shared__ float queue[256];
  __shared__ int length;
  if (threadIdx.x == 0)
    length = 0;
  __syncthreads();
  if (in[GLOBAL_ID] > 0.5f)
    queue[__nvvm_atom_add_gen_i(&length, 1)] = in[GLOBAL_ID];
  __syncthreads();
  if (int(threadIdx.x) < length)
    __nvvm_atom_add_gen_f(total, queue[threadIdx.x]);
}

// No float of the made-up data is so large, so the array is never tried.
// CHECK: rare: 256:4096
// WHY: the made-up data do not reach an access
__global__ void rare(const float *in, float *out) {
  __shared__ volatile float staged[256];
  if (in[GLOBAL_ID] > 5)
    staged[threadIdx.x] = 1;
  out[GLOBAL_ID] = 0;
}

// A sum allows any number of threads, but a mean over them does not.
// CHECK: total<false>: 32:12 64:12 {{.*}} 1024:12
// CHECK: total<true>: 32:96 64:48 {{.*}} 1024:3
template <bool Mean>
__global__ void total(const float *in, float *result, int n) {
  float sum = 0, count = 0;
  for (int i = GLOBAL_ID; i < n; i += gridDim.x * blockDim.x, ++count)
    sum += in[i];
  __nvvm_atom_add_gen_f(result, Mean ? sum / count / 3072 : sum);
}

// Fewer threads would each keep more than their array holds.
// CHECK: cached: 128:3000 160:3000 {{.*}} 1024:3000
__global__ void cached(float *data, int columns) {
  float kept[8];
  int count = 0;
  for (int i = threadIdx.x; i < columns; i += blockDim.x)
    kept[count++] = data[blockIdx.x * columns + i];
  for (int i = 0; i < count; ++i)
    data[blockIdx.x * columns + threadIdx.x + i * blockDim.x] = 2 * kept[i];
}

// Its later launches have only 512 threads, and they round down.
// CHECK: halving: 32:256 64:128 128:64 256:32 512:16
__global__ void halving(float *data) { data[GLOBAL_ID] += 1; }

// The block is a variable, and the grid has a cap.
// CHECK: capped: 32:4096 64:4096 {{.*}} 256:3907 {{.*}} 1024:977
__global__ void capped(float *data, int n) {
  for (int i = GLOBAL_ID; i < n; i += gridDim.x * blockDim.x)
    data[i] += 1;
}

int main(int argc, char **argv) {
  const int n = atoi(argv[1]), rows = atoi(argv[2]);
  float *a, *b;
  cudaMalloc((void **)&a, 1 << 30);
  cudaMalloc((void **)&b, 1 << 30);
  guarded<<<(n + 255) / 256, 256>>>(a, n);
  unguarded<<<12, 256>>>(a);
  bounded<<<(n - 1) / 64 + 1, 64>>>(a, n);
  strided<<<528, 256>>>(a, n);
  stateful<<<12, 256>>>(a, b, n);
  plane<<<dim3((1000 + 31) / 32, (rows + 7) / 8), dim3(32, 8)>>>(a, 1000, rows);
  literal<<<4096, 256>>>(a);
  sumStatic<<<(n + 255) / 256, 256>>>(a, b, n);
  sumAssuming<<<(n + 255) / 256, 256>>>(a, b, n);
  rowMax<<<rows, 256, 256 * sizeof(float)>>>(a, b, 5000);
  oneWarp<<<rows, 32>>>(a);
  mirrored<<<4096, 256>>>(a, b);
  filter<<<4096, 256>>>(a, b);
  rare<<<4096, 256>>>(a, b);
  total<false><<<12, 256>>>(a, b, n);
  total<true><<<12, 256>>>(a, b, n);
  cached<<<rows, 256>>>(a, 1024);
  for (int size = 8192; size >= 512; size /= 2)
    halving<<<size / 128, 128>>>(a);
  const int threads = argc > 3 ? atoi(argv[3]) : 128,
            blocks = (n + threads - 1) / threads;
  const int grid = blocks > 4096 ? 4096 : blocks;
  capped<<<grid, threads>>>(a, n);
}
