// Rules of the OpenACC standard that change a launch, a copy or a wait.
// RUN: %acc %quiet %s -o %t.o 2>&1 | count 0
// RUN: gpufeat report %t.o.gpufeat.json --set n=1000 %columns name block_x block_y | FileCheck %s --check-prefix=BLOCK
// RUN: gpufeat features %t.o.gpufeat.json --set n=1000 %columns name global_atomic_requests | FileCheck %s --check-prefix=ATOMIC
// RUN: gpufeat offload %t.o.gpufeat.json --set n=1000 %columns function copied_bytes | FileCheck %s --check-prefix=BYTES
// RUN: gpufeat offload %t.o.gpufeat.json --set n=100000000 --function queued %columns launch_us > %t.queued
// RUN: gpufeat offload %t.o.gpufeat.json --set n=100000000 --function awaited %columns launch_us > %t.awaited
// RUN: gpufeat offload %t.o.gpufeat.json --set n=100000000 --function synchronous %columns launch_us | diff - %t.awaited
// RUN: awk 'NR == 1 { queued = $1 } END { exit !($1 > 10 * queued) }' %t.queued %t.awaited
// RUN: gpufeat offload %t.o.gpufeat.json --function declared | FileCheck %s --check-prefix=FIX
#include <math.h>
#include <openacc.h>
// clang-format off

// BLOCK: overridden | 256 | 1
void overridden(int n, float *a) {
#pragma acc parallel loop vector_length(64) device_type(*) vector_length(96) device_type(nvidia) vector_length(256) device_type(radeon) seq
  for (int i = 0; i < n; ++i)
    a[i] += 1;
}

// BLOCK: unnamed | 96 | 1
void unnamed(int n, float *a) {
#pragma acc parallel loop vector_length(64) dtype(radeon) vector_length(256) dtype(*) vector_length(96)
  for (int i = 0; i < n; ++i)
    a[i] += 1;
}

#pragma acc routine seq
static void scaleAlone(int n, float *row) {
#pragma acc loop
  for (int j = 0; j < n; ++j)
    row[j] *= 2;
}

static void scaleTogether(int n, float *row) {
#pragma acc loop
  for (int j = 0; j < n; ++j)
    row[j] *= 2;
}
#pragma acc routine(scaleTogether) vector

// BLOCK: callsSequential | 1 | 1
void callsSequential(int n, float *a) {
#pragma acc parallel loop gang
  for (int i = 0; i < n; ++i)
    scaleAlone(n, a + i * n);
}

// BLOCK: callsVector | 32 | 1
void callsVector(int n, float *a) {
#pragma acc parallel loop gang
  for (int i = 0; i < n; ++i)
    scaleTogether(n, a + i * n);
}

// ATOMIC: atomicWrite | 0
void atomicWrite(int n, int *a, int *last) {
#pragma acc parallel loop copy(a[0:n], last[0:1])
  for (int i = 0; i < n; ++i)
#pragma acc atomic write
    *last = a[i] + i;
}

// A scalar that `kernels` updates comes back, and so needs its work done.
// BYTES: largest | 4008
float largest(int n, float *a) {
  float most = 0;
#pragma acc kernels
  for (int i = 0; i < n; ++i)
    most = fmaxf(most, a[i]);
  return most;
}

// BYTES: always | 20000
void always(int n, float *a) {
#pragma acc data copy(a[0:n])
  {
#pragma acc parallel loop copy(always: a[0:n])
    for (int i = 0; i < n; ++i)
      a[i] += 1;
#pragma acc parallel loop copy(alwaysout: a[0:n])
    for (int i = 0; i < n; ++i)
      a[i] += 1;
  }
}

// BYTES: inherited | 4000
void inherited(int n, float *a, float *b) {
#pragma acc data default(present) copyin(b[0:n])
#pragma acc parallel loop
  for (int i = 0; i < n; ++i)
    a[i] += b[i];
}

// BYTES: declared | 12000
// FIX: none: the declare on line [[@LINE+2]] takes no if
void declared(int n, float *a, float *b) {
#pragma acc declare copy(a[0:n]) copyin(b[0:n])
  for (int t = 0; t < 10; ++t)
#pragma acc parallel loop
    for (int i = 0; i < n; ++i)
      a[i] += b[i];
}
extern float table[1000];
void before(void) {}
#pragma acc declare create(table)

// BYTES: global | 0
void global(int n) {
#pragma acc parallel loop
  for (int i = 0; i < n; ++i)
    table[i] += 1;
}

// BYTES: byHand | 6000
void byHand(int n, float *a) {
  float *d = acc_malloc(n * sizeof *d);
  acc_memcpy_to_device(d, a, n * sizeof *d);
#pragma acc parallel loop deviceptr(d)
  for (int i = 0; i < n; ++i)
    d[i] += 1;
  acc_memcpy_from_device(a, d, n / 2 * sizeof *d);
}

void queued(int n, float *a) {
#pragma acc data copy(a[0:n])
  {
    for (int t = 0; t < 100; ++t)
#pragma acc parallel loop async
      for (int i = 0; i < n; ++i)
        a[i] += 1;
#pragma acc wait
  }
}

void awaited(int n, float *a) {
#pragma acc data copy(a[0:n])
  for (int t = 0; t < 100; ++t) {
#pragma acc parallel loop async(1)
    for (int i = 0; i < n; ++i)
      a[i] += 1;
#pragma acc wait(1)
  }
}

void synchronous(int n, float *a) {
#pragma acc data copy(a[0:n])
  for (int t = 0; t < 100; ++t)
#pragma acc parallel loop async(acc_async_sync)
    for (int i = 0; i < n; ++i)
      a[i] += 1;
}
