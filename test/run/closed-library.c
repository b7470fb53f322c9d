// REQUIRES: cublas
// RUN: rm -rf %t && mkdir %t && cd %t
// RUN: clang %s -lcublas -o program
// RUN: not gpufeat run -o run -- sh -c ./program > out 2> err
// RUN: count 0 < out
// RUN: FileCheck %s < err
// CHECK: the program calls libcublas{{.*}}, whose kernels are closed {{.*}} 'gpufeat record'
#include <stdio.h>

int cublasCreate_v2(void **handle);

int main(void) {
  void *handle;
  printf("status %d\n", cublasCreate_v2(&handle));
}
