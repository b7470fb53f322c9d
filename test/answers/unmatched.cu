// An answer says so where the machine code confirms too little of its work.
// RUN: %gpufeat_cuda -fplugin-arg-gpufeat-quiet -c %s -o %t.o
// RUN: gpufeat report %t.o.gpufeat.json | not grep "machine code"
// RUN: sed -E 's/("machine_code": *"[0-9a-f]{6})[0-9a-f]*/\1/' %t.o.gpufeat.json > %t.cut.json
// RUN: gpufeat report %t.cut.json | FileCheck %s
// CHECK: much of its work could not be found in the machine code

__global__ void iterate(float *out, int steps) {
  float value = threadIdx.x;
  for (int step = 0; step < steps; ++step)
    value = value * value + 0.25f;
  out[threadIdx.x] = value;
}

int main() { iterate<<<1, 256>>>(nullptr, 1000); }
