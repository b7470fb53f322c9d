// Rarer forms of the copy, matrix and texture instructions, checked against
// what the PTX ISA defines. With an argument, it runs the mistake of that name
// instead. Needs sm_90a.
#include "check.cuh"

#include <mma.h>

namespace wmma = nvcuda::wmma;

template <class T, class Want>
void expect(const char *name, const Buffer<T> &out, Want want) {
  const std::vector<T> values = out.read(name);
  size_t wrong = 0;
  for (size_t i = 0; i < values.size(); ++i)
    wrong += values[i] != T(want(i));
  std::printf("%s: %zu of %zu wrong\n", name, wrong, values.size());
}

__device__ void expectBytes(U64 *barrier, U32 bytes) {
  asm volatile(
      "mbarrier.init.shared.b64 [%0], 1; mbarrier.arrive.expect_tx.shared.b64 "
      "_, [%0], %1; fence.proxy.async;" ::"r"(sharedAddress(barrier)),
      "r"(bytes)
      : "memory");
}

__global__ void ignoreSource(const U32 *in, U32 *out) {
  __shared__ U32 words[32];
  const U32 t = threadIdx.x;
  words[t] = 1;
  asm volatile(
      "{.reg .pred p; setp.ge.u32 p, %2, 20; cp.async.ca.shared.global [%0], "
      "[%1], 4, p; cp.async.wait_all;}" ::"r"(sharedAddress(words + t)),
      "l"(in + t), "r"(t)
      : "memory");
  out[t] = words[t];
}

__global__ void bulkLoad(const U32 *in, U32 bytes, U32 *out, U32 count) {
  __shared__ alignas(16) U32 words[32];
  __shared__ U64 barrier;
  expectBytes(&barrier, bytes);
  asm volatile("cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::"
               "bytes [%0], [%1], %2, [%3];" ::"r"(sharedAddress(words)),
               "l"(in), "r"(bytes), "r"(sharedAddress(&barrier))
               : "memory");
  if (waitForPhase(&barrier, 0))
    memcpy(out, words, 4 * count);
}

// Each block adds its threads' numbers to a word of the other.
__global__ void __cluster_dims__(2, 1, 1) reduceRemotely(U32 *out) {
  __shared__ U32 sum;
  __shared__ U64 barrier;
  if (threadIdx.x == 0) {
    sum = 1000;
    expectBytes(&barrier, 4 * 32);
  }
  asm volatile(
      "{.reg .b32 s, b; barrier.cluster.arrive; barrier.cluster.wait;"
      "mapa.shared::cluster.u32 s, %0, %2; mapa.shared::cluster.u32 b, %1, %2;"
      "red.async.relaxed.cluster.shared::cluster.mbarrier::complete_tx::bytes."
      "add.u32 [s], %3, [b];}" ::"r"(sharedAddress(&sum)),
      "r"(sharedAddress(&barrier)), "r"(1 - blockIdx.x),
      "r"(threadIdx.x + blockIdx.x)
      : "memory");
  if (waitForPhase(&barrier, 0))
    out[blockIdx.x] = sum;
  asm volatile("barrier.cluster.arrive; barrier.cluster.wait;" ::: "memory");
}

