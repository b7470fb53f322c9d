// Jacobi sweeps over an n by n grid. It prints a checksum.
#include <stdio.h>
#include <stdlib.h>

void relax(int n, int sweeps, double a[n][n], double b[n][n]) {
#pragma acc data copy(a[0 : n][0 : n]) create(b[0 : n][0 : n])
  for (int sweep = 0; sweep < sweeps; ++sweep) {
#pragma acc parallel loop collapse(2)
    for (int i = 1; i < n - 1; ++i)
      for (int j = 1; j < n - 1; ++j)
        b[i][j] = (a[i - 1][j] + a[i + 1][j] + a[i][j - 1] + a[i][j + 1]) / 4;
#pragma acc parallel loop collapse(2)
    for (int i = 1; i < n - 1; ++i)
      for (int j = 1; j < n - 1; ++j)
        a[i][j] = b[i][j];
  }
}

int main(int argc, char **argv) {
  const int n = argc > 1 ? atoi(argv[1]) : 1000;
  double (*a)[n] = calloc(n, sizeof *a), (*b)[n] = calloc(n, sizeof *b);
  for (int j = 0; j < n; ++j)
    a[0][j] = j;
  relax(n, 100, a, b);
  double sum = 0;
  for (int i = 0; i < n; ++i)
    sum += a[i][n / 2];
  printf("%.9g\n", sum);
}
