#include "models/kernel/features/Occupancy.h"

#include "models/base/Error.h"
#include "models/kernel/execute/Lanes.h"

namespace gpufeat {
namespace {

constexpr std::uint64_t kMaxThreadsPerBlock = 1024, kMaxBlockZ = 64;
constexpr std::uint64_t kMaxGridX = 0x7fffffff, kMaxGridYZ = 65535;
/// Registers are handed to a warp in these units, from one scheduler's file.
constexpr unsigned kRegisterUnit = 256, kSchedulers = 4;
/// ptxas keeps most kernels to this, which allows full occupancy.
constexpr unsigned kUsualRegisters = 32;
/// The sizes in KiB at which the driver can split shared memory from L1.
constexpr std::array<unsigned, 10> kCarveOutsKib{8,   16,  32,  64,  100,
                                                 132, 164, 196, 228, 256};

std::uint64_t roundUp(std::uint64_t value, std::uint64_t unit) {
  return (value + unit - 1) / unit * unit;
}

void checkGeometry(const Kernel &kernel, const Launch &launch) {
  const Dim3 &grid = launch.grid, &block = launch.block;
  if (std::min({grid.x, grid.y, grid.z}) == 0)
    throw Error("the grid {}x{}x{} is empty", grid.x, grid.y, grid.z);
  if (std::min({block.x, block.y, block.z}) == 0)
    throw Error("the block {}x{}x{} is empty", block.x, block.y, block.z);
  if (std::max({block.x, block.y, block.z}) > kMaxThreadsPerBlock ||
      block.volume() > kMaxThreadsPerBlock)
    throw Error("block too large: {}x{}x{} threads, and at most {} fit",
                block.x, block.y, block.z, kMaxThreadsPerBlock);
  if (block.z > kMaxBlockZ)
    throw Error("block too large: its z is {}, and at most {} is allowed",
                block.z, kMaxBlockZ);
  if (kernel.maxThreadsPerBlock != 0 &&
      block.volume() > kernel.maxThreadsPerBlock)
    throw Error(
        "block too large: {} threads, and the kernel's launch bounds allow {}",
        block.volume(), kernel.maxThreadsPerBlock);
  if (grid.x > kMaxGridX || std::max(grid.y, grid.z) > kMaxGridYZ)
    throw Error(
        "grid too large: {}x{}x{} blocks, and at most {}x{}x{} are allowed",
        grid.x, grid.y, grid.z, kMaxGridX, kMaxGridYZ, kMaxGridYZ);
  if (const auto [x, y, z] = clusterOf(kernel, launch);
      std::min({x, y, z}) == 0 || grid.x % x != 0 || grid.y % y != 0 ||
      grid.z % z != 0)
    throw Error("the grid {}x{}x{} is no multiple of its cluster, {}x{}x{}",
                grid.x, grid.y, grid.z, x, y, z);
  if (const std::uint64_t blocks = clusterOf(kernel, launch).volume();
      blocks > kLargestCluster)
    throw Error("its cluster has {} blocks, and may have {}", blocks,
                kLargestCluster);
}

Occupancy resourcesOf(const Kernel &kernel) {
  Occupancy occupancy{.registers = kUsualRegisters};
  if (kernel.resources && kernel.optimised) {
    occupancy.registers = kernel.resources->registers;
    occupancy.stackBytes = kernel.resources->stackBytes;
  }
  std::uint64_t shared = 0, stack = 0;
  if (kernel.program)
    for (const Variable &variable : kernel.program->variables) {
      shared += variable.space == Space::Shared ? variable.bytes : 0;
      stack += variable.space == Space::Local ? variable.bytes : 0;
    }
  constexpr std::uint64_t kBeyondAnyGpu = 1U << 30;
  // A cubin for separate linking has not yet placed its shared arrays.
  const bool placed =
      kernel.resources && kernel.resources->staticSharedBytes != 0;
  occupancy.staticSharedBytes = placed ? kernel.resources->staticSharedBytes
                                       : std::min(shared, kBeyondAnyGpu);
  if (!kernel.resources || !kernel.optimised)
    occupancy.stackBytes = std::min(stack, kBeyondAnyGpu);
  return occupancy;
}

} // namespace

Occupancy findOccupancy(const Kernel &kernel, const Launch &launch,
                        const Device &device) {
  checkGeometry(kernel, launch);
  Occupancy occupancy = resourcesOf(kernel);
  const unsigned warps = occupancy.warpsPerBlock =
      roundUp(launch.block.volume(), kWarpSize) / kWarpSize;

  // Another compiler's count is no reason to refuse a launch.
  if (kernel.outdated == Kernel::Outdated::Compiler)
    occupancy.registers =
        std::min<unsigned>(occupancy.registers,
                           device.registersPerSm / roundUp(warps, kSchedulers) /
                               kRegisterUnit * kRegisterUnit / kWarpSize);
  const std::uint64_t perWarp =
      roundUp(std::max<std::uint64_t>(occupancy.registers, 1) * kWarpSize,
              kRegisterUnit);
  const std::uint64_t byRegisters =
      device.registersPerSm / kSchedulers / perWarp * kSchedulers / warps;
  if (byRegisters == 0)
    throw Error("too many registers: {} threads with {} each, and {} has {} "
                "for a block",
                launch.block.volume(), occupancy.registers, device.id,
                device.registersPerSm);

  const std::uint64_t dynamic =
      std::min<std::uint64_t>(launch.dynamicSharedBytes, 1ULL << 62);
  const std::uint64_t shared = occupancy.staticSharedBytes + dynamic;
  if (shared > std::max<std::uint64_t>(device.maxSharedBytesPerBlock,
                                       kSharedBytesWithoutOptIn))
    throw Error("too much shared memory: {} bytes, and {} allows a block {}",
                shared, device.id, device.maxSharedBytesPerBlock);
  const std::uint64_t allocated =
      roundUp(shared + device.reservedSharedBytesPerBlock,
              device.architecture >= 80 ? 128 : 256);

  const unsigned tensorColumns =
      kernel.program ? kernel.program->tensorColumns : 0;
  const std::array<std::pair<std::uint64_t, std::string_view>, 5> limits{
      {{device.maxThreadsPerSm / kWarpSize / warps, "warps"},
       {device.maxBlocksPerSm, "blocks"},
       {byRegisters, "registers"},
       {allocated == 0 ? device.maxBlocksPerSm
                       : device.sharedBytesPerSm / allocated,
        "shared"},
       {tensorColumns == 0 ? device.maxBlocksPerSm
                           : kTensorMemoryColumns / tensorColumns,
        "tensor-memory"}}};
  const auto &[blocks, limiter] = *std::ranges::min_element(
      limits, {}, [](const auto &limit) { return limit.first; });
  if (blocks == 0)
    throw Error(
        "no block of this launch fits a multiprocessor of {}, for want of {}",
        device.id, limiter);
  occupancy.blocksPerSm = blocks;
  occupancy.limiter = limiter;

  const auto *carveOut = std::ranges::find_if(kCarveOutsKib, [&](unsigned kib) {
    return kib * 1024ULL >= allocated * occupancy.blocksPerSm;
  });
  const double taken =
      carveOut == kCarveOutsKib.end()
          ? device.sharedBytesPerSm
          : std::min(*carveOut * 1024, device.sharedBytesPerSm);
  occupancy.l1Bytes =
      std::max<double>(device.l1AndSharedBytesPerSm - taken, 8 * 1024);
  if (launch.cooperative)
    checkResident(launch, occupancy, device);
  return occupancy;
}

void checkResident(const Launch &launch, const Occupancy &occupancy,
                   const Device &device) {
  const std::uint64_t most =
      std::uint64_t{occupancy.blocksPerSm} * device.multiprocessors;
  if (launch.grid.volume() > most)
    throw Error("cooperative launch too large: {} blocks must all run at once, "
                "and {} holds {}",
                launch.grid.volume(), device.id, most);
}

} // namespace gpufeat
