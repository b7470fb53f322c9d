// The checks, one to a file, and what they share.
#pragma once

#include "models/analyses/advice/Advice.h"
#include "models/analyses/advice/WhatIf.h"

#include <fmt/format.h>

namespace gpufeat {

/// Advice worth less is not shown.
constexpr double kLeastSpeedUp = 1.1;

/// A check leaves the id, the kernel and the time saved to its caller.
using Finding = std::optional<Advice>;

Finding findUncoalescedAccess(const Inspection &at);
Finding findBankConflicts(const Inspection &at);
Finding findDivergence(const Inspection &at);
Finding findDoublePrecision(const Inspection &at);
Finding findLocalMemory(const Inspection &at);
Finding findRegisterOccupancy(const Inspection &at);
Finding findSharedOccupancy(const Inspection &at);
Finding findSmallGrid(const Inspection &at);
Finding findTailWave(const Inspection &at);
Finding findContendedAtomics(const Inspection &at);
Finding findCostlyDivision(const Inspection &at);
Finding findMissingRestrict(const Inspection &at);

/// Collects the instructions at fault, each with its part in the loss.
class Blame {
public:
  explicit Blame(const Inspection &at) : at(at) {}

  void add(ValueId id, double weight);
  bool empty() const { return lines.empty(); }
  /// The weightiest instruction of the weightiest line.
  ValueId worst() const;
  /// Advice at that line, which also names the others that matter.
  Advice advise(std::string fault, std::string remedy, double speedUp) const;

private:
  struct Line {
    double weight = 0, largest = -1;
    ValueId worst = 0;
  };
  std::vector<std::pair<std::uint32_t, Line>> sorted() const;

  const Inspection &at;
  std::map<std::uint32_t, Line> lines;
};

/// "'tile'" for the array that an access reaches, else `otherwise`.
std::string quoteTarget(const Inspection &at, ValueId access,
                        std::string_view otherwise);

/// The buffers whose contents differ from thread to thread and were guessed at
/// random. A fault that follows from them may not be there. Rows lie one behind
/// the other whatever their lengths, so their bounds count only `withRows`.
SourceSet guessedSources(const Inspection &at, bool withRows);

/// Through the banks of shared memory, for a request without conflicts.
inline double leastPasses(const Instruction &access) {
  return std::max(1.0, access.size / 4.0);
}

/// Over in a few launch times: there is too little work to deal out otherwise.
inline bool isFleeting(const Inspection &at) {
  constexpr double kLaunchTimes = 4;
  return at.timeUs < kLaunchTimes * at.device.emptyKernelUs;
}

/// The launch site; without one, the kernel.
SourceLocation placeOfLaunch(const Answer &answer);

} // namespace gpufeat
