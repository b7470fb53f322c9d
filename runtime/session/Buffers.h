// The memory that a program allocates, within the GPU's capacity.
#pragma once

#include "models/emulator/gpu/Gpu.h"
#include "runtime/objects/Object.h"
#include "runtime/objects/Work.h"

#include <unordered_map>

namespace gpufeat::standin {

/// It keeps nothing in reserve, since an allocation costs no time here.
struct Pool : Object<Pool, cudaMemPool_t, cudaErrorInvalidValue>,
              std::enable_shared_from_this<Pool> {
  explicit Pool(Placement placement) : placement(placement) {}

  const Placement placement;
  std::uint64_t usedBytes = 0, mostUsedBytes = 0;
  std::map<cudaMemPoolAttr, std::uint64_t> settings;
};

class Buffers {
public:
  explicit Buffers(emulator::Gpu &gpu) : gpu(gpu) {}

  /// Null for no bytes. `flags` are those of cudaHostAlloc.
  void *allocate(std::size_t bytes, Placement placement, unsigned flags = 0);
  void *allocateFrom(Pool &pool, std::size_t bytes);
  std::shared_ptr<GraphBuffer> allocateForGraph(std::size_t bytes);
  /// Refuses what does not start a buffer, or one of the other side.
  void free(void *pointer, bool ofHost);

  void registerHost(void *start, std::size_t bytes, unsigned flags);
  void unregisterHost(void *start);
  unsigned hostFlags(const void *pointer) const;

  std::uint64_t freeBytes() const;
  void freeAll();
  /// Frees those of graphs that are gone.
  void collect();

private:
  struct Buffer {
    unsigned flags = 0;
    std::shared_ptr<Pool> pool;
    std::shared_ptr<GraphBuffer> ofGraph;
  };

  emulator::Gpu &gpu;
  std::unordered_map<std::uint64_t, Buffer> buffers; ///< By address.
};

} // namespace gpufeat::standin
