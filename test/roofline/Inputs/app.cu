// One kernel for each class of bound.
__global__ void axpy(int n, float a, const float *x, float *y) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n)
    y[i] += a * x[i]; // </script><img src=x onerror="document.title='ran'">
}

template <class T> __global__ void horner(T *x) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  T v = x[i], sum = v;
#pragma unroll 20
  for (int term = 0; term < 1000; ++term)
    sum = sum * v + T(0.5);
  x[i] = sum;
}

__global__ void serial(float *x) {
  float v = *x;
  for (int round = 0; round < 10000; ++round)
    v = v * v + 0.25f;
  *x = v;
}

__global__ void flag(int *done) { *done = 1; }

__global__ void column(const float *in, float *out) {
  out[threadIdx.x * 8192 + blockIdx.x] = in[blockIdx.x * 256 + threadIdx.x];
}

int main(int argc, char **argv) {
  int n = argc > 1 ? atoi(argv[1]) : 1 << 26;
  float *x, *y;
  cudaMalloc((void **)&x, 4L * n);
  cudaMalloc((void **)&y, 4L * n);
  for (int step = 0; step < 10; ++step)
    axpy<<<(n + 255) / 256, 256>>>(n, 2, x, y);
  horner<<<4096, 256>>>((double *)x);
  serial<<<1, 1>>>(x);
  flag<<<1, 1>>>((int *)y);
  column<<<8192, 256>>>(x, y);
}