// Makes the map of a tensor of 16 x 8 words, and loads a tile of 8 x 4 at (4, 2).
__global__ void buildMap(const U32 *in, U32 *published, U32 interleave,
                         U32 *out) {
  __shared__ alignas(128) U32 map[32], tile[32];
  __shared__ U64 barrier;
  const U32 t = threadIdx.x;
  map[t] = 0;
  __syncwarp();
#define REPLACE(field, rest)                                                   \
  "tensormap.replace.tile." field ".shared::cta.b1024." rest ";"
  if (t == 0)
    asm volatile(
        REPLACE("global_address", "b64 [%0], %1") REPLACE("rank", "b32 [%0], 1")
            REPLACE("elemtype", "b32 [%0], 2") REPLACE("global_dim",
                                                       "b32 [%0], 0, 16")
                REPLACE("global_dim", "b32 [%0], 1, 8")
                    REPLACE("global_stride", "b64 [%0], 0, 64") REPLACE(
                        "box_dim", "b32 [%0], 0, 8") REPLACE("box_dim",
                                                             "b32 [%0], 1, 4")
                        REPLACE("element_stride", "b32 [%0], 0, 1")
                            REPLACE("element_stride",
                                    "b32 [%0], 1, 1")::"r"(sharedAddress(map)),
        "l"(in)
        : "memory");
  if (t == 0 && interleave)
    asm volatile(
        REPLACE("interleave_layout", "b32 [%0], 1")::"r"(sharedAddress(map))
        : "memory");
  __syncwarp();
  asm volatile(
      "tensormap.cp_fenceproxy.global.shared::cta.tensormap::generic.release."
      "gpu.sync.aligned [%0], [%1], 128;"
      "fence.proxy.tensormap::generic.acquire.gpu [%0], 128;" ::"l"(published),
      "r"(sharedAddress(map))
      : "memory");
  if (t == 0) {
    expectBytes(&barrier, sizeof tile);
    asm volatile(
        "cp.async.bulk.tensor.2d.shared::cluster.global.mbarrier::complete_tx::"
        "bytes [%0], [%1, {4, 2}], [%2];" ::"r"(sharedAddress(tile)),
        "l"(published), "r"(sharedAddress(&barrier))
        : "memory");
  }
  __syncwarp();
  if (waitForPhase(&barrier, 0))
    out[t] = tile[t];
}

// A and B are 8 lines of four words each.
template <class Input, int K>
__global__ void narrowProduct(const U32 *in, int *out) {
  wmma::fragment<wmma::matrix_a, 8, 8, K, Input, wmma::row_major> a;
  wmma::fragment<wmma::matrix_b, 8, 8, K, Input, wmma::col_major> b;
  wmma::fragment<wmma::accumulator, 8, 8, K, int> c;
  wmma::load_matrix_sync(a, in, K);
  wmma::load_matrix_sync(b, in + 32, K);
  if constexpr (K == 128) {
    wmma::fill_fragment(c, 0);
    wmma::bmma_sync(c, a, b, c, wmma::experimental::bmmaBitOpXOR);
  } else {
    wmma::fill_fragment(c, INT_MAX - 50);
    wmma::mma_sync(c, a, b, c, true);
  }
  wmma::store_matrix_sync(out, c, 8, wmma::mem_row_major);
}

void checkNarrowProducts(const std::vector<U32> &words) {
  const Buffer<U32> in(words);
  const Buffer<int> out(64);
  narrowProduct<wmma::experimental::precision::b1, 128>
      <<<1, 32>>>(in.data, out.data);
  expect("wmma of bits with xor", out, [&](size_t i) {
    int sum = 0;
    for (int k = 0; k < 4; ++k)
      sum += std::popcount(words[i / 8 * 4 + k] ^ words[32 + i % 8 * 4 + k]);
    return sum;
  });
  narrowProduct<wmma::experimental::precision::s4, 32>
      <<<1, 32>>>(in.data, out.data);
  expect("wmma of s4, saturating", out, [&](size_t i) {
    const auto nibble = [&](size_t line, int k) {
      return int(words[line * 4 + k / 8] << (28 - k % 8 * 4)) >> 28;
    };
    S64 sum = INT_MAX - 50;
    for (int k = 0; k < 32; ++k)
      sum += nibble(i / 8, k) * nibble(8 + i % 8, k);
    return std::min<S64>(sum, INT_MAX);
  });
}

// Adds to a surface of 4 x 2 words, then reads it and its size.
__global__ void reduceSurface(cudaSurfaceObject_t surface, int firstRow,
                              U32 *out) {
  const U32 t = threadIdx.x, x = t % 4 * 4, y = firstRow + t / 4 % 2;
  asm volatile("sured.b.add.2d.u32.trap [%0, {%1, %2}], %3;" ::"l"(surface),
               "r"(x), "r"(y), "r"(t)
               : "memory");
  __syncwarp();
  if (t < 8)
    out[t] = surf2Dread<U32>(surface, x, y);
  asm("suq.width.b32 %0, [%2]; suq.height.b32 %1, [%2];"
      : "=r"(out[8]), "=r"(out[9])
      : "l"(surface));
}

