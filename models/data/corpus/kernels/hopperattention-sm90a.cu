// The forward pass of attention with wgmma and TMA, on bf16 tensors laid out as
// [head][position][feature]. Each warpgroup owns 64 queries.
#include "../hopper.cuh"

using namespace corpus;

using bf16 = __nv_bfloat16;

// A tile is stored as panels of 64 features, each with swizzled 128-byte rows.
constexpr int rowBytes = 128;

/// One stage means no producer warpgroup.
template <int Head, int Groups, int Keys, int Stages, bool Causal>
struct Design {
  static constexpr int head = Head, groups = Groups, rows = 64 * Groups,
                       keys = Keys, stages = Stages;
  static constexpr bool causal = Causal;
  static constexpr int threads = 128 * (Groups + (Stages > 1));
  static constexpr int queryBytes = rows * Head * 2, keyBytes = Keys * Head * 2;
  static constexpr int sharedBytes =
      queryBytes + 2 * Stages * keyBytes + swizzlePeriod;

  /// The block's first query. The blocks with the most keys start first.
  static __device__ __forceinline__ int top() {
    return (Causal ? gridDim.x - 1 - blockIdx.x : blockIdx.x) * rows;
  }

  static __device__ __forceinline__ int steps(int length) {
    return ((Causal ? top() + rows : length) + Keys - 1) / Keys;
  }
};

template <int Head, int Rows>
__device__ __forceinline__ void loadTile(char *tile, const CUtensorMap &map,
                                         int row, Barrier &full) {
  full.arriveExpecting(Rows * Head * 2);
#pragma unroll
  for (int panel = 0; panel < Head / 64; ++panel)
    loadBox(tile + panel * Rows * rowBytes, map, row, 64 * panel, full);
}

/// Takes a warpgroup through one stage: a tile of K, and after it one of V.
/// `lead` is the warpgroup's first query less the tile's first key.
template <class D>
__device__ __forceinline__ void
attend(OnlineSoftmax<D::head> &softmax, const char *queries, const char *tileK,
       Barrier &fullK, Barrier &fullV, int phase, int lead) {
  float scores[D::keys / 2] = {};
  fullK.wait(phase);
  __syncwarp();
  pin(scores);
  beginProducts();
#pragma unroll
  for (int d = 0; d < D::head / 16; ++d)
    wgmma(scores, descriptor(queries + d / 4 * D::rows * rowBytes + d % 4 * 32),
          descriptor(tileK + d / 4 * D::keys * rowBytes + d % 4 * 32));
  commitProducts();
  waitForProducts<0>();
  pin(scores);

  if (D::causal && lead < D::keys)
    softmax.mask(scores, lead + int(threadIdx.x / 32 % 4 * 16));
  softmax.weigh(scores);
  unsigned weights[D::keys / 16][4];
#pragma unroll
  for (int i = 0; i < D::keys / 4; ++i)
    weights[i / 4][i % 4] = pack<bf16>(scores[2 * i], scores[2 * i + 1]);

  fullV.wait(phase);
  __syncwarp();
  pin(weights);
  pin(softmax.out);
  beginProducts();
#pragma unroll
  for (int j = 0; j < D::keys / 16; ++j)
    wgmmaFromRegisters(softmax.out, weights[j],
                       descriptor(tileK + D::keyBytes + 16 * j * rowBytes,
                                  D::keys * rowBytes));
  commitProducts();
  waitForProducts<0>();
  pin(softmax.out);
}

/// Loads each tile when the block has finished with the one before.
template <class D>
__global__ void __launch_bounds__(D::threads)
    wgmmaAttentionPlain(const __grid_constant__ CUtensorMap q,
                        const __grid_constant__ CUtensorMap k,
                        const __grid_constant__ CUtensorMap v,
                        bf16 *__restrict__ out, int length) {
  __shared__ Barrier fullQ, fullK, fullV;
  char *tileQ = alignedShared(), *tileK = tileQ + D::queryBytes;
  const int first = blockIdx.y * length, top = D::top(),
            groupRow = 64 * warpgroup();
  if (threadIdx.x == 0) {
    fullQ.init(1);
    fullK.init(1);
    fullV.init(1);
    publishBarriers();
    loadTile<D::head, D::rows>(tileQ, q, first + top, fullQ);
  }
  __syncthreads();
  fullQ.wait(0);
  OnlineSoftmax<D::head> softmax;
#pragma unroll 1
  for (int step = 0; step < D::steps(length); ++step) {
    if (threadIdx.x == 0) {
      loadTile<D::head, D::keys>(tileK, k, first + step * D::keys, fullK);
      loadTile<D::head, D::keys>(tileK + D::keyBytes, v, first + step * D::keys,
                                 fullV);
    }
    attend<D>(softmax, tileQ + groupRow * rowBytes, tileK, fullK, fullV, step,
              top + groupRow - step * D::keys);
    __syncthreads();
  }
  softmax.finish(out + size_t(first + top + threadIdx.x / 32 * 16) * D::head);
}

