#include "models/kernel/execute/Frame.h"

#include "models/kernel/execute/Arithmetic.h"

namespace gpufeat {

void Frame::layOut(const Dataflow &data, const Steps &steps,
                   std::uint32_t callee, unsigned warps) {
  const Steps::Frame &layout = steps.frames[callee];
  function = callee;
  entry = data.entries[function];
  waiting.assign(data.entries[function + 1] - entry, {});
  storage.assign(bytesFor(layout, warps) / sizeof(WarpWords), {});
  slots.resize(layout.slots);
  WarpWords *next = storage.data();
  for (std::uint32_t slot = 0; slot < layout.slots; ++slot) {
    slots[slot] = {next->data()};
    next += slot < layout.wide ? warps : 1;
  }
}

/// The parts of a call's result stand right after it.
void Frame::giveResults(const Dataflow &data, const Steps &steps,
                        const Instruction &last, const Mask &mask,
                        Frame &caller, unsigned warps) {
  for (ValueId part = call + 1;
       data.code[part].op == Op::Part && data.code[part].operands[0] == call;
       ++part)
    if (const auto position =
            static_cast<std::size_t>(data.code[part].immediate);
        steps.slots[part] != kNone && position < last.operands.size())
      move(caller.slots[steps.slots[part]],
           slots[steps.slots[last.operands[position]]], mask, returned, warps);
  returned = true;
}

ThreadPlaces::ThreadPlaces(const Kernel &kernel, const Launch &launch)
    : launch(launch), cluster(clusterOf(kernel, launch)),
      warps((launch.block.volume() + kWarpSize - 1) / kWarpSize) {
  for (unsigned warp = 0; warp < warps; ++warp) {
    const std::uint64_t rest =
        launch.block.volume() - std::uint64_t{warp} * kWarpSize;
    all.add(warp, rest >= kWarpSize ? kAllLanes : (1U << rest) - 1);
  }
  Dim3 id{0, 0, 0};
  for (auto &axis : ids)
    axis.reserve(std::size_t{warps} * kWarpSize);
  for (unsigned thread = 0; thread < warps * kWarpSize; ++thread) {
    ids[0].push_back(id.x);
    ids[1].push_back(id.y);
    ids[2].push_back(id.z);
    ++id.x;
    if (id.x == launch.block.x)
      id = {0, id.y + 1, id.z};
    if (id.y == launch.block.y)
      id = {0, 0, id.z + 1};
  }
}

void ThreadPlaces::read(SpecialRegister name, const Dim3 &blockId,
                        Lanes &result) const {
  using enum SpecialRegister;
  const auto axisOf = [&](const Dim3 &size) {
    return std::array{size.x, size.y, size.z}[static_cast<int>(name) % 3];
  };
  if (name <= ThreadZ && axisOf(launch.block) > 1) {
    const bool repeats = name == ThreadX && kWarpSize % launch.block.x == 0;
    result.shape = repeats ? Lanes::SameInEachWarp : Lanes::Varying;
    std::copy_n(ids[static_cast<int>(name)].begin(),
                (repeats ? 1 : warps) * kWarpSize, result.data);
  } else if (name >= ClusterSizeX) {
    result.fill(name == ClusterSizeX   ? cluster.x
                : name == ClusterSizeY ? cluster.y
                                       : cluster.z);
  } else if (name == Lane) {
    result.shape = Lanes::SameInEachWarp;
    std::iota(result.data, result.data + kWarpSize, 0);
  } else if (name == Warp) {
    result.shape = Lanes::Varying;
    for (unsigned warp = 0; warp < warps; ++warp)
      std::fill_n(result.warp(warp), kWarpSize, warp);
  } else {
    result.fill(name <= ThreadZ      ? 0
                : name <= BlockSizeZ ? axisOf(launch.block)
                : name <= BlockZ     ? axisOf(blockId)
                : name <= GridSizeZ  ? axisOf(launch.grid)
                                     : launch.dynamicSharedBytes);
  }
}

} // namespace gpufeat
