// What is copied and what the GPU holds, in bytes at n = 1000, and the formulas.
// RUN: %acc %quiet %s -o %t.o
// RUN: gpufeat offload %t.o.gpufeat.json --set n=1000 %columns function copied_bytes memory_bytes copied_formula flops_formula | FileCheck %s
// RUN: gpufeat offload %t.o.gpufeat.json --function step | FileCheck %s --check-prefix=HELD
// RUN: gpufeat offload %t.o.gpufeat.json --function sparse --set n=1000 --set trips@87=50 %columns flops | FileCheck %s --check-prefix=ROWS
// RUN: gpufeat offload %t.o.gpufeat.json --function sparse --set n=1000 --hint trips:87=50 %columns flops | FileCheck %s --check-prefix=ROWS
// RUN: sh -c 'gpufeat offload %t.o.gpufeat.json --function triangle --set n=10,200000; test $? = 2' 2>&1 | FileCheck %s --check-prefix=FULL
#include <openacc.h>

// CHECK: clauses | 32000 | 32000 | 32n | 2n
void clauses(int n, double *a, double *b, double *c, double *d) {
#pragma acc parallel loop copyin(a[ : n]) copyout(b[ : n]) copy(c[ : n])       \
    create(d[ : n])
  for (int i = 0; i < n; ++i)
    b[i] = c[i] += d[i] = 2 * a[i];
}

// Only what is written comes back, and the sum goes both ways.
// CHECK: implicit | 12024 | 8016 | 12n | 2n
double implicit(int n, float *in, float *out) {
  double sum = 0;
#pragma acc parallel loop reduction(+ : sum)
  for (int i = 0; i < n; ++i)
    sum += out[i] = in[i] - in[i + 2];
  return sum;
}

// CHECK: inLoop | 80000 | 4000 | 80n | 10n
void inLoop(int n, float *a) {
  for (int t = 0; t < 10; ++t)
#pragma acc parallel loop copy(a[0 : n])
    for (int i = 0; i < n; ++i)
      a[i] *= 3;
}

// The swapped pointers stay present, and every fifth step is fetched.
// CHECK: unstructured | 24000 | 8000 | 24n | 20n
void unstructured(int n, float *a, float *b) {
#pragma acc enter data copyin(a[0 : n])
  acc_create(b, n * sizeof *b);
  for (int t = 0; t < 20; ++t) {
#pragma acc parallel loop
    for (int i = 0; i < n; ++i)
      b[i] = 3 * a[i];
    float *other = a;
    a = b;
    b = other;
#pragma acc update self(a[0 : n]) if (t % 5 == 0)
  }
#pragma acc exit data copyout(a[0 : n]) delete(b[0 : n])
}

// CHECK: step | 0 | 4000 | 0 | n
// HELD: a caller keeps a on the GPU: ask about it for the copies (data.c:[[@LINE+10]])
// HELD: none: a is on the GPU before it starts
void step(int n, float *a) {
#pragma acc parallel loop copy(a[0 : n])
  for (int i = 0; i < n; ++i)
    a[i] *= 3;
}

// CHECK: caller | 8000 | 4000 | 8n | 10n
void caller(int n, float *values) {
#pragma acc data copy(values[0 : n])
  for (int t = 0; t < 10; ++t)
    step(n, values);
}

// CHECK: triangle | 16000000 | 8000000 | 16n² | n³/3
// FULL: triangle at n=200000: its data would not fit the GPU: it needs 320 GB
void triangle(int n, double **a) {
#pragma acc parallel loop copy(a[0 : n][0 : n])
  for (int i = 0; i < n; ++i)
    for (int j = 0; j < i; ++j)
      for (int k = 0; k < j; ++k)
        a[i][j] -= a[i][k] * a[j][k];
}

// CHECK: sparse | {{.*}} | 16n{{$}}
// ROWS: 50000
typedef struct {
  int *starts;
} Rows;
void sparse(int n, const Rows *rows, float *sums) {
#pragma acc parallel loop copyin(rows->starts[0 : n + 1]) copy(sums[0 : n])
  for (int i = 0; i < n; ++i)
    for (int j = rows->starts[i]; j < rows->starts[i + 1]; ++j)
      sums[i] += j;
}

// CHECK: doubling | 8000 | 4000 | 8n | n·log n
void doubling(int n, float *a) {
#pragma acc data copy(a[0 : n])
  for (int s = 1; s < n; s *= 2)
#pragma acc parallel loop
    for (int i = 0; i < n; ++i)
      a[i] += a[i ^ s];
}

// A radius that grew with the size would leave nothing to do.
// CHECK: blur | 8000 | 8000 | 8n | 2·n·r − 4r²
void blur(int n, int r, const float *in, float *out) {
#pragma acc parallel loop copyin(in[0 : n]) copyout(out[0 : n])
  for (int i = r; i < n - r; ++i)
    for (int j = -r; j <= r; ++j)
      out[i] += in[i + j];
}

// The search for a crossover ends where a double no longer counts by ones.
// RUN: gpufeat offload %t.o.gpufeat.json --function endless | grep 'not up to n = 9007199254740992'
void endless(long long n, float *a) {
#pragma acc serial copy(a[0 : 1])
  for (long long i = 0; i < n; i += 1000000000000)
    a[0] = a[0] * a[0];
}
