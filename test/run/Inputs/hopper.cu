// Tensor copies (TMA) and warpgroup matrix instructions. Needs sm_90a.
#include "matrix.cuh"

#include <cuda.h>
#include <cudaTypedefs.h>

// The operands of a wgmma: A starts at byte 0 and B at byte 16384.
constexpr U32 kOperandWords = 8192, kOffsetB = 16384;

// A matrix descriptor for rows of `width` bytes, where 16 means no swizzle.
// Step 1 moves along the swizzled row if it has room, else to another tile.
__device__ U64 descriptor(U32 address, U32 width, bool transposed, U32 step) {
  address += step * (width > 32 && !transposed ? 32 : 8192);
  const U64 leading = width == 16 ? 128 : transposed ? 16 * width : 16;
  const U64 stride = width == 16 ? 256 : 8 * width;
  const U64 mode = width == 128 ? 1 : width == 64 ? 2 : width == 32 ? 3 : 0;
  return (address & 0x3ffff) >> 4 | leading >> 4 << 16 | stride >> 4 << 32 |
         mode << 62;
}

using Multiply = void (*)(U32 *, U32, U32);
inline std::vector<std::pair<const char *, Multiply>> &kernels() {
  static std::vector<std::pair<const char *, Multiply>> all;
  return all;
}

#define D4 "{%0, %1, %2, %3}"
#define D12 "{%0, %1, %2, %3, %4, %5, %6, %7, %8, %9, %10, %11}"
#define FIRST16                                                                \
  "%0, %1, %2, %3, %4, %5, %6, %7, %8, %9, %10, %11, %12, %13, %14, %15"
#define D16 "{" FIRST16 "}"
#define D32                                                                    \
  "{" FIRST16 ", %16, %17, %18, %19, %20, %21, %22, %23, %24, %25, %26, %27, " \
  "%28, %29, %30, %31}"
#define SHARED "%32"
#define REGISTERS "{%35, %36, %37, %38}"
#define FOUR(i) "+r"(d[i]), "+r"(d[(i) + 1]), "+r"(d[(i) + 2]), "+r"(d[(i) + 3])

// Two steps along K. The first adds to the accumulator only if `scale` is set.
#define DEFINE_WGMMA(id, name, op, D, nd, A, B, source, rest, transposeA,      \
                     transposeB)                                               \
  __global__ void PASTE(multiply, id)(U32 * out, U32 width, U32 scale) {       \
    __shared__ alignas(1024) U32 tiles[kOperandWords];                         \
    const U32 t = threadIdx.x, base = sharedAddress(tiles);                    \
    for (U32 i = t; i < kOperandWords; i += 128)                               \
      tiles[i] = packed(i < kOffsetB / 4 ? Element::A : Element::B, i);        \
    U32 d[32];                                                                 \
    for (U32 i = 0; i < 32; ++i)                                               \
      d[i] = accumulator(Element::D, 10000 + t * 32 + i);                      \
    asm volatile("fence.proxy.async;" ::: "memory");                           \
    __syncthreads();                                                           \
    for (U32 step = 0; step < 2; ++step) {                                     \
      const U32 seed = 20000 + t * 8 + step * 4;                               \
      asm volatile(                                                            \
          "{.reg .pred p; setp.ne.u32 p, %34, 0; wgmma.fence.sync.aligned; "   \
          "wgmma.mma_async.sync.aligned." op " " nd ", " source                \
          ", %33, p" rest "; wgmma.commit_group.sync.aligned; "                \
          "wgmma.wait_group.sync.aligned 0;}"                                  \
          : FOUR(0), FOUR(4), FOUR(8), FOUR(12), FOUR(16), FOUR(20), FOUR(24), \
            FOUR(28)                                                           \
          : "l"(descriptor(base, width, transposeA, step)),                    \
            "l"(descriptor(base + kOffsetB, width, transposeB, step)),         \
            "r"(scale | step), "r"(packed(Element::A, seed)),                  \
            "r"(packed(Element::A, seed + 1)),                                 \
            "r"(packed(Element::A, seed + 2)),                                 \
            "r"(packed(Element::A, seed + 3))                                  \
          : "memory");                                                         \
    }                                                                          \
    constexpr U32 kUsed = registerCount(nd);                                   \
    for (U32 i = 0; i < kUsed; ++i)                                            \
      out[t * kUsed + i] = d[i];                                               \
  }                                                                            \
  const bool PASTE(listed, id) =                                               \
      kernels().emplace_back("wgmma." op name, PASTE(multiply, id)).first !=   \
      nullptr;

