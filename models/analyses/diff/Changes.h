// Says how the launches of two builds differ.
#pragma once

#include "models/launches/answer/Answers.h"

namespace gpufeat {

/// Both builds get this for a count that is not known.
constexpr double kAssumedCount = 10'000;

/// What a build pays for some launch sites.
struct Cost {
  double launches = 0, timeUs = 0;
};

/// Of one launch site, or of all of a kernel's where their number changed. It
/// borrows the rows, which are then those with the most time.
struct Change {
  const AnswerRow *before = nullptr;    ///< Null for a launch that was added.
  const AnswerRow *after = nullptr;     ///< Null for one that was removed.
  std::optional<Cost> oldCost, newCost; ///< Empty where a launch has no time.
  /// 0.1 for 10% slower, of all the launches together; of one where there are
  /// none. Empty where the times could not be compared.
  std::optional<double> growth;
  std::vector<std::string> causes; ///< "registers 32 → 64"
  std::size_t kernel = 0;          ///< Equal for the changes of one kernel.
  bool fails = false;              ///< Set by `applyGate`.

  const AnswerRow &newest() const { return after ? *after : *before; }
  /// "slower", "faster", "changed", "unchanged", "not compared", "added" or
  /// "removed".
  std::string_view status() const;
};

/// The largest slowdown comes first.
std::vector<Change> findChanges(const Answers &before, const Answers &after);

/// The names that counts depend on, and no launch's time.
Names findOpenCounts(const Answers &before, const Answers &after);

} // namespace gpufeat
