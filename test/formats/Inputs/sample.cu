// The source of report.json, which is kept as the first release wrote it.
__global__ void spmv(const int *starts, const int *columns, const float *x,
                     float *y, int rows) {
  const int row = blockIdx.x * blockDim.x + threadIdx.x;
  if (row >= rows)
    return;
  float sum = 0;
#pragma unroll 1
  for (int i = starts[row]; i < starts[row + 1]; ++i)
    sum += x[columns[i]];
  if (sum > 2)
    y[row] = sum;
}

__global__ void scale(float *x, float factor, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n)
    x[i] *= factor;
}

int main(int count, char **words) {
  const int n = count > 1 ? atoi(words[1]) : 1 << 20;
  float *x;
  cudaMalloc((void **)&x, n * sizeof *x);
  for (int size = n; size > 1000; size /= 2)
    scale<<<(size + 255) / 256, 256>>>(x, 2, size);
}