__device__ constexpr U32 registerCount(const char *list) {
  return *list ? (*list == '%') + registerCount(list + 1) : 0;
}

#define WGMMA(...) DEFINE_WGMMA(__COUNTER__, __VA_ARGS__)
#define BOTH(op, D, nd, A, B, sharedRest, registerRest)                        \
  WGMMA("", op, D, nd, A, B, SHARED, sharedRest, false, false);                \
  WGMMA(" registers", op, D, nd, A, B, REGISTERS, registerRest, false, false)
BOTH("m64n64k16.f32.bf16.bf16", F32, D32, Bf16, Bf16, ", 1, 1, 0, 0",
     ", 1, 1, 0");
BOTH("m64n8k16.f32.f16.f16", F32, D4, F16, F16, ", 1, 1, 0, 0", ", 1, 1, 0");
BOTH("m64n16k16.f16.f16.f16", F16, D4, F16, F16, ", 1, 1, 0, 0", ", 1, 1, 0");
BOTH("m64n24k8.f32.tf32.tf32", F32, D12, F32, F32, ", 1, 1", ", 1, 1");
BOTH("m64n24k32.s32.s8.s8", Integer, D12, Integer, Integer, "", "");
BOTH("m64n24k32.f32.e4m3.e4m3", F32, D12, E4m3, E4m3, ", 1, 1", ", 1, 1");
WGMMA("", "m64n8k32.s32.u8.s8", Integer, D4, Integer, Integer, SHARED, "",
      false, false);
WGMMA("", "m64n16k32.f16.e5m2.e4m3", F16, D4, E5m2, E4m3, SHARED, ", 1, 1",
      false, false);
WGMMA(" negated a", "m64n8k16.f32.f16.f16", F32, D4, F16, F16, SHARED,
      ", -1, 1, 0, 0", false, false);
WGMMA(" transposed a", "m64n8k16.f32.bf16.bf16", F32, D4, Bf16, Bf16, SHARED,
      ", 1, 1, 1, 0", true, false);
WGMMA(" transposed b", "m64n64k16.f16.f16.f16", F16, D16, F16, F16, SHARED,
      ", 1, 1, 0, 1", false, true);
WGMMA(" transposed a b", "m64n64k16.f16.f16.f16", F16, D16, F16, F16, SHARED,
      ", 1, 1, 1, 1", true, true);
WGMMA(" registers transposed b", "m64n64k16.f16.f16.f16", F16, D16, F16, F16,
      REGISTERS, ", 1, 1, 1", false, true);

// Reports a buffer without the zero words at its end.
void reportUsed(const std::string &name, std::vector<U32> words) {
  while (!words.empty() && words.back() == 0)
    words.pop_back();
  report(name, words);
}

void checkMultiplies() {
  for (const auto &[name, kernel] : kernels())
    for (const U32 width : {16, 32, 64, 128})
      for (U32 scale = width == 128 ? 0 : 1; scale < 2; ++scale) {
        const Buffer<U32> out(128 * 32);
        kernel<<<1, 128>>>(out.data, width, scale);
        reportUsed(std::string(name) + " width " + std::to_string(width) +
                       " scale-d " + std::to_string(scale),
                   out.read(name));
      }
}

constexpr U32 kBoxWords = 2304;
enum class Copy { Load, Store, Reduce, Multicast };
struct Corner {
  int at[5];
};

