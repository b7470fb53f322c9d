// Communication and synchronisation within a warp and within a block.
#include "check.cuh"

#include <cooperative_groups.h>
#include <cooperative_groups/reduce.h>
#include <cooperative_groups/scan.h>

namespace cg = cooperative_groups;

constexpr U32 kAll = ~0U, kSome = 0x8f31c6d4;

// Gives each thread its own random a and b.
#define WARP(name, ...)                                                        \
  CHECK(name, I32, No, No, No, a = mix(row); b = mix(a); __VA_ARGS__)

#define SHUFFLE(mode, clamp)                                                   \
  WARP(                                                                        \
      "shfl.sync." mode " widths",                                             \
      for (U32 width = 1; width <= 32; width *= 2) {                           \
        U32 value, valid;                                                      \
        asm volatile("{.reg .pred p; shfl.sync." mode                          \
                     ".b32 %0|p, %2, %3, %4, -1; selp.b32 %1, 1, 0, p;}"       \
                     : "=r"(value), "=r"(valid)                                \
                     : "r"(a), "r"(b % 32 % (2 * width)),                      \
                       "r"((32 - width) << 8 | (clamp)));                      \
        d = mix(d ^ value) + valid;                                            \
      });                                                                      \
  WARP("shfl.sync." mode " any operands",                                      \
       asm volatile("{.reg .pred p; shfl.sync." mode                           \
                    ".b32 %0|p, %1, %2, %3, -1; @p not.b32 %0, %0;}" : "=r"(   \
                        d) : "r"(a),                                           \
                    "r"(b % 64), "r"(mix(row / 32) & 0x1f1f)))
SHUFFLE("up", 0);
SHUFFLE("down", 31);
SHUFFLE("bfly", 31);
SHUFFLE("idx", 31);
WARP("shfl partial",
     if (kSome >> lane & 1)
         d = __shfl_sync(kSome, a, __fns(kSome, 0, 1 + b % 16)));
WARP("shfl 64-bit", d = __shfl_xor_sync(kAll, U64(a) << 32 | b, 5) >> 16);
WARP("shfl from two branches",
     if (lane % 2) d = __shfl_xor_sync(kAll, a, 1) * 3;
     else d = __shfl_xor_sync(kAll, b, 1) + 1);

// Runs with the whole warp, with some lanes, and with two disjoint groups.
#define MASKED(name, ...)                                                      \
  WARP(name " full", const U32 mask = kAll; __VA_ARGS__);                      \
  WARP(                                                                        \
      name " partial", const U32 mask = kSome;                                 \
      if (mask >> lane & 1) { __VA_ARGS__; });                                 \
  WARP(                                                                        \
      name " split",                                                           \
      if (kSome >> lane & 1) {                                                 \
        const U32 mask = kSome;                                                \
        __VA_ARGS__;                                                           \
      } else {                                                                 \
        const U32 mask = ~kSome;                                               \
        __VA_ARGS__;                                                           \
      })
MASKED("vote.all", d = __all_sync(mask, a % 24));
MASKED("vote.any", d = __any_sync(mask, a % 24 == 0));
MASKED("vote.uni", d = __uni_sync(mask, (a % 24 == 0) ^ (t / 32 % 2)));
MASKED("vote.ballot", d = __ballot_sync(mask, a & 1) & mask);
MASKED("redux.add", d = __reduce_add_sync(mask, a));
MASKED("redux.min.u32", d = __reduce_min_sync(mask, a));
MASKED("redux.max.u32", d = __reduce_max_sync(mask, a));
MASKED("redux.min.s32", d = __reduce_min_sync(mask, int(a)));
MASKED("redux.max.s32", d = __reduce_max_sync(mask, int(a)));
MASKED("redux.and", d = __reduce_and_sync(mask, a | b | mix(b)));
MASKED("redux.or", d = __reduce_or_sync(mask, a & b & mix(b)));
MASKED("redux.xor", d = __reduce_xor_sync(mask, a));
MASKED("match.any.b32", d = __match_any_sync(mask, a % 5));
MASKED("match.any.b64", d = __match_any_sync(mask, U64(a % 3) << 32 | b % 2));
MASKED("match.all", int same; d = __match_all_sync(mask, a % 24 == 0, &same);
       d = mix(d) + same);
MASKED(
    "elect",
    asm volatile(
        "{.reg .pred p; elect.sync %0|p, %1; @p add.u32 %0, %0, 256;}" : "=r"(
            d) : "r"(mask)));
