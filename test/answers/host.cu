// Launch sites are right or unknown, and totals say what they leave out.
// RUN: %gpufeat_tiny -fopenmp -fplugin-arg-gpufeat-quiet -c %s -o %t.o
// RUN: gpufeat report %t.o.gpufeat.json | FileCheck %s
// RUN: gpufeat roofline %t.o.gpufeat.json --application | FileCheck %s --check-prefix=TOTAL
// RUN: gpufeat report %t.o.gpufeat.json --set calls@outside=70 --set side=64 | grep -E ' 70 .*mark<9>'
// RUN: not gpufeat report %t.o.gpufeat.json --set side=70000 2>&1 \
// RUN:   | grep "70000 \* 70000 does not fit the host's 32-bit integer"

// TOTAL: warning: this is no run's total: it takes outside to be called once
// TOTAL-NEXT: the totals leave out 5 calls of cublasSgemm ({{.*}}), at least 10.3 ms
// TOTAL-NEXT: the totals leave out 1 call of cufftExecC2C
// TOTAL: The known GPUs, fastest first (by a total that is incomplete)

template <int> __global__ void mark(float *v) { v[blockIdx.x] = 1; }

extern "C" int cublasSgemm_v2(void *, int m, int n, int k);
extern "C" int cublasCreate_v2(void **);
extern "C" int cufftExecC2C(int, float *);
void watch(int &);
void readOptions();
bool converged();

int width = 1;
int widen() { return width = 300; }
const int widened = widen();

struct Doubler {
  int &value;
  ~Doubler() { value *= 2; }
};
int doubledOnReturn(int &value) {
  const Doubler doubler{value};
  return value;
}
void stopAt(int step) {
  if (step >= 6)
    throw step;
}

void outside(float *v, int side) {
  mark<9><<<64, 32>>>(v);
  mark<10><<<side * side, 32>>>(v);
}

int main() {
  float *v = nullptr;
  // CHECK: mark<1><<<300, 32>>>
  mark<1><<<width, 32>>>(v);
  int size = 20;
  doubledOnReturn(size);
  // CHECK: mark<2><<<40, 32>>>
  mark<2><<<size, 32>>>(v);
  int option = 0;
  watch(option);
  option = 5;
  readOptions();
  // CHECK: mark<3>
  // CHECK-NEXT: the time depends on option
  mark<3><<<option, 32>>>(v);
  int done = 0;
  try {
    for (; done < 50; ++done) {
      stopAt(done);
      // CHECK: 6 {{.*}}mark<4>
      mark<4><<<1, 32>>>(v);
    }
  } catch (double) {
    done = 0;
  } catch (int) {
    // CHECK: 1 {{.*}}mark<5><<<6, 32>>>
    mark<5><<<done, 32>>>(v);
  }
#pragma omp parallel num_threads(3)
  {
    // CHECK: 3 {{.*}}mark<6>
    mark<6><<<1, 32>>>(v);
#pragma omp for
    for (int part = 0; part < 8; ++part)
      // CHECK: 8 {{.*}}mark<7>
      mark<7><<<1, 32>>>(v);
  }
  for (int step = 0, last = -1; !converged(); ++step) {
    // CHECK: mark<8>
    // CHECK-NEXT: how often depends on trips@[[@LINE-2]]
    mark<8><<<1, 32>>>(v);
    if (step == last)
      break;
  }

  void *handle = nullptr;
  cublasCreate_v2(&handle);
  // CHECK: Libraries launch kernels of their own
  // CHECK-NEXT: 5 calls of cublasSgemm
  // CHECK-NEXT: 1 call of cufftExecC2C
  // CHECK-NOT: cublasCreate
  for (int layer = 0; layer < 5; ++layer)
    cublasSgemm_v2(handle, 4096, 4096, 4096);
  cufftExecC2C(0, v);
}
