// Atomics, address spaces, calls, asynchronous copies, clusters and grids.
#include "check.cuh"

#include <cooperative_groups.h>

namespace cg = cooperative_groups;

// Each thread applies b to a cell of its own that holds a. The result is the
// cell's new value, or 77 if the instruction did not return the old one.
#define ATOM_IN(name, space, op, K, pointer, address, operands)                \
  CHECK(name, K, K, K, K, [[maybe_unused]] __shared__ U64 cells[128];          \
        auto *cell = reinterpret_cast<volatile TYPE(K) *>(pointer); *cell = a; \
        TYPE(K) old;                                                           \
        asm volatile("atom" space "." op " %0, [%1], " operands                \
                     ";" : "=" REG_##K(old) : "l"(address(pointer)),           \
                     REG_##K(b), REG_##K(c) : "memory");                       \
        d = *cell; if (toBits(old) != toBits(a)) d = 77; __threadfence())
#define ATOM_WITH(op, K, operands)                                             \
  ATOM_IN("atom.global." op, ".global", op, K, out + row,                      \
          __cvta_generic_to_global, operands);                                 \
  ATOM_IN("atom.shared." op, ".shared", op, K, cells + t,                      \
          __cvta_generic_to_shared, operands);                                 \
  ATOM_IN("atom." op " generic", "", op, K, t % 2 ? cells + t : out + row,     \
          U64, operands)
#define ATOM(op, K) ATOM_WITH(op, K, "%2")
#define ATOMS(n)                                                               \
  ATOM("add.u" #n, I##n);                                                      \
  ATOM("min.u" #n, I##n);                                                      \
  ATOM("max.u" #n, I##n);                                                      \
  ATOM("min.s" #n, I##n);                                                      \
  ATOM("max.s" #n, I##n);                                                      \
  ATOM("and.b" #n, I##n);                                                      \
  ATOM("or.b" #n, I##n);                                                       \
  ATOM("xor.b" #n, I##n);                                                      \
  ATOM("exch.b" #n, I##n);                                                     \
  ATOM_WITH("cas.b" #n, I##n, "%2, %3");                                       \
  ATOM("add.f" #n, F##n)
ATOMS(32);
ATOMS(64);
ATOM("inc.u32", I32);
ATOM("dec.u32", I32);
ATOM_WITH("cas.b16", I16, "%2, %3");
ATOM("add.noftz.f16", H);
ATOM("add.noftz.f16x2", H2);
ATOM("add.noftz.bf16", B);
ATOM("add.noftz.bf16x2", B2);

#define THREAD(name, ...)                                                      \
  CHECK(name, I32, No, No, No, a = mix(row); b = mix(a); __VA_ARGS__)

// All threads of a block update one cell, in an order that does not matter.
#define CONTENDED_IN(name, T, pointer, ...)                                    \
  THREAD(name, [[maybe_unused]] __shared__ U64 slot;                           \
         T *cell = reinterpret_cast<T *>(pointer); if (t == 0) *cell = 5;      \
         __syncthreads(); __VA_ARGS__; __syncthreads();                        \
         d = U32(*const_cast<volatile T *>(cell)); __syncthreads())
#define CONTENDED(name, T, ...)                                                \
  CONTENDED_IN(name " contended shared", T, &slot, __VA_ARGS__);               \
  CONTENDED_IN(name " contended global", T, out + row - t, __VA_ARGS__)
CONTENDED("atomicAdd u64", U64, atomicAdd(cell, U64(a)));
CONTENDED("atomicAdd f32", float, atomicAdd(cell, float(a % 64)));
CONTENDED("atomicAdd f64", double, atomicAdd_block(cell, double(a % 4096)));
CONTENDED("atomicMin", int, atomicMin(cell, int(a)));
CONTENDED("atomicInc", U32, atomicInc(cell, 37));
CONTENDED("red.xor", U32,
          asm volatile("red.release.gpu.xor.b32 [%0], %1;" ::"l"(cell),
                       "r"(a) : "memory"));
CONTENDED("atomicCAS loop", U32,
          for (U32 seen = 0, old;
               (old = atomicCAS(cell, seen, seen + a)) != seen;) seen = old);

struct alignas(16) Pair {
  U64 low, high;
};
__device__ Pair pairs[kRows];
#define WIDE(name, cell, ...)                                                  \
  THREAD(name, [[maybe_unused]] __shared__ Pair slots[128]; Pair *p = &(cell); \
         *p = {a, b}; const Pair old = __VA_ARGS__; __syncthreads();           \
         d = mix(mix(mix(old.low) ^ old.high) ^ p->low) ^ p->high)
WIDE("atom.global.cas.b128", pairs[row],
     atomicCAS(p, Pair{a + t % 2, b + t % 3}, Pair{t, row}));
WIDE("atom.shared.cas.b128", slots[t],
     atomicCAS(p, Pair{a + t % 2, b + t % 3}, Pair{t, row}));
WIDE("atom.global.exch.b128", pairs[row], atomicExch(p, Pair{t, row}));

// Four threads share a vector. The sums are small integers, and so exact.
#define VECTOR(op, operands, ...)                                              \
  THREAD(op, pairs[row] = {0, 0}; __syncthreads();                             \
         Pair *p = &pairs[row & ~3U]; asm volatile(                            \
             op " [%0], " operands ";" ::"l"(__cvta_generic_to_global(p)),     \
             __VA_ARGS__ : "memory");                                          \
         __threadfence(); __syncthreads();                                     \
         d = mix(reinterpret_cast<volatile U32 *>(p)[t % 4]))
VECTOR("red.global.add.v2.f32", "{%1, %2}", "f"(float(a % 9)),
       "f"(float(b % 9)));
VECTOR("red.global.add.v4.f32", "{%1, %2, %2, %1}", "f"(float(a % 9)),
       "f"(float(b % 9)));
VECTOR("red.global.add.noftz.v2.f16x2", "{%1, %2}",
       "r"(0x3c004000 + (a & 0x02000200)), "r"(0x44004000 + (b & 0x02000200)));
VECTOR("red.global.max.noftz.v4.bf16x2", "{%1, %2, %2, %1}",
       "r"(a & 0xbfffbfff), "r"(b & 0xbfffbfff));

#define LOAD(type)                                                             \
  THREAD("ld.global.nc." type,                                                 \
         asm volatile("ld.global.nc." type " %0, [%1];" : "=r"(d) : "l"(       \
             __cvta_generic_to_global(words + t % 4))))
__device__ U32 words[4] = {0x80f1, 0x7f82, 0xffff0304, 44};
LOAD("s8");
LOAD("u8");
LOAD("s16");

__constant__ U32 constants[4] = {5, 6, 7, 8};
__device__ const U32 *addresses[3] = {words + 1, &words[3], constants + 2};
__device__ const char *text = "initialised text";
struct Node {
  const Node *next;
  U32 value;
};
__device__ Node tail = {nullptr, 9}, head = {&tail, 4};
THREAD("initialised addresses",
       d = *addresses[t % 3] + text[t % 16] + head.next->value);

__device__ __noinline__ U32 inspect(const U32 *p) {
  return mix(*p) * 16 + __isGlobal(p) + 2 * __isShared(p) + 4 * __isLocal(p) +
         8 * __isConstant(p);
}
THREAD("generic pointers", __shared__ U32 slots[128];
       U32 local[4] = {a, b, t, row}; slots[t] = ~a;
       const U32 *choices[] = {words + b % 4, slots + t, local + b % 4,
                               constants + b % 4};
       d = inspect(choices[a % 4]));

__device__ __noinline__ U32 recurse(U32 depth, U32 x) {
  return depth < 2 ? x
                   : mix(recurse(depth - 1, x + 1)) ^ recurse(depth - 2, x * 3);
}
THREAD("recursion", d = recurse(a % 8, b));

__device__ U32 twice(U32 x) { return 2 * x; }
__device__ U32 invert(U32 x) { return ~x; }
__device__ U32 (*functions[3])(U32) = {twice, invert, mix};
THREAD("function pointers", d = functions[a % 3](b));

struct Mixed {
  U8 small;
  double real;
  U16 list[5];
};
__device__ __noinline__ Mixed advance(Mixed m, int i) {
  m.list[i] += m.small;
  m.real += 1;
  return m;
}
THREAD("structure by value",
       const Mixed m = advance({U8(a), double(t), {1, 2, 3, 4, 5}}, b % 5);
       d = m.list[a % 5] + U32(m.real));

struct Base {
  __device__ virtual U32 apply(U32 x) const { return x + 1; }
};
struct Derived : Base {
  __device__ explicit Derived(U32 factor) : factor(factor) {}
  __device__ U32 apply(U32 x) const override { return x * factor; }
  U32 factor;
};
__device__ __noinline__ U32 dispatch(const Base *object, U32 x) {
  return object->apply(x);
}
THREAD("virtual calls", const Base base; const Derived derived(a);
       d = dispatch(a % 2 ? &base : &derived, b));

THREAD("malloc", auto *p = static_cast<U32 *>(malloc(16 + t * 4));
       if (!p) return; p[t] = a; d = inspect(p + t) + U64(p) % 16; free(p));

__global__ void print() {
  printf("printf %d %u %#x %5s|%-5s|%c %lld %llu %%\n", -1, 4000000000U, 255,
         "ab", "cd", 'e', -(1LL << 40), ~0ULL);
  printf("printf %f %.2e %g %08.3f %+d %hd %o\n", 1.5F, 12345.678, 1e-5,
         -3.14159, 7, short(-2), 8);
  printf("printf returns %d\n", printf("printf %d %s\n", 1, text));
}

// Gives a block `slots`, filled with 512 known words, `source`, 2048 bytes of
// input, and an mbarrier that expects `count` arrivals.
#define STAGED(name, count, ...)                                               \
  CHECK(name, I32, I64, No, No, __shared__ alignas(128) U32 slots[512];        \
        __shared__ U64 barrier;                                                \
        [[maybe_unused]] const U64 source =                                    \
            __cvta_generic_to_global(in + blockIdx.x * 64);                    \
        const U32 bar = sharedAddress(&barrier);                               \
        for (U32 i = t; i < 512; i += 128) slots[i] = mix(i + blockIdx.x);     \
        if (t ==                                                               \
            0) asm volatile("mbarrier.init.shared.b64 [%0], %1;" ::"r"(bar),   \
                            "r"(count) : "memory");                            \
        asm volatile("fence.proxy.async;" :: : "memory"); __syncthreads();     \
        __VA_ARGS__; __syncthreads();                                          \
        for (U32 i = t; i < 512; i += 128) d = mix(d ^ slots[i]))
#define COPY(cache, bytes, read, wait)                                         \
  asm volatile("cp.async." cache ".shared.global [%0], [%1], " #bytes read     \
               ";" wait ::"r"(sharedAddress(slots + 4 * t)),                   \
               "l"(source + 16 * t), "r"(t % ((bytes) + 1)), "r"(bar)          \
               : "memory")
STAGED("cp.async.ca 4", 1, COPY("ca", 4, "", "cp.async.wait_all;"));
STAGED("cp.async.ca 8 zero fill", 1,
       COPY("ca", 8, ", %2", "cp.async.wait_all;"));
STAGED("cp.async.cg 16 zero fill", 1,
       COPY("cg", 16, ", %2", "cp.async.commit_group; cp.async.wait_group 0;"));
STAGED("cp.async.mbarrier.arrive", 128,
       COPY("cg", 16, "", "cp.async.mbarrier.arrive.noinc.shared.b64 [%3];");
       d = waitForPhase(&barrier, 0));
STAGED(
    "mbarrier phases", 128, for (U32 round = 0; round < 4; ++round) {
      slots[round * 128 + t] = d + row;
      asm volatile("mbarrier.arrive.shared.b64 _, [%0];" ::"r"(bar) : "memory");
      d += waitForPhase(&barrier, round % 2);
      d = mix(d ^ slots[round * 128 + 127 - t]);
    });
STAGED(
    "mbarrier.pending_count", 9,
    if (t == 0) asm volatile(
        "{.reg .b64 s; .reg .pred p; mbarrier.arrive.noComplete.shared.b64 s, "
        "[%1], 2; mbarrier.arrive_drop.noComplete.shared.b64 s, [%1], 3;"
        "mbarrier.pending_count.b64 %0, s; mbarrier.test_wait.shared.b64 p, "
        "[%1], s; @p add.u32 %0, %0, 100;"
        "mbarrier.arrive.shared.b64 s, [%1], 4; mbarrier.try_wait.shared.b64 "
        "p, [%1], s; @p add.u32 %0, %0, 1000; mbarrier.inval.shared.b64 "
        "[%1];}" : "=&r"(d) : "r"(bar) : "memory"));
STAGED("cp.async.bulk load", 1,
       if (t == 0) asm volatile(
           "mbarrier.arrive.expect_tx.shared.b64 _, [%2], 1040; "
           "cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes "
           "[%0], [%1], 1040, [%2];" ::"r"(sharedAddress(slots + 4)),
           "l"(source), "r"(bar) : "memory");
       d = waitForPhase(&barrier, 0));

// Moves b from shared memory onto a in global memory.
#define BULK(op, K)                                                            \
  CHECK(op, K, K, K, No, __shared__ alignas(16) TYPE(K) slots[128];            \
        auto *target = reinterpret_cast<TYPE(K) *>(pairs + row - t);           \
        slots[t] = b; target[t] = a; __threadfence();                          \
        asm volatile("fence.proxy.async;" :: : "memory"); __syncthreads();     \
        if (t == 0) asm volatile(                                              \
            op " [%0], [%1], %2; cp.async.bulk.commit_group; "                 \
               "cp.async.bulk.wait_group 0; fence.proxy.async;" ::"l"(         \
                   __cvta_generic_to_global(target)),                          \
            "r"(sharedAddress(slots)), "r"(U32(sizeof slots)) : "memory");     \
        __threadfence(); __syncthreads();                                      \
        d = const_cast<volatile TYPE(K) *>(target)[t])
#define REDUCE(op, K)                                                          \
  BULK("cp.reduce.async.bulk.global.shared::cta.bulk_group." op, K)
BULK("cp.async.bulk.global.shared::cta.bulk_group", I32);
REDUCE("add.u32", I32);
REDUCE("add.u64", I64);
REDUCE("min.s32", I32);
REDUCE("max.u64", I64);
REDUCE("inc.u32", I32);
REDUCE("dec.u32", I32);
REDUCE("xor.b32", I32);
REDUCE("add.f32", F32);
REDUCE("add.f64", F64);
REDUCE("add.noftz.f16", H);
REDUCE("max.bf16", B);

__global__ void __cluster_dims__(2, 2, 1) remoteShared(U32 *out) {
  __shared__ U32 slots[32], written[32], sum;
  const cg::cluster_group cluster = cg::this_cluster();
  const U32 t = threadIdx.x, rank = cluster.block_rank(),
            row = (blockIdx.y * gridDim.x + blockIdx.x) * 32 + t;
  slots[t] = mix(row);
  if (t == 0)
    sum = 0;
  cluster.sync();
  const U32 theirs = *cluster.map_shared_rank(slots + 31 - t, (rank + 1) % 4);
  *cluster.map_shared_rank(written + t, (rank + 3) % 4) = row;
  atomicAdd(cluster.map_shared_rank(&sum, t % 4), row);
  cluster.sync();
  const dim3 index = cluster.block_index();
  reinterpret_cast<uint4 *>(out)[row] = {theirs, written[t], sum,
                                         rank | index.x << 4 | index.y << 8 |
                                             __clusterIdx().x << 12 |
                                             cluster.num_blocks() << 16};
}

// Each block sends words to the other with st.async, then with a bulk copy.
__global__ void __cluster_dims__(2, 1, 1) remoteAsync(U32 *out) {
  __shared__ alignas(16) U32 sent[32], received[64];
  __shared__ U64 barrier;
  const U32 t = threadIdx.x, bar = sharedAddress(&barrier);
  const auto remote = [](U32 address) {
    asm("mapa.shared::cluster.u32 %0, %0, %1;"
        : "+r"(address)
        : "r"(__clusterRelativeBlockRank() ^ 1));
    return address;
  };
  sent[t] = mix(blockIdx.x * 32 + t);
  if (t == 0)
    asm volatile("mbarrier.init.shared.b64 [%0], 1; "
                 "mbarrier.arrive.expect_tx.shared.b64 _, [%0], 256; "
                 "fence.mbarrier_init.release.cluster;" ::"r"(bar)
                 : "memory");
  asm volatile("fence.proxy.async;" ::: "memory");
  cg::this_cluster().sync();
  asm volatile("st.async.weak.shared::cluster.mbarrier::complete_tx::bytes.u32 "
               "[%0], %1, [%2];" ::"r"(remote(sharedAddress(received + t))),
               "r"(~sent[t]), "r"(remote(bar))
               : "memory");
  if (t == 0)
    asm volatile("cp.async.bulk.shared::cluster.shared::cta.mbarrier::complete_"
                 "tx::bytes [%0], [%1], 128, [%2];" ::"r"(
                     remote(sharedAddress(received + 32))),
                 "r"(sharedAddress(sent)), "r"(remote(bar))
                 : "memory");
  const bool done = waitForPhase(&barrier, 0);
  cg::this_cluster().sync();
  out[blockIdx.x * 32 + t] = done ? mix(received[t]) ^ received[32 + t] : 0;
}

__global__ void gridRounds(U32 *values) {
  const cg::grid_group grid = cg::this_grid();
  const U32 i = grid.thread_rank();
  for (int round = 0; round < 4; ++round) {
    const U32 other = values[(i + 77) % grid.size()];
    grid.sync();
    values[i] = mix(other + i);
    grid.sync();
  }
}

int main() {
  print<<<1, 1>>>();
  finish("printf");
  Buffer<U32> grid(8 * 64), cluster(8 * 32 * 4), sent(4 * 32);
  void *arguments[] = {&grid.data};
  MUST(cudaLaunchCooperativeKernel(gridRounds, 8, 64, arguments));
  grid.report("grid.sync");
  remoteShared<<<dim3(4, 2), 32>>>(cluster.data);
  cluster.report("cluster shared memory");
  runChecks();
  remoteAsync<<<4, 32>>>(sent.data);
  sent.report("cluster asynchronous stores");
}
