// Sequential algorithms on tiny grids, where latency sets the time.
#include "../corpus.cuh"

using corpus::Buffers;
using corpus::measure;

/// A thread to a system, with the systems interleaved. The off-diagonals are
/// below one, and the diagonal is raised to dominate them.
template <class T>
__global__ void thomasSolve(int n, const T *lower, const T *diagonal,
                            const T *upper, const T *rhs, T *scratch, T *x) {
  const int systems = gridDim.x * blockDim.x;
  int at = blockIdx.x * blockDim.x + threadIdx.x;
  T c = 0, d = 0;
  for (int i = 0; i < n; i++, at += systems) {
    const T pivot = 3 + diagonal[at] - lower[at] * c;
    c = upper[at] / pivot;
    d = (rhs[at] - lower[at] * d) / pivot;
    scratch[at] = c;
    x[at] = d;
  }
  T next = 0;
  for (int i = 0; i < n; i++) {
    at -= systems;
    next = x[at] - scratch[at] * next;
    x[at] = next;
  }
}

/// A block to a matrix, of which it reads the lower triangle.
__global__ void blockCholesky(int n, const double *matrices, double *factors) {
  extern __shared__ double a[];
  const int pitch = n + 1, first = blockIdx.x * n * n;
  for (int i = threadIdx.x; i < n * n; i += blockDim.x)
    a[i / n * pitch + i % n] = matrices[first + i] + (i / n == i % n ? n : 0);
  __syncthreads();
  for (int k = 0; k < n; k++) {
    if (threadIdx.x == 0)
      a[k * pitch + k] = sqrt(a[k * pitch + k]);
    __syncthreads();
    for (int row = k + 1 + threadIdx.x; row < n; row += blockDim.x)
      a[row * pitch + k] /= a[k * pitch + k];
    __syncthreads();
    for (int row = k + 1 + threadIdx.x; row < n; row += blockDim.x)
      for (int column = k + 1; column <= row; column++)
        a[row * pitch + column] -= a[row * pitch + k] * a[column * pitch + k];
    __syncthreads();
  }
  for (int i = threadIdx.x; i < n * n; i += blockDim.x)
    factors[first + i] = i % n <= i / n ? a[i / n * pitch + i % n] : 0;
}

/// A block to a matrix, factored in global memory without pivoting.
__global__ void blockLuInGlobal(int n, const float *matrices, float *factors) {
  float *lu = factors + blockIdx.x * n * n;
  for (int row = threadIdx.y; row < n; row += blockDim.y)
    for (int column = threadIdx.x; column < n; column += blockDim.x)
      lu[row * n + column] = matrices[(blockIdx.x * n + row) * n + column] +
                             (row == column ? n : 0);
  __syncthreads();
  for (int k = 0; k < n - 1; k++) {
    if (threadIdx.y == 0)
      for (int row = k + 1 + threadIdx.x; row < n; row += blockDim.x)
        lu[row * n + k] /= lu[k * n + k];
    __syncthreads();
    for (int row = k + 1 + threadIdx.y; row < n; row += blockDim.y)
      for (int column = k + 1 + threadIdx.x; column < n; column += blockDim.x)
        lu[row * n + column] -= lu[row * n + k] * lu[k * n + column];
    __syncthreads();
  }
}

__device__ float warpSum(float value) {
  for (int offset = 16; offset > 0; offset /= 2)
    value += __shfl_xor_sync(~0u, value, offset);
  return value;
}

/// A warp to a right-hand side.
__global__ void warpForwardSubstitution(int n, const float *lower,
                                        const float *rhs, float *solutions) {
  float *x = solutions + blockIdx.x * n;
  for (int row = 0; row < n; row++) {
    float sum = 0;
    for (int column = threadIdx.x; column < row; column += 32)
      sum += lower[row * n + column] * x[column];
    sum = warpSum(sum);
    if (threadIdx.x == 0)
      x[row] = (rhs[blockIdx.x * n + row] - sum) / (n + lower[row * n + row]);
    __syncwarp();
  }
}

/// A thread to a channel, whose samples are contiguous.
__global__ void biquadPerChannel(int samples, float feed, float back1,
                                 float back2, const float *__restrict__ in,
                                 float *__restrict__ out) {
  const int first = (blockIdx.x * blockDim.x + threadIdx.x) * samples;
  float state1 = 0, state2 = 0;
  for (int t = 0; t < samples; t++) {
    const float x = feed * in[first + t], y = x + state1;
    state1 = 2 * x - back1 * y + state2;
    state2 = x - back2 * y;
    out[first + t] = y;
  }
}

/// A thread to a candidate model of one series' variance.
__global__ void garchLikelihood(int days, const double *returns,
                                double *likelihood) {
  const int model = blockIdx.x * blockDim.x + threadIdx.x;
  const double reaction = 0.05 + 1e-5 * model, memory = 0.85;
  double variance = 1, sum = 0;
  for (int day = 0; day < days; day++) {
    const double square = returns[day] * returns[day];
    sum += log(variance) + square / variance;
    variance = 0.01 + reaction * square + memory * variance;
  }
  likelihood[model] = -0.5 * sum;
}

