// Pairs the launches of two builds, and says how each pair differs.
#pragma once

#include "models/launches/answer/Answers.h"

namespace gpufeat {

/// Borrows the rows.
struct Change {
  const AnswerRow *before = nullptr; ///< Null for a launch that was added.
  const AnswerRow *after = nullptr;  ///< Null for one that was removed.
  /// 0.1 for 10% slower. Of all the site's launches together where both counts
  /// are known, else of one. Empty where either side has no time.
  std::optional<double> growth;
  std::vector<std::string> causes; ///< "registers 32 → 64"

  const AnswerRow &newest() const { return after ? *after : *before; }
  /// "slower", "faster", "changed", "unchanged", "added" or "removed".
  std::string_view status() const;
};

/// Pairs by kernel, never by line, so that moved code and renamed files still
/// meet. The largest slowdown comes first.
std::vector<Change> findChanges(const Answers &before, const Answers &after);

} // namespace gpufeat