cudaResourceDesc arrayOf(const void *words, cudaChannelFormatDesc format,
                         cudaExtent extent, unsigned flags) {
  cudaResourceDesc resource = {cudaResourceTypeArray};
  MUST(cudaMalloc3DArray(&resource.res.array.array, &format, extent, flags));
  cudaMemcpy3DParms copy = {};
  copy.srcPtr = {const_cast<void *>(words), 4 * extent.width, extent.width,
                 extent.height};
  copy.dstArray = resource.res.array.array;
  copy.extent = {extent.width, extent.height,
                 std::max<size_t>(extent.depth, 1)};
  copy.kind = cudaMemcpyHostToDevice;
  MUST(cudaMemcpy3D(&copy));
  return resource;
}

// Looks at the first texel of the second row of each face, of 2 x 2.
__global__ void lookAround(cudaTextureObject_t cube, U32 *out) {
  const float3 ways[] = {{2, -1, 1},   {-2, -1, -1}, {-1, 2, 1},
                         {-1, -2, -1}, {-1, -1, 2},  {1, -1, -2}};
  const float3 way = ways[threadIdx.x];
  out[threadIdx.x] = texCubemap<U32>(cube, way.x, way.y, way.z);
}

__global__ void arriveTooOften() {
  __shared__ U64 barrier;
  asm volatile("mbarrier.init.shared.b64 [%0], 2; mbarrier.arrive.shared.b64 "
               "_, [%0], 3;" ::"r"(sharedAddress(&barrier))
               : "memory");
}

int main(int argc, char **argv) {
  const std::string mistake = argc > 1 ? argv[1] : "";
  const std::vector<U32> words = randomWords(128);
  const Buffer<U32> all(words), few(std::vector<U32>(&words[0], &words[21])),
      out(32), copied(21);
  ignoreSource<<<1, 32>>>(few.data, out.data);
  expect("cp.async that ignores its source", out,
         [&](size_t i) { return i < 20 ? words[i] : 0; });
  bulkLoad<<<1, 1>>>(few.data,
                     mistake == "too-long"   ? 112
                     : mistake == "odd-size" ? 84
                                             : 96,
                     copied.data, 21);
  expect("bulk load rounded up", copied, [&](size_t i) { return words[i]; });

  const Buffer<U32> sums(2), map(32);
  reduceRemotely<<<2, 32>>>(sums.data);
  expect("red.async", sums,
         [](size_t i) { return 1000 + 31 * 32 / 2 + 32 * (1 - i); });
  buildMap<<<1, 32>>>(all.data, map.data, mistake == "interleaved", out.data);
  expect("tensor map made by a kernel", out,
         [&](size_t i) { return words[(2 + i / 8) * 16 + 4 + i % 8]; });
  checkNarrowProducts(words);

  const cudaChannelFormatDesc format = cudaCreateChannelDesc<U32>();
  const cudaResourceDesc plane =
      arrayOf(words.data(), format, {4, 2, 0}, cudaArraySurfaceLoadStore);
  cudaSurfaceObject_t surface;
  MUST(cudaCreateSurfaceObject(&surface, &plane));
  const Buffer<U32> texels(10), faces(6);
  reduceSurface<<<1, 32>>>(surface, mistake == "outside-surface", texels.data);
  expect("sured and suq", texels, [&](size_t i) {
    return i < 8 ? words[i] + 4 * i + 48 : i == 8 ? 4 : 2;
  });

  const cudaResourceDesc cube =
      arrayOf(words.data(), format, {2, 2, 6}, cudaArrayCubemap);
  cudaTextureDesc description = {};
  description.normalizedCoords = true;
  cudaTextureObject_t texture;
  MUST(cudaCreateTextureObject(&texture, &cube, &description, nullptr));
  lookAround<<<1, 6>>>(texture, faces.data);
  expect("cube map", faces, [&](size_t i) { return words[4 * i + 2]; });

  if (mistake == "arrivals")
    arriveTooOften<<<1, 1>>>();
  finish("arrivals");
}
