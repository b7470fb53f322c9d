// Wrappers for Hopper's transaction barriers, bulk and tensor copies (TMA) and
// warpgroup products (wgmma). The last, and setmaxnreg, need sm_90a.
#pragma once

#include "tensor.cuh"

#include <cuda.h>

// Earlier targets compile, but must not run: see isHopperOrLater.
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 900
#define CORPUS_SM90(...) asm volatile(__VA_ARGS__)
#else
#define CORPUS_SM90(...) __trap()
#endif

namespace corpus {

/// Whether `kernel`, as built and on this device, has the sm_90 instructions.
template <class Kernel> bool isHopperOrLater(Kernel *kernel) {
  cudaFuncAttributes attributes;
  check(cudaFuncGetAttributes(&attributes,
                              reinterpret_cast<const void *>(kernel)),
        "cudaFuncGetAttributes");
  return attributes.ptxVersion >= 90;
}

/// Describes a row-major matrix that is copied in boxes. Swizzled boxes must be
/// 128 bytes wide. What a box reads outside the matrix is zero.
template <class T>
CUtensorMap tensorMap(const T *data, int rows, int columns, int boxRows,
                      int boxColumns, bool swizzled = true) {
  static_assert(std::is_same_v<T, float> || std::is_same_v<T, __nv_bfloat16>);
  static const auto encode = [] {
    void *function = nullptr;
    check(cudaGetDriverEntryPointByVersion("cuTensorMapEncodeTiled", &function,
                                           12000, cudaEnableDefault, nullptr),
          "cudaGetDriverEntryPointByVersion");
    return reinterpret_cast<decltype(&cuTensorMapEncodeTiled)>(function);
  }();
  const cuuint64_t extent[] = {cuuint64_t(columns), cuuint64_t(rows)};
  const cuuint64_t pitch[] = {columns * sizeof(T)};
  const cuuint32_t box[] = {cuuint32_t(boxColumns), cuuint32_t(boxRows)};
  const cuuint32_t step[] = {1, 1};
  CUtensorMap map;
  if (!encode ||
      encode(&map,
             sizeof(T) == 4 ? CU_TENSOR_MAP_DATA_TYPE_FLOAT32
                            : CU_TENSOR_MAP_DATA_TYPE_BFLOAT16,
             2, const_cast<T *>(data), extent, pitch, box, step,
             CU_TENSOR_MAP_INTERLEAVE_NONE,
             swizzled ? CU_TENSOR_MAP_SWIZZLE_128B : CU_TENSOR_MAP_SWIZZLE_NONE,
             CU_TENSOR_MAP_L2_PROMOTION_L2_128B,
             CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE) != CUDA_SUCCESS)
    check(cudaErrorInvalidValue, "cuTensorMapEncodeTiled");
  return map;
}

/// The 128-byte swizzle repeats after this many bytes.
constexpr int swizzlePeriod = 1024;

/// Dynamic shared memory, aligned for swizzled tiles. A launch must ask for
/// `swizzlePeriod` bytes more than it uses.
__device__ __forceinline__ char *alignedShared() {
  extern __shared__ __align__(16) char unaligned[];
  return unaligned + (0u - sharedAddress(unaligned)) % swizzlePeriod;
}

/// An mbarrier in shared memory. A phase ends when all its arrivals and all the
/// bytes announced for it have come.
struct Barrier {
  std::uint64_t state;

  __device__ __forceinline__ void init(int arrivals) {
    CORPUS_SM90(
        "mbarrier.init.shared::cta.b64 [%0], %1;" ::"r"(sharedAddress(this)),
        "r"(arrivals) : "memory");
  }

  __device__ __forceinline__ void arrive() {
    CORPUS_SM90("mbarrier.arrive.shared::cta.b64 _, [%0];" ::"r"(
        sharedAddress(this)) : "memory");
  }

  /// Arrives at this barrier's twin in block `rank` of the cluster.
  __device__ __forceinline__ void arriveAt(int rank) {
    CORPUS_SM90("{ .reg .b32 twin;\n"
                "mapa.shared::cluster.u32 twin, %0, %1;\n"
                "mbarrier.arrive.shared::cluster.b64 _, [twin]; }" ::"r"(
                    sharedAddress(this)),
                "r"(rank) : "memory");
  }

