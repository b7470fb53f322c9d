// Each stage of a prediction can be read, for a site and for any launch.
// RUN: %gpufeat_tiny -fplugin-arg-gpufeat-quiet -c %s -o %t.o
// RUN: gpufeat dump %t.o.gpufeat.json | FileCheck %s
// CHECK:      == rows<<<1000, 64>>>
// CHECK-NEXT: -- program
// CHECK-NEXT: block 0, starts function 0
// CHECK:      heads loop 0
// The address is in the slice, and the loaded value is not.
// CHECK:      [[#ADDRESS:]] * index p64
// CHECK:      [[#LOAD:]]   load f32 %[[#ADDRESS]] *4 {{.*}}dump.cu:[[@LINE+32]]
// CHECK:      -- machine-code
// CHECK:      global-load {{.*}} signals
// CHECK:      heads loop 0: matched, {{.*}} 1 global-load
// CHECK:      -- samples
// CHECK-NEXT: thread block (0, 0, 0) stands for 1,
// CHECK-NEXT: loop 0: ran the first 2 iterations and the last; for the 497 between them, 250
// CHECK:      thread block (999, 0, 0) stands for 1,
// 1000 blocks of 2 warps make 500 iterations, and read 128 bytes in each.
// CHECK:      heads loop 0: 1000000 warps, 32000000 threads
// CHECK:      access %[[#LOAD]], global: 1000000 requests, 4000000 sectors
// CHECK:      -- features
// CHECK:      global_load_sectors 4000000
// CHECK:      -- bounds
// CHECK:      together
// CHECK-NEXT: corrected
//
// RUN: gpufeat dump %t.o.gpufeat.json --kernel rows --grid 1 --block 32 --stage bounds,program \
// RUN:   | FileCheck %s --check-prefix=UNSET --implicit-check-not='-- machine-code'
// UNSET: -- program
// UNSET: -- no time: the time depends on n
//
// The dump's time is the prediction's.
// RUN: gpufeat report %t.o.gpufeat.json --format json > %t.out
// RUN: gpufeat dump %t.o.gpufeat.json --stage bounds >> %t.out
// RUN: FileCheck %s --check-prefix=SAME < %t.out
// SAME: "predicted_us": [[TIME:[0-9.]+]],
// SAME: corrected [[TIME]] µs
__global__ void rows(const float *in, float *out, int n) {
  float sum = 0;
#pragma unroll 1
  for (int i = 0; i < n; ++i)
    sum += in[i * 64000 + blockIdx.x * 64 + threadIdx.x];
  out[blockIdx.x * 64 + threadIdx.x] = sum;
}

void run(float *in, float *out) { rows<<<1000, 64>>>(in, out, 500); }
