// The memory that one thread block sees, with every access checked.
//
// A generic address is a pointer of the process, unless it has the bit of
// shared or of local memory. The low 32 bits of a shared one are an offset,
// with the block's rank in its cluster above it, as on the GPU.
#pragma once

#include "models/emulator/memory/DeviceMemory.h"
#include "models/emulator/memory/Fault.h"
#include "models/formats/program/Program.h"
#include "models/kernel/execute/Trace.h"

#include <span>

namespace gpufeat::emulator {

enum class Use : std::uint8_t { Read, Write, Update };

constexpr unsigned kRankShift = 24, kMaxRanks = 256;

/// The generic address for the operand of an instruction that names shared
/// memory.
constexpr Word inShared(Word address) {
  return kSharedAddressBit | (address & 0xffffffff);
}
/// The same place in another block of the cluster.
constexpr Word inBlock(Word address, Word rank) {
  return (address & ~(Word{0xff} << kRankShift)) | rank << kRankShift;
}

/// What the thread blocks of one host thread have touched of an allocation.
struct Touched {
  Allocation *allocation = nullptr;
  Extent read, written;
  bool isChanged = false;
};
using TouchedAllocations = std::map<Allocation *, Touched>;

/// Thrown where a kernel reads what was not computed.
struct StaleRead {};

/// A plain load or store of one number for each lane.
struct ScalarAccess {
  Word offset = 0; ///< Added to each address.
  unsigned bytes = 0, alignment = 0;
  bool isShared = false;
  Touched *recent = nullptr; ///< Where it last lay.
};

class BlockMemory {
public:
  /// Throws `Fault`. It checks no alignment. In local memory, the bytes must
  /// lie within one aligned word of 8. `thread` counts within the block.
  std::uint8_t *reach(Word address, Word bytes, Use use, unsigned thread);
  /// These take any length in any memory.
  void read(Word address, std::span<std::uint8_t> to, unsigned thread);
  void write(Word address, std::span<const std::uint8_t> from, unsigned thread);

  void load(ScalarAccess &access, const Word *addresses, unsigned warp,
            std::uint32_t lanes, Word *to);
  void store(ScalarAccess &access, const Word *addresses, unsigned warp,
             std::uint32_t lanes, const Word *from);
  /// Gives each thread at least so much local memory.
  void growLocal(Word bytes);

  DeviceMemory *device = nullptr;
  Allocation *parameters = nullptr; ///< The kernel's, which `device` lacks.
  TouchedAllocations *touched = nullptr;
  /// The shared memory of the cluster's blocks, one after another.
  std::span<std::uint8_t> shared;
  Word sharedBytes = 0;   ///< Of each.
  Word reservedBytes = 0; ///< At its start, for the driver.
  unsigned rank = 0;
  unsigned threads = 0; ///< Of the block, in whole warps.

private:
  /// These give null where the bytes do not all lie in one allocation, or in
  /// one block's shared memory.
  Touched *find(Word address, Word bytes);
  std::uint8_t *findShared(Word address, Word bytes) const;
  template <class Values>
  void move(ScalarAccess &access, const Word *addresses, unsigned warp,
            std::uint32_t lanes, Values values);

  Touched *last = nullptr;
  std::vector<Word> local; ///< Word by word, and within that by thread.
};

} // namespace gpufeat::emulator
