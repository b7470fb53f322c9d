// What runs before `main`, or before an object is whole, sets sizes too.
// RUN: %gpufeat_tiny -fplugin-arg-gpufeat-quiet -c %s -o %t.o
// RUN: gpufeat report %t.o.gpufeat.json | FileCheck %s

template <int> __global__ void mark(float *v) { v[blockIdx.x] = 1; }

static int early = 1, product = 1;
__attribute__((constructor)) static void start() { early = 70; }

struct Factor {
  Factor(int by) { product *= by; }
};
template <int N> struct Registered {
  static inline Factor factor{N};
};
template struct Registered<4>;
template struct Registered<25>;

struct Base {
  Base() : blocks(count()) {}
  virtual int count() { return 3; }
  int blocks;
};
struct Derived : Base {
  int count() override { return 500; }
};

int main() {
  // CHECK: mark<1><<<70, 32>>>
  mark<1><<<early, 32>>>(nullptr);
  // CHECK: mark<2><<<100, 32>>>
  mark<2><<<product, 32>>>(nullptr);
  Derived derived;
  // CHECK: mark<3><<<3, 32>>>
  mark<3><<<derived.blocks, 32>>>(nullptr);
  // CHECK: mark<4><<<500, 32>>>
  mark<4><<<derived.count(), 32>>>(nullptr);
}