WARP("activemask", d = __activemask());
WARP("activemask after exits", if (!(kSome >> lane & 1)) return;
     __syncwarp(kSome); d = __activemask());

#define SPECIAL(name) PTX(name, "mov.u32 %0, %%" name ";", I32, No, No, No)
SPECIAL("laneid");
SPECIAL("lanemask_eq");
SPECIAL("lanemask_lt");
SPECIAL("lanemask_le");
SPECIAL("lanemask_gt");
SPECIAL("lanemask_ge");

WARP("bar.red.popc", d = __syncthreads_count(a % 3));
WARP("bar.red.and", d = __syncthreads_and(row != 130));
WARP("bar.red.or", d = __syncthreads_or(row == 130));
WARP("bar.red named",
     asm volatile("{.reg .pred p; setp.ne.u32 p, %1, 0; bar.red.popc.u32 %0, "
                  "%2, 64, !p;}" : "=r"(d) : "r"(a % 3),
                  "r"(1 + t / 64)));

// Two warps produce values and the other two consume them.
__device__ U32 produceAndConsume(U32 t, U32 value) {
  __shared__ U32 slots[64];
  U32 sum = 0;
  for (U32 round = 0; round < 4; ++round) {
    if (t < 64) {
      slots[t] = value + round;
      asm volatile("bar.arrive 1, 128; bar.sync 2, 128;" ::: "memory");
    } else {
      asm volatile("bar.sync 1, 128;" ::: "memory");
      sum = mix(sum ^ slots[127 - t]);
      asm volatile("bar.arrive 2, 128;" ::: "memory");
    }
  }
  return sum;
}
WARP("bar.arrive", d = produceAndConsume(t, a));

__device__ U32 exchangeDiverged(U32 t, U32 value) {
  __shared__ U32 slots[128];
  if (t % 2) {
    for (U32 i = 0; i < t % 7; ++i)
      value = mix(value);
    slots[t] = value;
    __syncwarp();
    return slots[t - 1] + 1;
  }
  slots[t] = ~value;
  __syncwarp();
  return slots[t + 1] * 3;
}
WARP("syncwarp in branches", d = exchangeDiverged(t, a));

__device__ U32 sumUnderLock(U32 t, U32 value) {
  __shared__ U32 lock;
  __shared__ volatile U32 sum;
  if (t == 0) {
    lock = 0;
    sum = 0;
  }
  __syncthreads();
  while (atomicCAS(&lock, 0, 1) != 0)
    __nanosleep(20);
  __threadfence_block();
  sum = sum + value;
  __threadfence_block();
  atomicExch(&lock, 0);
  __syncthreads();
  return sum;
}

// Each thread waits for the one above it.
__device__ U32 takeTurns(U32 t, U32 value) {
  __shared__ volatile U32 turn, state;
  if (t == 0) {
    turn = 127;
    state = 0;
  }
  __syncthreads();
  while (turn != t)
    __nanosleep(20);
  __threadfence_block();
  value = mix(state ^ value);
  state = value;
  __threadfence_block();
  turn = t - 1;
  return value;
}

#define TILE(n)                                                                \
  WARP("tile " #n,                                                             \
       const auto tile = cg::tiled_partition<n>(cg::this_thread_block());      \
       d = cg::reduce(tile, a, cg::plus<U32>());                               \
       d = mix(d) ^ cg::inclusive_scan(tile, b); d = mix(d) ^ tile.shfl(a, 1); \
       d = mix(d) + tile.any(a % 16 == 0) + 2 * tile.meta_group_rank();        \
       tile.sync())
TILE(4);
TILE(16);
TILE(32);
TILE(64);
WARP("labeled_partition",
     const auto group = cg::labeled_partition(
         cg::tiled_partition<32>(cg::this_thread_block()), a % 3);
     d = cg::reduce(group, b, cg::greater<U32>());
     d = mix(d) + cg::exclusive_scan(group, a) + group.thread_rank());
WARP("binary_partition",
     const auto group = cg::binary_partition(
         cg::tiled_partition<32>(cg::this_thread_block()), a % 2);
     d = group.shfl(b, 0) + group.size());

#define EARLY_EXIT(n)                                                          \
  WARP("syncthreads with " #n " threads left", __shared__ U32 slots[n];        \
       if (t >= (n)) return; slots[t] = a; __syncthreads();                    \
       d = slots[(n) - 1 - t])
EARLY_EXIT(64);
EARLY_EXIT(45);
WARP("spin lock", d = sumUnderLock(t, a));
WARP("turns", d = takeTurns(t, a));

int main() { runChecks(); }
