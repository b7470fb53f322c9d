// Templates, members, vectors and lambdas, each by the source's own names.
// RUN: %acc %quiet -std=c++17 %s -o %t.o
// RUN: gpufeat offload %t.o.gpufeat.json --function scale --set n=1000 %columns function copied_bytes flops | FileCheck %s --check-prefix=TEMPLATE
// RUN: gpufeat offload %t.o.gpufeat.json --function squares --set size=1000 %columns copied_bytes flops flops_formula | FileCheck %s --check-prefix=VECTOR
// RUN: gpufeat features %t.o.gpufeat.json --set size=1000 --set n=1000 --set nx=10 --set ny=100 %columns name fp64_flops | FileCheck %s --check-prefix=KERNELS
// RUN: gpufeat offload %t.o.gpufeat.json --function smooth | FileCheck %s --check-prefix=MEMBER
// RUN: gpufeat offload %t.o.gpufeat.json --function simulate --set n=100 --set steps=50 %columns copied_bytes flops | FileCheck %s --check-prefix=OWNER
// RUN: gpufeat offload %t.o.gpufeat.json --function rotate --set n=9 %columns flops_formula | FileCheck %s --check-prefix=COMPLEX
#include <complex>
#include <vector>

// TEMPLATE-DAG: scale<float> | 8000 | 1000
// TEMPLATE-DAG: scale<double> | 16000 | 1000
template <class T> void scale(std::size_t n, T factor, T *values) {
#pragma acc parallel loop copy(values[ : n])
  for (std::size_t i = 0; i < n; ++i)
    values[i] *= factor;
}
template void scale(std::size_t, float, float *);
template void scale(std::size_t, double, double *);

// VECTOR: 24000 | 1000 | in.size
// KERNELS: squares | 1000
std::vector<double> squares(const std::vector<double> &in) {
  std::vector<double> out(in.size());
#pragma acc parallel loop num_gangs(4)
  for (std::size_t i = 0; i < in.size(); ++i)
    out[i] = in[i] * in[i];
  return out;
}

class Grid {
public:
  Grid(int nx, int ny) : nx(nx), ny(ny), cells(new double[nx * ny]) {}

  // MEMBER: Grid::smooth
  // MEMBER: 100·nx·ny flops, 8·nx·ny bytes
  // MEMBER: if((double)this->nx * this->ny >=
  // KERNELS: Grid::smooth | 99000
  void smooth() {
#pragma acc parallel loop num_gangs(4) present_or_copy(cells[0 : nx * ny])
    for (int i = 0; i < nx; ++i)
      for (int pass = 0; pass < 50; ++pass)
        for (int j = 1; j < ny; ++j)
          at(i, j) = (at(i, j) + at(i, j - 1)) * 0.3;
  }

private:
  double &at(int i, int j) { return cells[i * ny + j]; }

  int nx, ny;
  double *cells;
};
void smoothAny(Grid &grid) { grid.smooth(); }

struct Field {
  explicit Field(int count) : count(count), data(new float[count]) {
#pragma acc enter data copyin(data[0 : count])
  }
  void advance() {
    const auto grow = [&](float by) {
#pragma acc parallel loop present(data)
      for (int i = 0; i < count; ++i)
        data[i] += by;
    };
    grow(1);
  }

  int count;
  float *data;
};

// OWNER: 400 | 5000
void simulate(int n, int steps) {
  Field field(n);
  for (int step = 0; step < steps; ++step)
    field.advance();
}

// COMPLEX: 8n
void rotate(int n, std::complex<double> by, std::complex<double> *values) {
#pragma acc parallel loop copy(values[0 : n])
  for (int i = 0; i < n; ++i)
    values[i] += values[i] * by;
}
