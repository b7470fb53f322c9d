// Thrust and CUB algorithms on 100,000 integers.
#include "check.cuh"

#include <cub/cub.cuh>
#include <thrust/copy.h>
#include <thrust/device_vector.h>
#include <thrust/reduce.h>
#include <thrust/scan.h>
#include <thrust/sequence.h>
#include <thrust/sort.h>
#include <thrust/unique.h>

constexpr int kCount = 100000;
using Vector = thrust::device_vector<U32>;

struct IsOdd {
  __host__ __device__ bool operator()(U32 x) const { return x % 2; }
};
struct ByLowByte {
  __host__ __device__ bool operator()(U32 x, U32 y) const {
    return U8(x) < U8(y);
  }
};

// Hashes the first `count` values. The verbose output has the first 4096.
void show(const char *name, const Vector &values, size_t count = kCount) {
  finish(name);
  std::vector<U32> host(count);
  thrust::copy_n(values.begin(), count, host.begin());
  printHash(name, host);
  host.resize(std::min<size_t>(count, 4096));
  dump("d", host);
}

// Calls a CUB algorithm twice: for the size of its scratch space, then to run.
#define CUB(algorithm, ...)                                                    \
  do {                                                                         \
    size_t bytes = 0;                                                          \
    MUST(cub::algorithm(nullptr, bytes, __VA_ARGS__));                         \
    const Buffer<U8> scratch(bytes + 1);                                       \
    MUST(cub::algorithm(scratch.data, bytes, __VA_ARGS__));                    \
    finish(#algorithm);                                                        \
  } while (false)

int main() {
  std::vector<U32> words = randomWords(kCount);
  for (U32 &word : words)
    word %= 1000003;
  const Vector input(words.begin(), words.end());
  Vector output(kCount), indices(kCount), order(kCount), selected(1);
  const auto raw = [](auto &vector) {
    return thrust::raw_pointer_cast(vector.data());
  };

  std::printf("thrust::reduce %u\n",
              thrust::reduce(input.begin(), input.end()));
  thrust::inclusive_scan(input.begin(), input.end(), output.begin());
  show("thrust::inclusive_scan", output);
  show("thrust::copy_if", output,
       thrust::copy_if(input.begin(), input.end(), output.begin(), IsOdd()) -
           output.begin());
  output = input;
  thrust::stable_sort(output.begin(), output.end(), ByLowByte());
  show("thrust::stable_sort", output);
  thrust::sort(output.begin(), output.end());
  show("thrust::sort", output);
  show("thrust::unique", output,
       thrust::unique(output.begin(), output.end()) - output.begin());

  thrust::sequence(indices.begin(), indices.end());
  CUB(DeviceRadixSort::SortPairs, raw(input), raw(output), raw(indices),
      raw(order), kCount);
  show("cub::DeviceRadixSort keys", output);
  show("cub::DeviceRadixSort values", order);
  CUB(DeviceScan::ExclusiveSum, raw(input), raw(output), kCount);
  show("cub::DeviceScan", output);
  CUB(DeviceReduce::Max, raw(input), raw(output), kCount);
  show("cub::DeviceReduce", output, 1);
  CUB(DeviceSelect::If, raw(input), raw(output), raw(selected), kCount,
      IsOdd());
  show("cub::DeviceSelect", output, selected[0]);
  CUB(DeviceHistogram::HistogramEven, raw(input), raw(output), 257, 0U,
      1U << 20, kCount);
  show("cub::DeviceHistogram", output, 256);
}
