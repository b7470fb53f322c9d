// The memory that one thread block sees, with every access checked.
//
// A generic address is a pointer of the process, unless it has the bit of
// shared or of local memory. The low 32 bits of a shared one are an offset,
// with the block's rank in its cluster above it, as on the GPU.
#pragma once

#include "models/emulator/memory/DeviceMemory.h"
#include "models/emulator/memory/Fault.h"
#include "models/formats/program/Program.h"
#include "models/kernel/execute/Lanes.h"

#include <span>

namespace gpufeat::emulator {

enum class Use : std::uint8_t { Read, Write, Update };

constexpr unsigned kRankShift = 24;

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
  bool isRead = false, isChanged = false;
  Word low = ~Word{0}, high = 0;
};

class BlockMemory {
public:
  /// Throws `Fault`. It checks no alignment. In local memory, the bytes must
  /// lie within one aligned word of 8. `thread` counts within the block.
  std::uint8_t *reach(Word address, Word bytes, Use use, unsigned thread);
  /// These take any length in any memory.
  void read(Word address, std::span<std::uint8_t> to, unsigned thread);
  void write(Word address, std::span<const std::uint8_t> from, unsigned thread);

  /// A warp's plain load or store of up to 8 bytes a lane, at `addresses` plus
  /// `offset`. `recent` is where the instruction's last access lay.
  void load(const Word *addresses, Word offset, bool isShared, unsigned bytes,
            unsigned warp, std::uint32_t lanes, Touched *&recent, Word *to);
  void store(const Word *addresses, Word offset, bool isShared, unsigned bytes,
             unsigned warp, std::uint32_t lanes, Touched *&recent,
             const Word *from);
  /// Gives each thread at least so much local memory.
  void growLocal(Word bytes);

  DeviceMemory *device = nullptr;
  std::map<Word, Touched> *touched = nullptr; ///< By the allocation's address.
  /// The shared memory of the cluster's blocks, one after another.
  std::span<std::uint8_t> shared;
  Word sharedBytes = 0; ///< Of each.
  unsigned rank = 0, threads = 0;

private:
  Touched &touch(Word address, Word bytes, Use use);
  template <class Cell, bool kStores, class Values>
  void move(const Word *addresses, Word offset, bool isShared, unsigned warp,
            std::uint32_t lanes, Touched *&recent, Values values);

  Touched *last = nullptr;
  std::vector<Word> local; ///< Word by word, and within that by thread.
};

} // namespace gpufeat::emulator
