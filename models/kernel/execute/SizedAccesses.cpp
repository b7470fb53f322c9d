// Accesses whose length is a value: copies that may read nothing, and bulk
// ones.
#include "models/kernel/execute/Executor.h"

namespace gpufeat {
namespace {

/// No copy can be larger than shared memory.
constexpr Word kMaxBulkBytes = 256 << 10;

} // namespace

/// As the requests of a warp whose lanes take 16 bytes each, in a row.
void Executor::recordBulk(ValueId id, Space space, Word address, Word bytes,
                          unsigned warp) {
  WarpWords addresses;
  for (Word done = 0; done < bytes; done += Word{kWarpSize} * kBulkLaneBytes) {
    const Word lanes = (bytes - done + kBulkLaneBytes - 1) / kBulkLaneBytes;
    for (Word lane = 0; lane < kWarpSize; ++lane)
      addresses[lane] = address + done + lane * kBulkLaneBytes;
    Mask mask;
    mask.add(warp, lanes >= kWarpSize ? kAllLanes : (1U << lanes) - 1);
    record(id, space, {addresses.data(), Lanes::SameInEachWarp}, mask);
  }
  steps += bytes / kWarpSize / kBulkLaneBytes / 4;
}

void Executor::runSized(ValueId id, const Mask &mask) {
  const Instruction &each = plan.data.code[id];
  const Lanes &address = value(each.operands[0]),
              &bytes = value(each.operands[1]);
  const Space space = spaceOf(id, address, mask);
  Mask moving;
  for (const unsigned warp : SetBits{mask.warps})
    for (const unsigned lane : SetBits{mask.lanes[warp]}) {
      Word start = address.warp(warp)[lane],
           length = std::min(bytes.warp(warp)[lane], kMaxBulkBytes);
      if (each.has(Tiled)) {
        Tensors::Coordinates at{};
        for (std::size_t axis = 0;
             axis < std::min(at.size(), each.operands.size() - 2); ++axis)
          at[axis] =
              signExtend(value(each.operands[axis + 2]).warp(warp)[lane], 32);
        const Tensors::Tile tile =
            tensors.locate(memory, id, start + each.immediate, length, at);
        start = tile.address - each.immediate;
        length = tileBytes = std::min(tile.bytes, kMaxBulkBytes);
      } else if (each.has(Free) && id > 0 &&
                 plan.data.code[id - 1].has(Tiled)) {
        length = tileBytes; // The tile's side in shared memory.
      }
      if (each.has(Bulk))
        recordBulk(id, space, start, length, warp);
      else if (length != 0)
        moving.add(warp, 1U << lane);
    }
  steps += std::popcount(mask.warps);
  if (!moving.empty())
    record(id, space, address, moving);
}

} // namespace gpufeat
