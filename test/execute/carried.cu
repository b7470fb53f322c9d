// A value that one loop works out sets the length of the next.
// RUN: rm -f %t.out && %gpufeat_tiny -I%inputs -c %s -o %t.o
#include "tally.h"

__global__ void counted(double *out, int n) {
  int count = 0;
  for (int i = 0; i < n; ++i)
    count += i % 3 == 0;
  tally(out, count);
}
// A short loop is run whole, so the count is exact and nothing is assumed.
// RUN: %features counted --grid 1 --block 32 --set n=3000
// CHECK-LABEL: counted<<<
// CHECK: fp64_flops 32000{{ }}
// RUN: %predict counted --grid 1 --block 32 --set n=3000
// CHECK-LABEL: counted<<<
// CHECK-NOT: estimated
// A long one is sampled: 32 times 100 million, within a tenth.
// RUN: %features counted --grid 1 --block 32 --set n=300000000
// CHECK-LABEL: counted<<<
// CHECK: fp64_flops {{(29|3[0-4])[0-9]{8} }}
// RUN: %predict counted --grid 1 --block 32 --set n=300000000
// CHECK-LABEL: counted<<<
// CHECK-NEXT: works out another's length, which is estimated {{.*}}carried.cu:7)

__global__ void scrambled(double *out, int n) {
  unsigned state = 1;
  for (int i = 0; i < n; ++i)
    state = state * 5 % 1009;
  tally(out, state);
}
// 5 to the 500th is 381, modulo 1,009.
// RUN: %features scrambled --grid 1 --block 1 --set n=500
// CHECK-LABEL: scrambled<<<
// CHECK: fp64_flops 381{{ }}

__global__ void summed(double *out, const int *lengths, int n) {
  int total = 0;
  for (int i = 0; i < n; ++i)
    total += lengths[i];
  tally(out, total);
}
// RUN: %features summed --grid 1 --block 1 --set n=100000 --hint 'lengths=constant(7)'
// CHECK-LABEL: summed<<<
// CHECK: fp64_flops 700000{{ }}

// RUN: FileCheck %s < %t.out