  __device__ __forceinline__ void arriveExpecting(int bytes) {
    CORPUS_SM90("mbarrier.arrive.expect_tx.shared::cta.b64 _, [%0], %1;" ::"r"(
                    sharedAddress(this)),
                "r"(bytes) : "memory");
  }

  /// Waits for phase number `phase` to end. Phase -1 has ended from the start.
  __device__ __forceinline__ void wait(int phase) {
    unsigned ended = 0;
    while (!ended)
      CORPUS_SM90(
          "{ .reg .pred p;\n"
          "mbarrier.try_wait.parity.shared::cta.b64 p, [%1], %2;\n"
          "selp.u32 %0, 1, 0, p; }" : "=r"(ended) : "r"(sharedAddress(this)),
          "r"(phase & 1) : "memory");
  }
};

/// Orders this thread's shared-memory writes before later bulk copies.
__device__ __forceinline__ void fenceAsyncProxy() {
  CORPUS_SM90("fence.proxy.async.shared::cta;" :: : "memory");
}

/// Makes new barriers visible to the copy engine and to the cluster; a block or
/// cluster barrier must follow.
__device__ __forceinline__ void publishBarriers() {
  CORPUS_SM90("fence.mbarrier_init.release.cluster;" :: : "memory");
  fenceAsyncProxy();
}

__device__ __forceinline__ void syncCluster() {
  CORPUS_SM90("barrier.cluster.arrive;\nbarrier.cluster.wait;" :: : "memory");
}

/// Named barrier `id`, from 1 to 15, for the 128 threads of a warpgroup.
__device__ __forceinline__ void syncWarpgroup(int id) {
  asm volatile("bar.sync %0, 128;" ::"r"(id) : "memory");
}

__device__ __forceinline__ void bulkLoad(void *target, const void *source,
                                         int bytes, Barrier &barrier) {
  CORPUS_SM90("cp.async.bulk.shared::cluster.global"
              ".mbarrier::complete_tx::bytes [%0], [%1], %2, [%3];" ::"r"(
                  sharedAddress(target)),
              "l"(source), "r"(bytes), "r"(sharedAddress(&barrier)) : "memory");
}

__device__ __forceinline__ void bulkStore(void *target, const void *source,
                                          int bytes) {
  CORPUS_SM90(
      "cp.async.bulk.global.shared::cta.bulk_group [%0], [%1], %2;" ::"l"(
          target),
      "r"(sharedAddress(source)), "r"(bytes) : "memory");
}

__device__ __forceinline__ void bulkAdd(float *target, const void *source,
                                        int bytes) {
  CORPUS_SM90("cp.reduce.async.bulk.global.shared::cta.bulk_group.add.f32 "
              "[%0], [%1], %2;" ::"l"(target),
              "r"(sharedAddress(source)), "r"(bytes) : "memory");
}

__device__ __forceinline__ void loadBox(void *target, const CUtensorMap &map,
                                        int row, int column, Barrier &barrier) {
  CORPUS_SM90("cp.async.bulk.tensor.2d.shared::cluster.global"
              ".mbarrier::complete_tx::bytes [%0], [%1, {%2, %3}], [%4];" ::"r"(
                  sharedAddress(target)),
              "l"(&map), "r"(column), "r"(row),
              "r"(sharedAddress(&barrier)) : "memory");
}

/// Loads a box into every block of the cluster whose bit is set in `ranks`, and
/// counts its bytes at each one's barrier.
__device__ __forceinline__ void multicastBox(void *target,
                                             const CUtensorMap &map, int row,
                                             int column, Barrier &barrier,
                                             std::uint16_t ranks) {
  CORPUS_SM90("cp.async.bulk.tensor.2d.shared::cluster.global"
              ".mbarrier::complete_tx::bytes.multicast::cluster "
              "[%0], [%1, {%2, %3}], [%4], %5;" ::"r"(sharedAddress(target)),
              "l"(&map), "r"(column), "r"(row), "r"(sharedAddress(&barrier)),
              "h"(ranks) : "memory");
}

__device__ __forceinline__ void storeBox(const CUtensorMap &map, int row,
                                         int column, const void *source) {
  CORPUS_SM90("cp.async.bulk.tensor.2d.global.shared::cta.bulk_group "
              "[%0, {%1, %2}], [%3];" ::"l"(&map),
              "r"(column), "r"(row), "r"(sharedAddress(source)) : "memory");
}

__device__ __forceinline__ void commitStores() {
  CORPUS_SM90("cp.async.bulk.commit_group;" :: : "memory");
}

/// Waits until all but `Pending` groups of stores have read their sources.
template <int Pending> __device__ __forceinline__ void waitForStoreSources() {
  CORPUS_SM90("cp.async.bulk.wait_group.read %0;" ::"n"(Pending) : "memory");
}

/// Stores 16 x 16 accumulators as bf16; each lane names eight results' place.
__device__ __forceinline__ void storeMatrices(void *row, const float *d) {
  using T = __nv_bfloat16;
  CORPUS_SM90(
      "stmatrix.sync.aligned.m8n8.x4.shared.b16 [%0], {%1,%2,%3,%4};" ::"r"(
          sharedAddress(row)),
      "r"(pack<T>(d[0], d[1])), "r"(pack<T>(d[2], d[3])),
      "r"(pack<T>(d[4], d[5])), "r"(pack<T>(d[6], d[7])) : "memory");
}

// A block of 384 threads starts with 168 registers each. Its producer gives up
// what its two consumers take.
__device__ __forceinline__ void shrinkProducerRegisters() {
  CORPUS_SM90("setmaxnreg.dec.sync.aligned.u32 40;");
}

__device__ __forceinline__ void growConsumerRegisters() {
  CORPUS_SM90("setmaxnreg.inc.sync.aligned.u32 232;");
}

/// The warpgroup's number, in a form the compiler knows to be uniform.
__device__ __forceinline__ int warpgroup() {
  return __shfl_sync(~0u, threadIdx.x / 128, 0);
}

/// Names a wgmma operand made of swizzled 128-byte rows. `panelBytes` is the
/// distance to the next 64 columns, which only a transposed operand uses.
__device__ __forceinline__ std::uint64_t descriptor(const void *start,
                                                    int panelBytes = 16) {
  constexpr std::uint64_t swizzle128 = 1, eightRows = swizzlePeriod;
  return (sharedAddress(start) & 0x3ffff) >> 4 |
         std::uint64_t(panelBytes >> 4) << 16 | eightRows >> 4 << 32 |
         swizzle128 << 62;
}

/// Keeps the compiler from moving work on these registers across this point.
template <class T, int Count>
__device__ __forceinline__ void pin(T (&values)[Count]) {
#pragma unroll
  for (int i = 0; i < Count; ++i)
    if constexpr (std::is_array_v<T>)
      pin(values[i]);
    else if constexpr (std::is_same_v<T, float>)
      asm volatile("" : "+f"(values[i])::"memory");
    else
      asm volatile("" : "+r"(values[i])::"memory");
}

__device__ __forceinline__ void beginProducts() {
  CORPUS_SM90("wgmma.fence.sync.aligned;" :: : "memory");
}

__device__ __forceinline__ void commitProducts() {
  CORPUS_SM90("wgmma.commit_group.sync.aligned;" :: : "memory");
}

template <int Pending> __device__ __forceinline__ void waitForProducts() {
  CORPUS_SM90("wgmma.wait_group.sync.aligned %0;" ::"n"(Pending) : "memory");
}

#define CORPUS_D4(i) "+f"(d[i]), "+f"(d[i + 1]), "+f"(d[i + 2]), "+f"(d[i + 3])
#define CORPUS_D16(i)                                                          \
  CORPUS_D4(i), CORPUS_D4(i + 4), CORPUS_D4(i + 8), CORPUS_D4(i + 12)
#define CORPUS_D32(i) CORPUS_D16(i), CORPUS_D16(i + 16)
#define CORPUS_D64(i) CORPUS_D32(i), CORPUS_D32(i + 32)
#define CORPUS_LIST32                                                          \
  "%0,%1,%2,%3,%4,%5,%6,%7,%8,%9,%10,%11,%12,%13,%14,%15,"                     \
  "%16,%17,%18,%19,%20,%21,%22,%23,%24,%25,%26,%27,%28,%29,%30,%31"
#define CORPUS_LIST64                                                          \
  CORPUS_LIST32                                                                \
  ","                                                                          \
  "%32,%33,%34,%35,%36,%37,%38,%39,%40,%41,%42,%43,%44,%45,%46,%47,"           \
  "%48,%49,%50,%51,%52,%53,%54,%55,%56,%57,%58,%59,%60,%61,%62,%63"
#define CORPUS_LIST128                                                         \
  CORPUS_LIST64                                                                \
  ","                                                                          \
  "%64,%65,%66,%67,%68,%69,%70,%71,%72,%73,%74,%75,%76,%77,%78,%79,"           \
  "%80,%81,%82,%83,%84,%85,%86,%87,%88,%89,%90,%91,%92,%93,%94,%95,"           \
  "%96,%97,%98,%99,%100,%101,%102,%103,%104,%105,%106,%107,%108,%109,%"        \
  "110,%111,"                                                                  \
  "%112,%113,%114,%115,%116,%117,%118,%119,%120,%121,%122,%123,%124,%125,"     \
  "%126,%127"
#define CORPUS_WGMMA(n, sums, operands, accumulate, transposes)                \
  "{ .reg .pred p;\nsetp.ne.b32 p, " accumulate ", 0;\n"                       \
  "wgmma.mma_async.sync.aligned.m64n" #n "k16.f32.bf16.bf16 {" sums            \
  "}, " operands ", p, 1, 1, " transposes "; }"

/// d = A * B^T, plus d if `accumulate`. A is 64 x 16 and B is 2 * Count x 16.
template <int Count>
__device__ __forceinline__ void wgmma(float (&d)[Count], std::uint64_t a,
                                      std::uint64_t b, int accumulate = 1) {
  static_assert(Count == 32 || Count == 64 || Count == 128);
  if constexpr (Count == 32)
    CORPUS_SM90(CORPUS_WGMMA(64, CORPUS_LIST32, "%32, %33", "%34",
                             "0, 0") : CORPUS_D32(0) : "l"(a),
                "l"(b), "r"(accumulate));
  else if constexpr (Count == 64)
    CORPUS_SM90(CORPUS_WGMMA(128, CORPUS_LIST64, "%64, %65", "%66",
                             "0, 0") : CORPUS_D64(0) : "l"(a),
                "l"(b), "r"(accumulate));
  else
    CORPUS_SM90(CORPUS_WGMMA(256, CORPUS_LIST128, "%128, %129", "%130",
                             "0, 0") : CORPUS_D64(0),
                CORPUS_D64(64) : "l"(a), "l"(b), "r"(accumulate));
}

/// d += A * B. A is 64 x 16, in registers, and B is 16 x 2 * Count.
template <int Count>
__device__ __forceinline__ void
wgmmaFromRegisters(float (&d)[Count], const unsigned (&a)[4], std::uint64_t b) {
  static_assert(Count == 32 || Count == 64);
  if constexpr (Count == 32)
    CORPUS_SM90(CORPUS_WGMMA(64, CORPUS_LIST32, "{%32,%33,%34,%35}, %36", "1",
                             "1") : CORPUS_D32(0) : "r"(a[0]),
                "r"(a[1]), "r"(a[2]), "r"(a[3]), "l"(b));
  else
    CORPUS_SM90(CORPUS_WGMMA(128, CORPUS_LIST64, "{%64,%65,%66,%67}, %68", "1",
                             "1") : CORPUS_D64(0) : "r"(a[0]),
                "r"(a[1]), "r"(a[2]), "r"(a[3]), "l"(b));
}

} // namespace corpus
