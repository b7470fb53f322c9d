// Each region's launch under both compilers, and the work of its kernel.
// `gcc -fopenacc -fopt-info-omp` prints the levels that GCC gives a loop.
// RUN: %acc %quiet %s -o %t.o
// RUN: gpufeat report %t.o.gpufeat.json --set n=1000 %columns name grid_x block_x block_y count | FileCheck %s --check-prefix=GCC
// RUN: gpufeat analyze %s -q -o %t.nvhpc -- -acc
// RUN: gpufeat report %t.nvhpc --set n=1000 %columns name grid_x block_x block_y count | FileCheck %s --check-prefix=NV
// RUN: gpufeat features %t.o.gpufeat.json --set n=1000 %columns name fp64_flops global_atomic_requests shuffles | FileCheck %s --check-prefix=WORK

// GCC:  lone | 8448 | 32 | 1 | 1
// NV:   lone | 8 | 128 | 1 | 1
void lone(int n, double *a) {
#pragma acc parallel loop copy(a[0 : n])
  for (int i = 0; i < n; ++i)
    a[i] += 1;
}

// GCC: nested | 16896 | 32 | 32 | 1
// NV:  nested | 1000 | 128 | 1 | 1
void nested(int n, double a[n][n]) {
#pragma acc parallel loop copy(a[0 : n][0 : n])
  for (int i = 0; i < n; ++i)
#pragma acc loop
    for (int j = 0; j < n; ++j)
      a[i][j] += 1;
}

// GCC:  sized | 10 | 64 | 4 | 1
// NV:   sized | 10 | 64 | 4 | 1
// WORK: sized | 1000000 | 0 | 0
void sized(int n, double a[n][n]) {
#pragma acc parallel num_gangs(n / 100) num_workers(4) vector_length(64)
#pragma acc loop gang worker
  for (int i = 0; i < n; ++i)
#pragma acc loop vector
    for (int j = n - 1; j >= 0; --j)
      a[i][j] += 1;
}

// GCC:  collapsed | 8 | 32 | 1 | 1
// WORK: collapsed | 500000 | 0 | 0
void collapsed(int n, double *a) {
#pragma acc parallel loop collapse(2) num_gangs(8) copy(a[0 : n * n])
  for (int i = 0; i < n; ++i) {
    const int row = i * n;
    for (int j = 0; j < n; j += 2)
      a[row + j] += 1;
  }
}

// GCC: tiled | 16896 | 32 | 32 | 1
void tiled(int n, double a[n][n], double b[n][n]) {
#pragma acc parallel loop tile(8, *) copyin(a) copyout(b)
  for (int i = 0; i < n; ++i)
    for (int j = 0; j < n; ++j)
      b[j][i] = a[i][j];
}

// GCC:  alone | 1 | 1 | 1 | 1
// NV:   alone | 1 | 1 | 1 | 1
// WORK: alone | 999 | 0 | 0
void alone(int n, double *a) {
#pragma acc serial copy(a[0 : n])
  for (int i = 1; i < n; ++i)
    a[i] += a[i - 1];
}

// GCC: pointers | 1 | 1 | 1 | 1
// NV:  pointers | 8 | 128 | 1 | 1
void pointers(int n, double *restrict a, const double *restrict b) {
#pragma acc kernels
  for (int i = 0; i < n; ++i)
    a[i] += b[i];
}

// GCC: mayOverlap | 1 | 1 | 1 | 1
// NV:  mayOverlap | 1 | 1 | 1 | 1
void mayOverlap(int n, double *a, const double *b) {
#pragma acc kernels
  for (int i = 0; i < n; ++i)
    a[i] += b[i];
}

// GCC: arrays | 8448 | 1 | 1 | 1
double x[1000], y[1000];
void arrays(int n) {
#pragma acc kernels
  for (int i = 0; i < n; ++i)
    x[i] += y[i];
}

#pragma acc routine vector
static double sumOf(int n, const double *row) {
  double sum = 0;
#pragma acc loop vector reduction(+ : sum)
  for (int j = 0; j < n; ++j)
    sum += row[j];
  return sum;
}

// Each row's sum takes five steps of two shuffles.
// GCC:  routine | 10 | 32 | 1 | 1
// WORK: routine | 1160000 | 0 | 10000
void routine(int n, const double *a, double *sums) {
#pragma acc parallel loop gang num_gangs(10) copyin(a[ : n * n])               \
    copyout(sums[ : n])
  for (int i = 0; i < n; ++i)
    sums[i] = sumOf(n, a + i * n);
}

// GCC:  atomic | 1 | 32 | 1 | 7
// WORK: atomic | 0 | 32 | 0
void atomic(int n, int *counts) {
  for (int pass = 0; pass < 7; ++pass) {
#pragma acc parallel loop num_gangs(1) copy(counts[0 : 16]) async
    for (int i = 0; i < n; ++i) {
#pragma acc atomic update
      counts[i % 16]++;
    }
  }
#pragma acc wait
}
