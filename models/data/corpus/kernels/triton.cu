// Kernels compiled by Triton, from the PTX that triton/generate.py writes. Run
// this program in the directory that holds `triton`. Every size must be a
// multiple of 16, and of the tile where a kernel has no masks.
#include "../corpus.cuh"

#include <cuda_fp16.h>

#include <fstream>
#include <string>

using corpus::blocksFor;
using corpus::Buffers;
using corpus::check;

class TritonKernel {
public:
  explicit TritonKernel(const std::string &name) {
    const std::string path = "triton/" + name + ".ptx";
    std::string header;
    std::getline(std::ifstream(path), header);
    if (std::sscanf(header.c_str(), "// threads %d shared %d", &threads,
                    &sharedBytes) != 2) {
      std::fprintf(stderr, "%s: cannot read the launch settings\n",
                   path.c_str());
      std::exit(1);
    }
    // The library stays loaded, so that a recorder can name its kernel at exit.
    cudaLibrary_t library = nullptr;
    check(cudaLibraryLoadFromFile(&library, path.c_str(), nullptr, nullptr, 0,
                                  nullptr, nullptr, 0),
          path.c_str());
    check(cudaLibraryGetKernel(&kernel, library, ("triton_" + name).c_str()),
          path.c_str());
    check(cudaKernelSetAttributeForDevice(
              kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, sharedBytes,
              0),
          path.c_str());
  }

  template <class... Arguments>
  void measure(dim3 grid, Arguments... arguments) const {
    // Triton appends two scratch pointers, which these kernels do not use.
    void *scratch = nullptr;
    void *pointers[] = {&arguments..., &scratch, &scratch};
    corpus::measure([&] {
      cudaLaunchKernel(static_cast<const void *>(kernel), grid, threads,
                       pointers, sharedBytes, nullptr);
    });
  }

private:
  cudaKernel_t kernel = nullptr;
  int threads = 0, sharedBytes = 0;
};

struct Product {
  int m, n, k;
};

template <class T>
void sweepMatmul(const char *name, int tileM, int tileN, const T *a, const T *b,
                 T *out) {
  const TritonKernel matmul(name);
  for (Product p : {Product{128, 128, 4'096},
                    {256, 256, 256},
                    {512, 512, 512},
                    {1'024, 1'024, 1'024},
                    {1'536, 1'408, 768},
                    {2'048, 2'048, 2'048},
                    {4'096, 4'096, 4'096},
                    {128, 4'096, 4'096},
                    {8'192, 8'192, 128},
                    {16'384, 768, 3'072},
                    {512, 512, 16'384},
                    {4'096, 11'008, 1'024}})
    matmul.measure(dim3(p.m / tileM, p.n / tileN), a, b, out, p.n, p.k);
}

int main() {
  int major = 0;
  check(cudaDeviceGetAttribute(&major, cudaDevAttrComputeCapabilityMajor, 0),
        "the GPU");
  // The PTX is for sm_90a, which no other generation runs.
  if (major != 9)
    return 0;
  Buffers b;
  constexpr int Most = 1 << 26;
  const float *x = b.uniform<float>(Most, -1, 1),
              *y = b.uniform<float>(Most, -1, 1);
  const __half *q = b.uniform<__half>(Most, -1, 1),
               *k = b.uniform<__half>(Most, -1, 1),
               *v = b.uniform<__half>(Most, -1, 1);
  float *out = b.zeros<float>(Most);
  __half *halfOut = b.zeros<__half>(Most);

  for (int block : {256, 2'048}) {
    const TritonKernel add("add_" + std::to_string(block));
    for (int n : {16'000, 400'000, 1'600'000, 3'200'000, 8'000'000, 24'000'000,
                  64'000'000})
      add.measure(blocksFor(n, block), x, y, out, n);
  }
  for (int block : {1'024, 8'192}) {
    const TritonKernel softmax("softmax_" + std::to_string(block));
    for (int width : {block * 9 / 16, block})
      for (int rows : {32, 500, 2'000, 8'000, 60'000})
        if (rows <= Most / width)
          softmax.measure(rows, x, out, width);
  }
  const TritonKernel layerNorm("layer_norm");
  for (int width : {256, 768, 4'096, 12'288})
    for (int rows : {16, 600, 5'000, 60'000})
      if (rows <= Most / width)
        layerNorm.measure(rows, q, k, v, halfOut, width);
  sweepMatmul("matmul_64x64", 64, 64, q, k, halfOut);
  sweepMatmul("matmul_128x128", 128, 128, q, k, halfOut);
  sweepMatmul("matmul_128x64_tf32", 128, 64, x, y, out);
  for (bool causal : {false, true}) {
    const TritonKernel attention(causal ? "attention_causal"
                                        : "attention_full");
    for (int length : {256, 1'024, 2'048, 4'096})
      for (int heads : {2, 16, 96})
        attention.measure(dim3(length / (causal ? 64 : 128), heads), q, k, v,
                          halfOut, length);
  }
}
