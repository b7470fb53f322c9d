#include "models/emulator/memory/DeviceMemory.h"

#include <cstdlib>
#include <cstring>
#include <mutex>
#include <sys/mman.h>

namespace gpufeat::emulator {
namespace {

/// Smaller allocations come from the heap: a process has few mappings to spare.
constexpr std::uint64_t kMappedBytes = 64 << 10;

/// With a gap behind it, so that an access just past its end reaches no other.
std::uint64_t roomFor(std::uint64_t bytes) {
  return (bytes + 2 * DeviceMemory::kAlignment - 1) & -DeviceMemory::kAlignment;
}

} // namespace

Allocation *DeviceMemory::allocate(std::uint64_t bytes, Placement placement) {
  if (bytes > Pointer::kMaxOffset)
    return nullptr;
  const std::uint64_t room = roomFor(bytes);
  void *start = bytes < kMappedBytes
                    ? std::aligned_alloc(kAlignment, room)
                    : mmap(nullptr, room, PROT_READ | PROT_WRITE,
                           MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (!start || start == MAP_FAILED)
    return nullptr;
  if (bytes < kMappedBytes)
    std::memset(start, 0, room);
  const std::unique_lock lock(mutex);
  return add({reinterpret_cast<std::uint64_t>(start), bytes, placement});
}

Allocation *DeviceMemory::adopt(void *start, std::uint64_t bytes,
                                Placement placement) {
  const auto address = reinterpret_cast<std::uint64_t>(start);
  if (const Allocation *below = findBelow(address + bytes - 1);
      bytes == 0 || (below && below->address + below->bytes > address))
    return nullptr;
  const std::unique_lock lock(mutex);
  return add({address, bytes, placement, {}, false});
}

Allocation *DeviceMemory::add(Allocation allocation) {
  markChanged(allocation);
  totals[static_cast<int>(allocation.placement)] += allocation.bytes;
  std::unique_ptr<Allocation> &place = allocations[allocation.address];
  place = std::make_unique<Allocation>(std::move(allocation));
  return place.get();
}

bool DeviceMemory::release(std::uint64_t address) {
  const std::unique_lock lock(mutex);
  const auto node = allocations.extract(address);
  if (!node)
    return false;
  Allocation &gone = *released.emplace_back(std::move(node.mapped()));
  totals[static_cast<int>(gone.placement)] -= gone.bytes;
  if (gone.isOwned && gone.bytes < kMappedBytes)
    std::free(gone.data());
  else if (gone.isOwned)
    munmap(gone.data(), roomFor(gone.bytes));
  gone.bytes = 0;
  return true;
}

void DeviceMemory::forgetReleased() {
  const std::unique_lock lock(mutex);
  released.clear();
}

std::uint64_t DeviceMemory::allocateOnHeap(std::uint64_t bytes) {
  const std::scoped_lock lock(heapMutex);
  std::uint64_t address = 0;
  if (const auto spare = heapSpare.extract(bytes))
    address = spare.mapped();
  else if (const Allocation *fresh = allocate(bytes, Placement::Device))
    address = fresh->address;
  if (address != 0)
    heapInUse[address] = bytes;
  return address;
}

bool DeviceMemory::freeOnHeap(std::uint64_t address) {
  const std::scoped_lock lock(heapMutex);
  const auto given = heapInUse.extract(address);
  if (given)
    heapSpare.emplace(given.mapped(), address);
  return !given.empty();
}

Allocation *DeviceMemory::findBelow(std::uint64_t address) const {
  const std::shared_lock lock(mutex);
  const auto above = allocations.upper_bound(address);
  return above == allocations.begin() ? nullptr
                                      : std::prev(above)->second.get();
}

Allocation *DeviceMemory::find(std::uint64_t address) const {
  Allocation *below = findBelow(address);
  return below && below->holds(address, 1) ? below : nullptr;
}

std::vector<Allocation *> DeviceMemory::all() const {
  const std::shared_lock lock(mutex);
  std::vector<Allocation *> list;
  list.reserve(allocations.size());
  for (const auto &entry : allocations)
    list.push_back(entry.second.get());
  return list;
}

std::uint64_t DeviceMemory::bytesIn(Placement placement) const {
  return totals[static_cast<int>(placement)];
}

} // namespace gpufeat::emulator
