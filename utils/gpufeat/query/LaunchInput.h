// What --launches names: a table, or a recording with its sampled buffers.
#pragma once

#include "models/launches/answer/Answers.h"
#include "models/launches/input/LaunchTable.h"

namespace gpufeat {

bool isRecording(const std::string &path);

/// Whether it has predicted times and no measured ones.
bool holdsPredictions(const Table &table);

/// For what takes only measurements. Throws where `path` is a `gpufeat run`, or
/// its `table` holds predictions.
void refusePredictions(const std::string &path, const Table &table = {});

/// As `readLaunchTable`, and then that.
Table readMeasuredTable(const std::string &path);

struct LaunchInput {
  explicit LaunchInput(const std::string &path, size_t maxRows = SIZE_MAX);
  explicit LaunchInput(Table table) : table(std::move(table)) {}

  /// Calls `use` at least once, with up to `rows` rows each time.
  static void readInParts(const std::string &path, size_t rows,
                          const std::function<void(LaunchInput)> &use);

  /// Throws as `launchOfRow` does.
  Launch launchOf(size_t row, const Kernel &kernel) const;
  /// How often a row's launch ran, and how long, where the table says so. They
  /// throw for a cell that holds something else.
  std::uint64_t countOf(size_t row) const;
  std::optional<Measurement> measurementOf(size_t row) const;

  /// For each row, the first that holds the same launch.
  std::vector<size_t> firstAlike() const;
  /// Whether a row looks like the sums that a spreadsheet has below a table.
  bool readsAsTotal(size_t row) const;

  Table table;
  std::vector<Hints> hints; ///< One for each row of a recording.
};

} // namespace gpufeat
