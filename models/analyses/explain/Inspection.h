// A predicted launch laid open: what explaining it and advising on it read.
#pragma once

#include "models/kernel/features/Extraction.h"
#include "models/launches/answer/Answer.h"

namespace gpufeat {

/// Of a site's launches, it is of the one that contributes most time.
class Inspection {
  std::shared_ptr<const Evidence> held;

public:
  /// The answer needs a prediction, and must outlive this.
  explicit Inspection(const Answer &answer);

  /// The analytical time, were the launch to have these features.
  double timeWith(const Features &others) const;

  /// An entry of `Program::locations`, with the path that the report's has.
  SourceLocation locate(std::uint32_t location) const;

  /// How many warps issue a basic block, with or without active threads.
  double issued(BlockId block) const;

  /// One load, store, atomic or texture fetch that runs.
  struct Access {
    std::size_t number;
    ValueId id;
    const Instruction &instruction;
    const AccessCounts &counts;
    const Traffic::Access &path;
  };
  std::vector<Access> accessesTo(Space space) const;

  const Answer &answer;
  const Kernel &kernel;
  const Device &device;
  const Launch &launch;
  const Features &features;
  const Plan &plan;
  const Evidence &evidence;
  const Execution &execution;
  const double timeUs; ///< Analytical.
};

} // namespace gpufeat