/// One thread of warpgroup 0 fills a queue of stages for the other warpgroups.
template <class D>
__global__ void __launch_bounds__(D::threads, 1)
    wgmmaAttentionSpecialised(const __grid_constant__ CUtensorMap q,
                              const __grid_constant__ CUtensorMap k,
                              const __grid_constant__ CUtensorMap v,
                              bf16 *__restrict__ out, int length) {
  __shared__ Barrier fullQ, fullK[D::stages], fullV[D::stages],
      empty[D::stages];
  char *tileQ = alignedShared(), *ring = tileQ + D::queryBytes;
  const int first = blockIdx.y * length, top = D::top(),
            steps = D::steps(length);
  if (threadIdx.x == 0) {
    fullQ.init(1);
    for (int stage = 0; stage < D::stages; ++stage) {
      fullK[stage].init(1);
      fullV[stage].init(1);
      empty[stage].init(4 * D::groups);
    }
    publishBarriers();
  }
  __syncthreads();

  const int group = warpgroup();
  if (group == 0) {
    if constexpr (D::groups == 2)
      shrinkProducerRegisters();
    if (threadIdx.x != 0)
      return;
    loadTile<D::head, D::rows>(tileQ, q, first + top, fullQ);
    for (int step = 0; step < steps; ++step) {
      const int stage = step % D::stages, row = first + step * D::keys;
      char *tileK = ring + 2 * stage * D::keyBytes;
      empty[stage].wait(step / D::stages - 1);
      loadTile<D::head, D::keys>(tileK, k, row, fullK[stage]);
      loadTile<D::head, D::keys>(tileK + D::keyBytes, v, row, fullV[stage]);
    }
  } else {
    if constexpr (D::groups == 2)
      growConsumerRegisters();
    const int groupRow = 64 * (group - 1);
    OnlineSoftmax<D::head> softmax;
    fullQ.wait(0);
#pragma unroll 1
    for (int step = 0; step < steps; ++step) {
      const int stage = step % D::stages;
      attend<D>(softmax, tileQ + groupRow * rowBytes,
                ring + 2 * stage * D::keyBytes, fullK[stage], fullV[stage],
                step / D::stages, top + groupRow - step * D::keys);
      if (threadIdx.x % 32 == 0)
        empty[stage].arrive();
    }
    softmax.finish(out +
                   size_t(first + top + (threadIdx.x / 32 - 4) * 16) * D::head);
  }
}

struct Shape {
  int heads, length;
};

template <class D>
void forward(Shape s, const bf16 *q, const bf16 *k, const bf16 *v, bf16 *out) {
  const Expected expected(out, 1e-2f, [&] {
    return hostAttention(q, k, v, s.heads, s.length, s.length, D::head,
                         D::causal);
  });
  const auto map = [&](const bf16 *data, int boxRows) {
    return tensorMap(data, s.heads * s.length, D::head, boxRows, 64);
  };
  const Geometry geometry{dim3(s.length / D::rows, s.heads), D::threads,
                          D::sharedBytes};
  if constexpr (D::stages == 1)
    run(expected, wgmmaAttentionPlain<D>, geometry, map(q, D::rows),
        map(k, D::keys), map(v, D::keys), out, s.length);
  else
    run(expected, wgmmaAttentionSpecialised<D>, geometry, map(q, D::rows),
        map(k, D::keys), map(v, D::keys), out, s.length);
}

int main() {
  // Lengths are multiples of 128.
  for (const Shape s : sizes<Shape>({2, 640}, {{2, 128},
                                               {12, 256},
                                               {132, 128},
                                               {8, 768},
                                               {48, 512},
                                               {1, 4096},
                                               {16, 1024},
                                               {2048, 128},
                                               {320, 384},
                                               {128, 1024},
                                               {16, 2048},
                                               {36, 1920},
                                               {64, 2048},
                                               {4, 8192},
                                               {32, 4096},
                                               {3, 16'384}})) {
    Buffers buffers;
    const size_t count = size_t(s.heads) * s.length * 128;
    const bf16 *q = buffers.uniform<bf16>(count, -2, 2),
               *k = buffers.uniform<bf16>(count, -2, 2),
               *v = buffers.uniform<bf16>(count, -1, 1);
    bf16 *out = buffers.zeros<bf16>(count);
    forward<Design<64, 1, 64, 1, false>>(s, q, k, v, out);
    forward<Design<64, 2, 128, 1, true>>(s, q, k, v, out);
    forward<Design<128, 1, 64, 1, true>>(s, q, k, v, out);
    forward<Design<128, 2, 128, 1, false>>(s, q, k, v, out);
    forward<Design<64, 1, 64, 4, true>>(s, q, k, v, out);
    forward<Design<64, 2, 128, 3, false>>(s, q, k, v, out);
    forward<Design<128, 2, 128, 2, false>>(s, q, k, v, out);
    forward<Design<128, 2, 128, 2, true>>(s, q, k, v, out);
  }
  return exitStatus;
}
