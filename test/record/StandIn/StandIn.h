// A stand-in for the CUDA driver and CUPTI, for machines without a GPU: what a
// program does to it. Its events come in the order seen on an H100.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#pragma GCC visibility push(default)
namespace standin {

struct Kernel {
  const char *name;
  std::vector<std::size_t> parameterBytes;
};

enum class Call { Plain, Extended, Cooperative, Packed, Captured, Lost };

struct Launch {
  const Kernel *kernel;
  std::vector<void *> arguments;
  std::int32_t grid = 1, block = 32;
  std::uint64_t durationNs = 1000; ///< 0 for a record without times.
  std::uint32_t gpu = 0, stream = 7;
  Call call = Call::Plain;
  std::uint32_t cluster = 0; ///< Blocks along x; 0 for no clusters.
};

enum class Memory { Device, Pinned, Managed };

/// Loads the library that CUDA_INJECTION64_PATH names. With STANDIN_PROFILER
/// set, another profiler has subscribed first. STANDIN_GPU names the first GPU.
void initialise();
void launch(const Launch &launch);
void copyToDevice(std::uint64_t bytes);
void dropRecords(std::size_t count);
void unloadModule();
/// Makes host memory count as an allocation of CUDA's.
void allocate(const void *data, std::size_t bytes,
              Memory memory = Memory::Device);
/// Fills the 128 bytes of `map`, for tiles of 64 by 8 of 1024 by 512 floats.
void encodeTensorMap(void *map, void *tensor);

/// A graph of one kernel. There is one executable, which the latest
/// instantiation makes and an update changes.
void instantiateGraph(const Launch &node);
void updateGraph(const Launch &node);
void launchGraph();

} // namespace standin
#pragma GCC visibility pop
