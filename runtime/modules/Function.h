// A kernel that a program can name, and what the program has set for it.
#pragma once

#include "models/kernel/features/Occupancy.h"
#include "runtime/modules/Loader.h"
#include "runtime/objects/Object.h"

namespace gpufeat::standin {

class Module;

struct CudaFunction : Object<CudaFunction, cudaKernel_t> {
  CudaFunction(Module &module, std::string name)
      : module(module), name(std::move(name)) {}

  /// Finds its kernel, once: in the user's reports, or else in its module's
  /// PTX. All that follows needs this.
  void read(Loader &loader);
  emulator::Gpu::LoadedKernel &load(Loader &loader);

  const Kernel &kernel() const { return report.kernels.front(); }
  std::uint64_t mostDynamicSharedBytes() const;
  unsigned largestCluster(const Device &device) const;
  /// 0 where the GPU would refuse such blocks.
  unsigned blocksPerSm(const Device &device, std::uint64_t threads,
                       std::uint64_t dynamicSharedBytes) const;
  unsigned mostThreadsPerBlock(const Device &device) const;

  Module &module;
  const std::string name; ///< Mangled.
  Report report;          ///< Of this kernel alone.
  Occupancy uses;         ///< Its registers, static shared memory and stack.
  unsigned ptxArchitecture = 0;
  std::vector<std::size_t> parameterOffsets;

  /// From cudaFuncSetAttribute.
  struct Settings {
    std::optional<std::uint64_t> dynamicSharedBytes;
    std::array<unsigned, 3> cluster{};
    int carveOut = -1, clusterPolicy = 0;
    bool allowsLargeClusters = false;
  } settings;

private:
  void readReported(Loader &loader, FoundKernel found);
  /// Gives its parameters' alignments.
  std::vector<unsigned> readPtx(Loader &loader);

  /// By variable of its program: the address of a global or constant one.
  std::vector<std::uint64_t> variables;
  emulator::Gpu::LoadedKernel *loaded = nullptr;
};

} // namespace gpufeat::standin
