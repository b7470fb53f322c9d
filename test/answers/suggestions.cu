// Neither a shape nor advice breaks the code.
// RUN: %gpufeat_cuda -c %s -o %t.o 2>&1 | FileCheck %s --check-prefix=ADVICE --implicit-check-not=__restrict__
// RUN: gpufeat tune %t.o.gpufeat.json | FileCheck %s

#include <cassert>
#include <cuda_fp16.h>

#define ID (blockIdx.x * blockDim.x + threadIdx.x)

__global__ void sparse(float *v) {
  if (ID % 16 == 11)
    v[ID] = 0;
}
__global__ void insists(float *v, int n) {
  assert(blockDim.x == 128);
  if (ID < n)
    v[ID] = 0;
}
__global__ void picks(float *v, int n, int chosen) {
  if (ID < n)
    v[ID] = blockIdx.x == chosen ? 1 : 2;
}
__global__ void complains(const float *v, float *w, int *faults, int n) {
  if (ID >= n)
    return;
  w[ID] = v[ID];
  if (v[ID] > 1e30f)
    faults[blockIdx.x] = 1;
}
__global__ void normalise(__half *rows, const float *in, int length) {
  __shared__ float parts[32];
  float sum = 0;
  for (int i = threadIdx.x; i < length; i += blockDim.x)
    sum += in[blockIdx.x * length + i];
  for (int step = 16; step > 0; step /= 2)
    sum += __shfl_xor_sync(~0U, sum, step);
  if (threadIdx.x % 32 == 0)
    parts[threadIdx.x / 32] = sum;
  __syncthreads();
  sum = 0;
  for (int part = 0; part < blockDim.x / 32; ++part)
    sum += parts[part];
  for (int i = threadIdx.x; i < length; i += blockDim.x)
    rows[blockIdx.x * length + i] = in[blockIdx.x * length + i] / sum;
}
__global__ void wide(double2 *out, int steps) {
  __shared__ double2 tile[32][8];
  tile[threadIdx.x / 8][threadIdx.x % 8] = out[threadIdx.x];
  __syncthreads();
  double2 sum{};
  for (int step = 0; step < steps; ++step) {
    // ADVICE: pad each row by 16 bytes, or XOR-swizzle it
    const double2 part = tile[(threadIdx.x + step) % 32][step % 8];
    sum = {sum.x + part.x, sum.y + part.y};
  }
  out[ID] = sum;
}
__global__ void carry(float *to, const float *from, int steps, int stride) {
  for (int step = 0; step < steps; ++step)
    to[step * stride + ID] = from[step * stride + ID] + 1;
}

void run(float *v, float *w, int *faults, __half *rows, double2 *pairs) {
  const int n = 1 << 20;
  // CHECK-LABEL: sparse<<<
  // CHECK: not {{.*}}: the kernel does not check its bounds
  sparse<<<1003, 128>>>(v);
  // CHECK-LABEL: insists<<<
  // CHECK: not {{.*}}: an assertion fails
  insists<<<n / 128, 128>>>(v, n);
  // CHECK-LABEL: picks<<<
  // CHECK: not {{.*}}: the kernel picks blocks by their number
  picks<<<n / 128, 128>>>(v, n, 777);
  // CHECK-LABEL: complains<<<
  // CHECK: not {{.*}}: the made-up data do not reach an access
  complains<<<n / 128, 128>>>(v, w, faults, n);
  // CHECK-LABEL: normalise<<<
  // CHECK: 15 shapes in all
  normalise<<<4096, 512>>>(rows, v, 4096);
  wide<<<4096, 256>>>(pairs, 500);
  carry<<<132, 256>>>(v + 132 * 256, v, 1000, 132 * 256);
}
