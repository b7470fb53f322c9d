// The effective capacity of L2: one wave of blocks goes over a buffer again and
// again, and the bandwidth drops where the buffer stops fitting. L2 has two
// halves, and data that SMs on both sides read takes room in each.
#include "probe.cuh"

using namespace probe;

constexpr unsigned kBlock = 1024;

enum class Access { Read, Write, Copy, Update };

/// With a `rotation` of zero a block keeps to its own share of the buffer;
/// otherwise it moves on by that many shares in each pass. A copy goes from the
/// first `count` elements to the next.
template <Access A>
__global__ void __launch_bounds__(kBlock, 2)
    wrapAround(unsigned count, unsigned passes, unsigned rotation, uint4 *data,
               unsigned *out) {
  unsigned seen = 0;
  for (unsigned pass = 0; pass < passes; ++pass) {
    const unsigned share = (blockIdx.x + pass * rotation) % gridDim.x;
#pragma unroll 2
    for (unsigned i = share * kBlock + threadIdx.x; i < count;
         i += gridDim.x * kBlock) {
      if constexpr (A == Access::Read) {
        seen += digest(__ldcg(data + i));
      } else if constexpr (A == Access::Write) {
        data[i] = splat<uint4>(i + pass);
      } else if constexpr (A == Access::Copy) {
        data[count + i] = __ldcg(data + i);
      } else {
        const uint4 v = __ldcg(data + i);
        data[i] = {v.x + 1, v.y + 1, v.z + 1, v.w + 1};
      }
    }
  }
  if constexpr (A == Access::Read)
    out[globalThread()] = seen;
}

/// Every block reads the whole buffer, starting `stagger` elements after the
/// block before it.
__global__ void __launch_bounds__(kBlock)
    readEverything(unsigned count, unsigned stagger, const uint4 *data,
                   unsigned *out) {
  const unsigned start = blockIdx.x * stagger;
  unsigned seen = 0;
#pragma unroll 4
  for (unsigned i = start + threadIdx.x; i < start + count; i += kBlock)
    seen += digest(__ldcg(data + (i < count ? i : i - count)));
  out[globalThread()] = seen;
}

int main() {
  constexpr std::size_t mostBytes = 200 * MiB, trafficBytes = 800 * MiB;
  Buffers buffers;
  auto *data = reinterpret_cast<uint4 *>(
      buffers.uniform<unsigned>(mostBytes / sizeof(unsigned), 0, 4e9));
  unsigned *out = buffers.zeros<unsigned>(residentThreads());
  const int grid = 2 * sms();

  for (std::size_t size : {1, 4, 8, 12, 16, 20, 24, 28, 32, 36, 40, 44, 48, 56,
                           64, 80, 100, 140, 200}) {
    const unsigned count = size * MiB / sizeof(uint4);
    const unsigned passes =
        std::min<unsigned>(trafficBytes / (size * MiB), 200);
    for (unsigned rotation : {0, 37}) {
      measure([&] {
        wrapAround<Access::Read>
            <<<grid, kBlock>>>(count, passes, rotation, data, out);
      });
      measure([&] {
        wrapAround<Access::Write>
            <<<grid, kBlock>>>(count, passes, rotation, data, out);
      });
    }
    measure([&] {
      wrapAround<Access::Copy>
          <<<grid, kBlock>>>(count / 2, passes, 0, data, out);
    });
    measure([&] {
      wrapAround<Access::Update><<<grid, kBlock>>>(count, passes, 0, data, out);
    });
    // A single pass finds only what the launch before left in L2.
    measure([&] {
      wrapAround<Access::Read><<<grid, kBlock>>>(count, 1, 0, data, out);
    });
    if (size > 80)
      continue;
    for (unsigned stagger : {0u, count / sms() / 32 * 32})
      measure([&] {
        readEverything<<<sms(), kBlock>>>(count, stagger, data, out);
      });
  }
}
