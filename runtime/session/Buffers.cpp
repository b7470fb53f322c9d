#include "runtime/session/Buffers.h"

namespace gpufeat::standin {

std::uint64_t Buffers::freeBytes() const {
  const auto capacity = static_cast<std::uint64_t>(gpu.device.memoryBytes);
  return capacity - std::min(capacity, gpu.memory.bytesIn(Placement::Device));
}

void *Buffers::allocate(std::size_t bytes, Placement placement,
                        unsigned flags) {
  if (bytes == 0)
    return nullptr;
  // Managed memory may be larger than the GPU's.
  const emulator::Allocation *made =
      placement == Placement::Device && bytes > freeBytes()
          ? nullptr
          : gpu.memory.allocate(bytes, placement);
  require(made != nullptr, cudaErrorMemoryAllocation);
  buffers[made->address] = {flags};
  return made->data();
}

void *Buffers::allocateFrom(Pool &pool, std::size_t bytes) {
  void *made = allocate(bytes, pool.placement);
  if (made)
    buffers[addressOf(made)].pool = pool.shared_from_this();
  pool.mostUsedBytes = std::max(pool.mostUsedBytes, pool.usedBytes += bytes);
  return made;
}

std::shared_ptr<GraphBuffer> Buffers::allocateForGraph(std::size_t bytes) {
  require(bytes > 0);
  void *made = allocate(bytes, Placement::Device);
  return buffers[addressOf(made)].ofGraph =
             std::make_shared<GraphBuffer>(GraphBuffer{made, bytes});
}

void Buffers::free(void *pointer, bool ofHost) {
  if (!pointer)
    return;
  const auto found = buffers.find(addressOf(pointer));
  require(found != buffers.end());
  const auto &[address, buffer] = *found;
  const emulator::Allocation &allocation = *gpu.memory.find(address);
  require(allocation.isOwned &&
          (buffer.pool || ofHost == (allocation.placement == Placement::Host)));
  if (buffer.ofGraph) {
    buffer.ofGraph->isAllocated = false;
    if (buffer.ofGraph.use_count() > 1)
      return;
  }
  if (buffer.pool)
    buffer.pool->usedBytes -= allocation.bytes;
  gpu.memory.release(address);
  buffers.erase(found);
}

void Buffers::registerHost(void *start, std::size_t bytes, unsigned flags) {
  require(start && bytes > 0);
  require(gpu.memory.adopt(start, bytes, Placement::Host) != nullptr,
          cudaErrorHostMemoryAlreadyRegistered);
  buffers[addressOf(start)] = {flags};
}

void Buffers::unregisterHost(void *start) {
  const emulator::Allocation *allocation = gpu.memory.find(addressOf(start));
  require(allocation && !allocation->isOwned, cudaErrorHostMemoryNotRegistered);
  require(buffers.erase(addressOf(start)) != 0);
  gpu.memory.release(addressOf(start));
}

unsigned Buffers::hostFlags(const void *pointer) const {
  const emulator::Allocation *allocation = gpu.memory.find(addressOf(pointer));
  require(allocation && allocation->placement == Placement::Host);
  return buffers.at(allocation->address).flags | cudaHostAllocMapped;
}

void Buffers::freeAll() {
  for (const auto &[address, buffer] : std::exchange(buffers, {}))
    gpu.memory.release(address);
}

void Buffers::collect() {
  std::erase_if(buffers, [&](const auto &entry) {
    const std::shared_ptr<GraphBuffer> &buffer = entry.second.ofGraph;
    return buffer.use_count() == 1 && !buffer->isAllocated &&
           gpu.memory.release(entry.first);
  });
}

} // namespace gpufeat::standin
