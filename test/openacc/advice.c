// Advice on a region is in OpenACC's words, and the mended region gets none.
// RUN: %acc -O2 %s -o %t.o -fplugin-arg-gpufeat-set=n=2048 2>&1 \
// RUN:   | FileCheck %s --implicit-check-not=uncoalesced-access
void across(int n, float *restrict a) {
#pragma acc parallel loop collapse(2) present(a)
  for (int j = 0; j < n; ++j)
    for (int i = 0; i < n; ++i)
      // CHECK: [[@LINE+1]]:{{.*}}the vector loop{{.*}} [uncoalesced-access]
      a[i * n + j] += 1;
}

void along(int n, float *restrict a) {
#pragma acc parallel loop collapse(2) present(a)
  for (int i = 0; i < n; ++i)
    for (int j = 0; j < n; ++j)
      a[i * n + j] += 1;
}