#define TENSOR(text)                                                           \
  asm volatile(text ::"r"(box), "l"(&map), "r"(bar), "r"(corner.at[0]),        \
               "r"(corner.at[1]), "r"(corner.at[2]), "r"(corner.at[3]),        \
               "r"(corner.at[4]), "h"(U16(3))                                  \
               : "memory")
#define RANK(n, coordinates)                                                   \
  if (rank == (n) && copy == Copy::Load)                                       \
    TENSOR("cp.async.bulk.tensor." #n                                          \
           "d.shared::cluster.global.mbarrier::complete_tx::bytes [%0], [%1, " \
           "{" coordinates "}], [%2];");                                       \
  if (rank == (n) && copy == Copy::Multicast)                                  \
    TENSOR("cp.async.bulk.tensor." #n                                          \
           "d.shared::cluster.global.mbarrier::complete_tx::bytes.multicast::" \
           "cluster [%0], [%1, {" coordinates "}], [%2], %8;");                \
  if (rank == (n) && copy == Copy::Store)                                      \
    TENSOR("cp.async.bulk.tensor." #n                                          \
           "d.global.shared::cta.bulk_group [%1, {" coordinates "}], [%0];");  \
  if (rank == (n) && copy == Copy::Reduce)                                     \
  TENSOR("cp.reduce.async.bulk.tensor." #n                                     \
         "d.global.shared::cta.add.bulk_group [%1, {" coordinates "}], [%0];")

// Block 0 copies one box. A load then stores each receiver's shared memory.
__global__ void __cluster_dims__(2, 1, 1)
    copyBox(const __grid_constant__ CUtensorMap map, Copy copy, int rank,
            Corner corner, U32 bytes, U32 offset, U32 *out) {
  __shared__ alignas(1024) U32 words[kBoxWords];
  __shared__ U64 barrier;
  const U32 t = threadIdx.x, box = sharedAddress(words) + offset,
            bar = sharedAddress(&barrier);
  const bool receives =
      copy == Copy::Multicast || (copy == Copy::Load && blockIdx.x == 0);
  for (U32 i = t; i < kBoxWords; i += blockDim.x)
    words[i] = 0x100000 + i;
  if (t == 0 && receives)
    asm volatile("mbarrier.init.shared.b64 [%0], 1; "
                 "mbarrier.arrive.expect_tx.shared.b64 _, [%0], %1; "
                 "fence.mbarrier_init.release.cluster;" ::"r"(bar),
                 "r"(bytes)
                 : "memory");
  asm volatile(
      "fence.proxy.async; barrier.cluster.arrive; barrier.cluster.wait;" ::
          : "memory");
  if (t == 0 && blockIdx.x == 0) {
    RANK(1, "%3");
    RANK(2, "%3, %4");
    RANK(3, "%3, %4, %5");
    RANK(4, "%3, %4, %5, %6");
    RANK(5, "%3, %4, %5, %6, %7");
    asm volatile("cp.async.bulk.commit_group; cp.async.bulk.wait_group 0;" ::
                     : "memory");
  }
  __syncwarp();
  if (receives && waitForPhase(&barrier, 0))
    for (U32 i = t; i < (offset + bytes) / 4 + 8; i += blockDim.x)
      out[blockIdx.x * kBoxWords + i] = words[i];
  asm volatile("barrier.cluster.arrive; barrier.cluster.wait;" ::: "memory");
}

struct Options {
  bool outside = false; // The box reaches past the tensor.
  bool nanFill = false;
  U32 elementBytes = 4, rowStep = 1, offset = 0;
};

