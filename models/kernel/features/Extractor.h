// The state of working out one launch's features.
#pragma once

#include "models/kernel/features/Extraction.h"

#include <map>

namespace gpufeat {

class Extractor {
public:
  Extractor(const Kernel &kernel, const Plan &plan, const Launch &launch,
            const Device &device, const Evidence &evidence, const Costs &costs);
  Features run();

private:
  static constexpr double kInstructionBytes = 16;

  static double ratio(double part, double whole) {
    return whole > 0 ? part / whole : 0;
  }
  double warps() const { return f.blocks * f.warpsPerBlock; }

  // Extraction.cpp
  void addGeometry();

  // InstructionFeatures.cpp
  double passesPerIteration(BlockId block) const;
  double rolledShare(BlockId block) const;
  void addInstructions();

  // MemoryFeatures.cpp
  bool isSummedInWarp(const Instruction &each) const;
  const Retry *retryAt(ValueId id) const;
  void addRetries(ValueId id, const AccessCounts &counts);
  void addSharedAccess(ValueId id, const AccessCounts &counts,
                       const BlockCost &cost);
  void addContention(bool real, const AccessCounts &counts,
                     const Traffic::Access &path, double passes);
  void addGlobalAccess(ValueId id, const AccessCounts &counts,
                       const Traffic::Access &path);
  void addConstantAccess(const Instruction &each, const AccessCounts &counts);
  void addAccess(std::size_t access);
  void addTraffic();

  // LatencyFeatures.cpp
  void addLatency();

  const Kernel &kernel;
  const Launch &launch;
  const Device &device;
  const Plan &plan;
  const Costs &costs;
  const Occupancy &occupancy;
  const Execution &execution;
  const Traffic &traffic;
  Features f;
  double loadedBytes = 0, storedBytes = 0, localLoadSectors = 0,
         spilledBytes = 0;
  /// For integers and floats, by region: the passes that queue at a slice.
  std::array<std::map<std::uint32_t, double>, 2> queued;
};

} // namespace gpufeat
