// Times ten computations as a plain loop, as a CUDA kernel and as an OpenCL
// kernel, and checks that they agree. Its argument is the path of kernels.h.
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>

#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstdio>
#include <fstream>
#include <random>
#include <sstream>
#include <vector>

#define GLOBAL
#define FUNCTION static inline __host__ __device__
#define KERNEL __global__
#define SHARED __shared__
#define BARRIER __syncthreads()
#define BLOCK blockIdx.x
#define THREAD threadIdx.x
#include "kernels.h"

namespace {

constexpr int kElements = 1 << 24, kBlock = 256;
constexpr char kOpenClWords[] = R"(
#define GLOBAL __global
#define FUNCTION static inline
#define KERNEL __kernel
#define SHARED __local
#define BARRIER barrier(CLK_LOCAL_MEM_FENCE)
#define BLOCK (int)get_group_id(0)
#define THREAD (int)get_local_id(0)
)";

template <auto At> void loop(int count, ARGUMENTS) {
  for (int i = 0; i < count; ++i)
    out[i] = At(i, a, b, index, out, side, scale);
}

float reduceAt(int i, ARGUMENTS) {
  float sum = 0;
  for (int k = 0; k < 16 * kBlock; ++k)
    sum += a[i * 16 * kBlock + k];
  return scale * sum;
}

float productAt(int i, ARGUMENTS) {
  const int row = i / side, column = i % side;
  float sum = 0;
  for (int k = 0; k < side; ++k)
    sum += a[row * side + k] * b[k * side + column];
  return scale * sum;
}

struct Computation {
  const char *name;
  void (*kernel)(ARGUMENTS);
  void (*loop)(int, ARGUMENTS);
  int threads, side, results = threads;
};

/// The least of a few. Each has another scale, so that no launch is skipped.
template <class Run> double millisecondsOf(Run run) {
  double least = INFINITY;
  for (const float scale : {0.4f, 0.3f, 0.2f, 0.1f}) {
    const auto start = std::chrono::steady_clock::now();
    run(scale);
    const std::chrono::duration<double, std::milli> time =
        std::chrono::steady_clock::now() - start;
    least = std::min(least, time.count());
  }
  return least;
}

template <class T> T *onGpu(const std::vector<T> &values) {
  T *copy = nullptr;
  cudaMalloc(&copy, kElements * sizeof(T));
  cudaMemcpy(copy, values.data(), kElements * sizeof(T), cudaMemcpyDefault);
  return copy;
}

struct OpenCl {
  cl_context context;
  cl_command_queue queue;
  cl_program program;
  std::vector<cl_mem> buffers;

  OpenCl(const char *path, std::initializer_list<void *> data) {
    cl_platform_id platform;
    cl_device_id device;
    clGetPlatformIDs(1, &platform, nullptr);
    clGetDeviceIDs(platform, CL_DEVICE_TYPE_CPU, 1, &device, nullptr);
    context = clCreateContext(nullptr, 1, &device, nullptr, nullptr, nullptr);
    queue = clCreateCommandQueue(context, device, 0, nullptr);
    std::stringstream text;
    text << kOpenClWords << std::ifstream(path).rdbuf();
    const std::string source = text.str();
    const char *start = source.c_str();
    program = clCreateProgramWithSource(context, 1, &start, nullptr, nullptr);
    if (clBuildProgram(program, 1, &device, "", nullptr, nullptr) != CL_SUCCESS)
      std::exit(1);
    for (void *each : data)
      buffers.push_back(clCreateBuffer(context, CL_MEM_COPY_HOST_PTR,
                                       kElements * sizeof(float), each,
                                       nullptr));
  }

  double time(const Computation &each) const {
    const cl_kernel kernel = clCreateKernel(program, each.name, nullptr);
    for (unsigned at = 0; at < buffers.size(); ++at)
      clSetKernelArg(kernel, at, sizeof(cl_mem), &buffers[at]);
    clSetKernelArg(kernel, 4, sizeof each.side, &each.side);
    const std::size_t threads = each.threads, block = kBlock;
    return millisecondsOf([&](float scale) {
      clSetKernelArg(kernel, 5, sizeof scale, &scale);
      clEnqueueNDRangeKernel(queue, kernel, 1, nullptr, &threads, &block, 0,
                             nullptr, nullptr);
      clFinish(queue);
    });
  }
};

double median(std::vector<double> values) {
  std::sort(values.begin(), values.end());
  return (values[(values.size() - 1) / 2] + values[values.size() / 2]) / 2;
}

} // namespace

int main(int, char **arguments) {
#define NAMED(name) #name, name, loop<name##At>
  const Computation computations[] = {
      {NAMED(triad), kElements, 0},         {NAMED(stencil), kElements, 4096},
      {NAMED(transpose), 1 << 22, 2048},    {NAMED(sparse), 1 << 20, 0},
      {NAMED(bodies), 1 << 13, 1 << 12},    {NAMED(mandelbrot), 1 << 20, 1024},
      {NAMED(options), 1 << 22, 0},         {NAMED(hash), 1 << 20, 32},
      {NAMED(reduce), 1 << 20, 0, 1 << 12}, {NAMED(product), 1 << 18, 512}};
  std::vector<float> a(kElements), b(kElements), out(kElements), got(kElements);
  std::vector<int> index(kElements);
  std::minstd_rand random;
  for (int i = 0; i < kElements; ++i) {
    a[i] = random() % 1024 / 1024.0f;
    b[i] = random() % 1024 / 1024.0f;
    index[i] = random() % (1 << 20);
  }
  float *gpuA = onGpu(a), *gpuB = onGpu(b), *gpuOut = onGpu(out);
  const int *gpuIndex = onGpu(index);
  const OpenCl openCl(arguments[1],
                      {a.data(), b.data(), index.data(), out.data()});
  std::vector<double> runRatios, openClRatios;
  std::printf("%-12s %8s %14s %14s\n", "", "loop", "gpufeat run", "PoCL");
  for (const Computation &each : computations) {
    const double plain = millisecondsOf([&](float scale) {
      each.loop(each.results, a.data(), b.data(), index.data(), out.data(),
                each.side, scale);
    });
    const double run = millisecondsOf([&](float scale) {
      each.kernel<<<each.threads / kBlock, kBlock>>>(gpuA, gpuB, gpuIndex,
                                                     gpuOut, each.side, scale);
      cudaDeviceSynchronize();
    });
    const double pocl = openCl.time(each);
    cudaMemcpy(got.data(), gpuOut, each.results * sizeof(float),
               cudaMemcpyDefault);
    double difference = 0, size = 0;
    for (int i = 0; i < each.results; ++i) {
      difference += std::abs(got[i] - out[i]);
      size += std::abs(out[i]);
    }
    if (!(difference < 1e-3 * size))
      return std::printf("%s gives another result\n", each.name), 1;
    std::printf("%-12s %5.0f ms %5.0f ms %4.1fx %5.0f ms %4.1fx\n", each.name,
                plain, run, runRatios.emplace_back(run / plain), pocl,
                openClRatios.emplace_back(pocl / plain));
    std::fflush(stdout);
  }
  std::printf("%-12s %22.1fx %13.1fx\n", "median", median(runRatios),
              median(openClRatios));
}