void checkCopy(const std::string &what, Copy copy, int rank, U32 width,
               Options options = {}) {
  const std::string name = "tma " + what + " " + std::to_string(rank) +
                           "d width " + std::to_string(width);
  void *entry = nullptr;
  MUST(cudaGetDriverEntryPointByVersion("cuTensorMapEncodeTiled", &entry, 12000,
                                        cudaEnableDefault));
  const U32 size = options.elementBytes;
  const cuuint64_t extents[] = {176 / size, 10, 3, 3, 3},
                   strides[] = {192, 1920, 5760, 17280};
  const U32 box[] = {(width == 16 ? 48 : width) / size, 8, 2, 2, 2},
            steps[] = {1, options.rowStep, 1, 1, 1};
  std::vector<U32> before(3 * 17280 / 4);
  for (size_t i = 0; i < before.size(); ++i)
    before[i] = i + 1;
  const Buffer<U32> tensor(before), out(2 * kBoxWords);
  const auto type = options.nanFill
                        ? (size == 4 ? CU_TENSOR_MAP_DATA_TYPE_FLOAT32
                                     : CU_TENSOR_MAP_DATA_TYPE_FLOAT16)
                    : size == 4 ? CU_TENSOR_MAP_DATA_TYPE_UINT32
                    : size == 2 ? CU_TENSOR_MAP_DATA_TYPE_UINT16
                                : CU_TENSOR_MAP_DATA_TYPE_UINT8;
  alignas(64) CUtensorMap map;
  const CUresult result = reinterpret_cast<PFN_cuTensorMapEncodeTiled_v12000>(
      entry)(&map, type, rank, tensor.data, extents, strides, box, steps,
             CU_TENSOR_MAP_INTERLEAVE_NONE,
             CUtensorMapSwizzle(std::countr_zero(width / 16)),
             CU_TENSOR_MAP_L2_PROMOTION_NONE,
             options.nanFill ? CU_TENSOR_MAP_FLOAT_OOB_FILL_NAN_REQUEST_ZERO_FMA
                             : CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE);
  if (result != CUDA_SUCCESS) {
    std::printf("%s ERROR %d\n", name.c_str(), int(result));
    return;
  }
  U32 bytes = size;
  for (int i = 0; i < rank; ++i)
    bytes *= box[i] / steps[i];
  // Only a load may start before the tensor.
  const bool loads = copy == Copy::Load || copy == Copy::Multicast;
  const Corner corner =
      options.outside
          ? Corner{{int(160 / size), loads ? -2 : 5, 2, loads ? -1 : 0, 1}}
          : Corner{{int(16 / size), 1, 1, 0, 1}};
  copyBox<<<2, 32>>>(map, copy, rank, corner, bytes, options.offset, out.data);
  if (loads)
    return reportUsed(name, out.read(name));
  // A store reports the index and the value of each word that it changed.
  const std::vector<U32> after = tensor.read(name);
  std::vector<U32> changes;
  for (U32 i = 0; i < after.size(); ++i)
    if (after[i] != before[i])
      changes.insert(changes.end(), {i, after[i]});
  report(name, changes);
}

int main() {
  checkMultiplies();
  for (const int rank : {1, 2, 3, 4, 5})
    for (const U32 width : {16, 32, 64, 128}) {
      if (rank == 1 && width != 16)
        continue;
      checkCopy("load", Copy::Load, rank, width);
      checkCopy("load outside", Copy::Load, rank, width, {.outside = true});
      checkCopy("store", Copy::Store, rank, width);
      checkCopy("store outside", Copy::Store, rank, width, {.outside = true});
    }
  for (const U32 width : {16, 128}) {
    checkCopy("multicast", Copy::Multicast, 2, width);
    checkCopy("reduce add", Copy::Reduce, 2, width);
    checkCopy("load u8", Copy::Load, 2, width,
              {.outside = true, .elementBytes = 1});
    checkCopy("load u16", Copy::Load, 3, width, {.elementBytes = 2});
    checkCopy("load f32 NaN fill", Copy::Load, 2, width,
              {.outside = true, .nanFill = true});
    checkCopy("load f16 NaN fill", Copy::Load, 2, width,
              {.outside = true, .nanFill = true, .elementBytes = 2});
  }
  checkCopy("load every other row", Copy::Load, 2, 16, {.rowStep = 2});
  checkCopy("load at offset 384", Copy::Load, 2, 128, {.offset = 384});
}
