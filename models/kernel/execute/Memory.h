// The address space of a launch, and the values that its loads give.
#pragma once

#include "models/base/Error.h"
#include "models/formats/launch/Launch.h"
#include "models/formats/program/Kernel.h"
#include "models/kernel/execute/Lanes.h"
#include "models/kernel/plan/Plan.h"

#include <map>
#include <set>

namespace gpufeat {

constexpr unsigned kRegionBits = 40;

/// It lies mid-region, so that negative offsets stay inside.
constexpr Word baseOfRegion(Word region) {
  return region << kRegionBits | Word{1} << (kRegionBits - 1);
}
/// Region 0 takes every address that lies in no other.
constexpr std::uint32_t regionAmong(std::size_t regions, Word address) {
  const Word region =
      (address & ~(kSharedAddressBit | kLocalAddressBit)) >> kRegionBits;
  return region < regions ? region : 0;
}

/// Each buffer and variable has a region of addresses to itself.
struct MemoryRegion {
  Space space = Space::Global;
  Word base = 0;
  std::span<const std::uint8_t> bytes; ///< Its contents, where they are given.
  const BufferHint *hint = nullptr;
  Placement placement = Placement::Device;
};

/// A loop runs from a pointer into one buffer to a pointer into another.
struct UnknownSpan : Error {
  using Error::Error;
};

class Memory {
public:
  Memory(const Kernel &kernel, const Plan &plan, const Launch &launch);

  std::uint32_t regionOf(Word address) const {
    return regionAmong(regions.size(), address);
  }
  const MemoryRegion &region(std::uint32_t index) const {
    return regions[index];
  }
  std::uint32_t regionCount() const { return regions.size(); }

  /// Throws `UnknownSpan`.
  void checkSpans(const Kernel &kernel) const;

  /// The value of an argument, or the address of a variable or a parameter.
  Word preset(const Instruction &instruction) const;
  /// The region of the texels that a fetch reads, or of a tensor's tiles.
  std::uint32_t imageOf(ValueId access) const {
    return ownRegions[plan.steps.accessNumbers[access]];
  }

  /// The bytes from there on, where the launch gives them.
  std::optional<Word> givenAt(Word address) const;
  /// What `value`, a load or a part of one, reads at `address + offset`.
  void read(ValueId value, Lanes &result, const Lanes &address, Word offset,
            Space space, const Mask &mask);
  /// What an atomic finds in memory.
  void exchange(ValueId atomic, Lanes &result, const Lanes &address,
                const Lanes &operand, const Mask &mask);
  /// Remembers what the kernel puts in shared or local memory.
  void write(const Lanes &value, Type type, const Lanes &address, Word offset,
             Space space, const Mask &mask);
  /// Forgets that, for a new thread block.
  void startBlock(std::uint64_t index);

  /// The mean length of a loop whose ends are read from a buffer.
  double rowLength(std::uint32_t loop) const;
  /// Indices read from a buffer are taken to lie below this.
  Word indexRange = 1;
  /// By loop: the trip count that the user gave, or 0.
  std::vector<double> hintedTrips;
  /// By value: whether a guess has been made for it.
  std::vector<bool> guessed;
  bool hasGuessed = false;
  /// What a loop advances besides its inductions: by access, the rounds that a
  /// counter has served; then the clock.
  std::vector<Word> counters;

private:
  struct Cell {
    Word key = 0, value = 0;
  };

  /// Where the last of an array's buffers starts, and how far on the next does.
  struct Neighbours {
    Word last = 0, spacing = 0;
  };

  // AddressSpace.cpp
  std::uint32_t addRegion(Space space, Word offset = 0);
  void placeArguments(const Kernel &kernel, const Launch &launch);
  void placeVariables(const Program &program, const Launch &launch);
  void placeContents();
  /// Puts its address in place of a pointer, and gives its region.
  std::uint32_t placePointer(std::uint8_t *bytes, bool known,
                             Neighbours *array);

  void readStruct(ValueId value, const MemoryRegion &region,
                  const Word *addresses, Word offset, std::uint32_t lanes,
                  Word *out);
  void guess(ValueId value, const Word *addresses, Word offset, Word *out);
  Cell &cell(Word address, Type type, Space space, unsigned thread, Word &key);

  const Plan &plan;
  std::vector<MemoryRegion> regions;
  /// With our own pointers.
  std::vector<std::vector<std::uint8_t>> arguments, structs;
  std::set<Word> hintedPointers;
  std::map<Word, Word> bufferStarts; ///< By `Pointer::startOf`.
  std::vector<std::uint32_t> parameterRegions, variableRegions, ownRegions;
  /// By address value and offset: atomics on one place share a counter.
  std::map<std::pair<ValueId, std::int64_t>, std::uint32_t> counterNumbers;
  std::vector<Cell> cells;
  Word generation = 0, block = 0, blocks = 0, threads = 0;
};

} // namespace gpufeat
