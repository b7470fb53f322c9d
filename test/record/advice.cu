// A recording's counts and times give the advice about the host.
// RUN: rm -rf %t && mkdir %t && cd %t
// RUN: %gpufeat_tiny -fplugin-arg-gpufeat-quiet -c %s -o k.o
// RUN: gpufeat record -o run -- on-standin threads
// RUN: gpufeat explain . --launches run --advice | FileCheck %s
// CHECK: tiny-launches {{.*}} mark
// CHECK-NEXT: 80000 launches run for
// RUN: gpufeat explain . --launches run --advice --silence tiny-launches | grep 'No advice'
// RUN: gpufeat compare . run --format html > page.html && grep -q '"cells":.*"tiny-launches"' page.html

__global__ void mark(int *cells, int tag) { cells[threadIdx.x] = tag; }
