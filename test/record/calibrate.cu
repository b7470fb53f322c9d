// A recording alone gives a device: its properties, and warm times to fit to.
// RUN: rm -rf %t && mkdir -p %t/probes && cd %t
// RUN: %gpufeat_tiny -fplugin-arg-gpufeat-quiet -c %s -o probes/empty.o
// RUN: gpufeat record -o run -- on-standin probes
// RUN: gpufeat calibrate --from run --probes probes -o new.json | FileCheck %s
// RUN: FileCheck %s --check-prefix=FILE < new.json
//
// A block takes 2 ns, and 20 in the warm-up, which must not count.
// CHECK: block_dispatch_ns {{[0-9.]+}} {{(1\.[89]|2(\.[01]|$))}}
//
// FILE: "name": "First GPU"
// FILE: "architecture": 120
// FILE: "source": "the driver, on this GPU"
// FILE-NEXT: "multiprocessors": 70
// FILE: "max_threads_per_sm": 1536
// FILE: "shared_bytes_per_sm": 102400
// FILE: "source": "estimate: as on the NVIDIA GeForce RTX 5090
// FILE: "max_shared_bytes_per_block": 101376
//
// RUN: gpufeat record -o two -- on-standin basic
// RUN: not gpufeat calibrate --from two --probes probes -o no.json 2>&1 \
// RUN:   | grep 'both First GPU and Second GPU'

__global__ void empty() {}
