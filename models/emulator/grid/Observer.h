// Notes what the thread blocks of a launch do, for its prediction.
//
// Every block's basic blocks are counted, so the work and its imbalance are
// exact. Analysing addresses costs more than computing, so only a sample of
// blocks is *traced*, and what their requests cost is scaled to the exact
// number of requests. An access that no traced block makes is analysed the
// first few times that any block does.
//
// The cache model wants each buffer in a region of addresses to itself. The
// kernel's arguments and variables have one each; what it reaches through
// pointers in memory shares one more.
#pragma once

#include "models/emulator/grid/Code.h"
#include "models/kernel/execute/Totals.h"

#include <mutex>
#include <set>

namespace gpufeat::emulator {

class Observer {
public:
  /// What one host thread has seen.
  struct Share {
    Totals totals;
    Trace strays; ///< Accesses of blocks that are not traced.
    PatternCache patterns;
    std::vector<std::uint32_t> requests; ///< By access: how many were made.
    std::vector<double> waited; ///< By loop: warps that polled in vain.
    std::vector<Word> room;
    std::map<const Allocation *, Word> shifts;
  };

  /// `named` are the allocations that the arguments and variables point into.
  Observer(const Code &code, const ThreadPlaces &places,
           const DeviceMemory &memory, const Allocation &parameters,
           std::span<Allocation *const> named);

  Share &addShare();
  Trace blankTrace(bool isTraced) const;
  bool isTraced(std::uint64_t block) const { return traced.contains(block); }
  /// `visit` is as in `Event`.
  void access(Share &share, Trace &trace, ValueId id, const Frame &frame,
              const Mask &mask, std::uint32_t visit);
  void finishBlock(Share &share, std::uint64_t index, Trace &trace);
  Execution finish(const TouchedAllocations &touched);

private:
  struct TracedBlock {
    Trace trace;
    double work = 0, weight = 0; ///< No weight for a mere neighbour.
  };

  /// What takes an allocation's addresses into its region.
  Word shiftOf(const Allocation *allocation);
  Space translate(Share &share, ValueId id, const Lanes &address,
                  const Mask &mask);
  void dropWaiting(Execution &execution) const;
  void shareQueue(Execution &execution) const;

  const Code &code;
  const ThreadPlaces &places;
  const DeviceMemory &memory;
  const Allocation &parameters;
  std::vector<Execution::Region> regions;
  std::map<ValueId, std::uint32_t> images; ///< By a texture's handle.
  std::map<std::uint64_t, TracedBlock> traced;
  std::mutex mutex;
  std::deque<Share> shares;
  std::map<const Allocation *, Word> shifts;
  Word nextUnnamed = 0;
};

} // namespace gpufeat::emulator