/// A block to a sequence and a thread to a hidden unit.
__global__ void elmanRecurrence(int steps, const float *weights,
                                const float *inputs, float *states) {
  __shared__ float hidden[256];
  const int units = blockDim.x;
  hidden[threadIdx.x] = 0;
  __syncthreads();
  for (int step = 0; step < steps; step++) {
    const int at = (blockIdx.x * steps + step) * units + threadIdx.x;
    float sum = 0;
    for (int j = 0; j < units; j++)
      sum += weights[j * units + threadIdx.x] * hidden[j];
    __syncthreads();
    states[at] = hidden[threadIdx.x] = tanhf(inputs[at] + sum / units);
    __syncthreads();
  }
}

/// The second stage of a norm: one block adds up the first stage's sums.
__global__ void finishNorm(int count, const double *partial, double *norm) {
  __shared__ double sums[1024];
  double sum = 0;
  for (int i = threadIdx.x; i < count; i += blockDim.x)
    sum += partial[i];
  sums[threadIdx.x] = sum;
  __syncthreads();
  for (int half = blockDim.x / 2; half > 0; half /= 2) {
    if (threadIdx.x < half)
      sums[threadIdx.x] += sums[threadIdx.x + half];
    __syncthreads();
  }
  if (threadIdx.x == 0)
    *norm = sqrt(sums[0]);
}

__global__ void finishCompensatedSum(int count, const float *partial,
                                     float *total) {
  float sum = 0, lost = 0;
  for (int i = 0; i < count; i++) {
    const float term = partial[i] - lost, next = sum + term;
    lost = (next - sum) - term;
    sum = next;
  }
  *total = sum;
}

__global__ void offsetsByOneThread(int count, const int *sizes, int *offsets) {
  offsets[0] = 0;
  for (int i = 0; i < count; i++)
    offsets[i + 1] = offsets[i] + sizes[i];
}

/// Scans 32 sizes at a time and carries their total forward.
__global__ void offsetsByOneWarp(int count, const int *sizes, int *offsets) {
  int carried = 0;
  for (int first = 0; first < count; first += 32) {
    const int i = first + threadIdx.x, size = i < count ? sizes[i] : 0;
    int sum = size;
    for (int distance = 1; distance < 32; distance *= 2) {
      const int before = __shfl_up_sync(~0u, sum, distance);
      if (threadIdx.x >= distance)
        sum += before;
    }
    if (i < count)
      offsets[i] = carried + sum - size;
    carried += __shfl_sync(~0u, sum, 31);
  }
}

struct Shape {
  int grid, block;
};

int main() {
  Buffers b;
  constexpr int Part = 1 << 20;
  const float *f = b.uniform<float>(4 * Part);
  const double *d = b.uniform<double>(4 * Part);
  const int *sizes = b.uniform<int>(Part, 0, 100);
  float *fOut = b.zeros<float>(2 * Part);
  double *dOut = b.zeros<double>(2 * Part);
  int *offsets = b.zeros<int>(Part);

  for (Shape s : {Shape{1, 1}, {1, 32}, {1, 256}, {6, 64}})
    for (int n : {40, 300, 2'000}) {
      measure([&] {
        thomasSolve<<<s.grid, s.block>>>(n, f, f + Part, f + 2 * Part,
                                         f + 3 * Part, fOut + Part, fOut);
      });
      measure([&] {
        thomasSolve<<<s.grid, s.block>>>(n, d, d + Part, d + 2 * Part,
                                         d + 3 * Part, dOut + Part, dOut);
      });
      measure([&] {
        biquadPerChannel<<<s.grid, s.block>>>(2 * n, 0.07f, -1.14f, 0.41f, f,
                                              fOut);
      });
      measure([&] { garchLikelihood<<<s.grid, s.block>>>(n, d, dOut); });
    }
  for (int n : {8, 20, 40, 72})
    for (Shape s : {Shape{1, 1}, {1, 32}, {1, 128}, {12, 64}})
      if (s.block > 1 || n <= 40)
        measure([&] {
          blockCholesky<<<s.grid, s.block, n *(n + 1) * sizeof(double)>>>(n, d,
                                                                          dOut);
        });
  for (int n : {12, 32, 64, 128})
    for (Shape s : {Shape{1, 2}, {1, 8}, {1, 32}, {8, 8}})
      measure(
          [&] { blockLuInGlobal<<<s.grid, dim3(32, s.block)>>>(n, f, fOut); });
  for (int n : {16, 50, 150, 400, 900})
    for (int grid : {1, 20})
      measure(
          [&] { warpForwardSubstitution<<<grid, 32>>>(n, f, f + Part, fOut); });
  for (int units : {16, 64, 256})
    for (int steps : {10, 150})
      for (int grid : {1, 8})
        measure([&] {
          elmanRecurrence<<<grid, units>>>(steps, f, f + Part, fOut);
        });
  for (int count : {500, 8'000, 60'000, 400'000})
    for (int t : {32, 256, 1'024})
      measure([&] { finishNorm<<<1, t>>>(count, d, dOut); });
  for (int count : {64, 132, 400, 1'024, 3'000, 8'000, 20'000}) {
    measure([&] { finishCompensatedSum<<<1, 1>>>(count, f, fOut); });
    measure([&] { offsetsByOneThread<<<1, 1>>>(count, sizes, offsets); });
    measure([&] { offsetsByOneWarp<<<1, 32>>>(5 * count, sizes, offsets); });
  }
}
