// The memory that kernels can reach. It lies in the process's own address
// space, so an address on the GPU is an ordinary pointer.
#pragma once

#include "models/formats/launch/Pointer.h"

#include <atomic>
#include <map>
#include <memory>
#include <mutex>
#include <shared_mutex>
#include <string>
#include <vector>

namespace gpufeat::emulator {

struct Allocation {
  std::uint64_t address = 0, bytes = 0;
  Placement placement = Placement::Device;
  std::string name;    ///< Of a variable; empty for a buffer.
  bool isOwned = true; ///< False for the program's own memory.
  /// Changes whenever its contents do. No two allocations ever share one.
  std::uint64_t version = 0;
  /// A launch that was not computed may have written it.
  bool isStale = false;
  bool isConstant = false; ///< It is a variable in constant memory.

  bool holds(std::uint64_t first, std::uint64_t length) const {
    return first - address <= bytes && length <= bytes - (first - address);
  }
  std::uint8_t *data() const {
    // NOLINTNEXTLINE(performance-no-int-to-ptr)
    return reinterpret_cast<std::uint8_t *>(address);
  }
};

/// Safe to call from several threads.
class DeviceMemory {
public:
  static constexpr std::uint64_t kAlignment = 512;

  /// Zeros, which take no room until they are written. Null where the machine
  /// has no address space left.
  Allocation *allocate(std::uint64_t bytes, Placement placement);
  /// Lets kernels reach memory that the program has. Null where it overlaps an
  /// allocation.
  Allocation *adopt(void *start, std::uint64_t bytes, Placement placement);
  /// False where no allocation starts there. Its record stays, with no bytes,
  /// until `forgetReleased`: a kernel may free what another block has touched.
  bool release(std::uint64_t address);
  void forgetReleased();

  /// A kernel's `malloc`: the address, or 0.
  std::uint64_t allocateOnHeap(std::uint64_t bytes);
  /// A kernel's `free`. The allocation stays, to be given out again, since
  /// running thread blocks refer to it. False where it was not given out.
  bool freeOnHeap(std::uint64_t address);

  /// The one that holds this byte, or null.
  Allocation *find(std::uint64_t address) const;
  /// The last that starts at or below the address, or null.
  Allocation *findBelow(std::uint64_t address) const;
  std::vector<Allocation *> all() const;
  std::uint64_t bytesIn(Placement placement) const;
  void markChanged(Allocation &allocation) { allocation.version = ++versions; }

private:
  Allocation *add(Allocation allocation);

  mutable std::shared_mutex mutex;
  std::map<std::uint64_t, std::unique_ptr<Allocation>> allocations;
  std::vector<std::unique_ptr<Allocation>> released;
  std::array<std::atomic<std::uint64_t>, 3> totals{}; ///< By placement.
  std::atomic<std::uint64_t> versions = 0;
  std::mutex heapMutex;
  std::map<std::uint64_t, std::uint64_t> heapInUse;      ///< Bytes by address.
  std::multimap<std::uint64_t, std::uint64_t> heapSpare; ///< The reverse.
};

} // namespace gpufeat::emulator
