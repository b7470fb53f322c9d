// Any CSV tables with a column of times as the data of a study.
#pragma once

#include "models/training/study/Dataset.h"

namespace gpufeat {

constexpr std::size_t kMostStudyRows = 1'000'000, kMostStudyColumns = 500;

struct TableLayout {
  std::vector<std::string> files; ///< Each has the columns of the first.
  /// Names of columns. All but the target may be empty.
  std::string target, group, gpu, size;
  std::vector<std::string> ignored, kept, unlogged, ofBsp;
  std::string gpuFile; ///< Further columns, in one row for each GPU.
  /// Where not 0, a sample of so many rows stands for each group and GPU.
  std::size_t rowsPerGroup = 0;
};

struct TableData {
  Dataset data;
  std::vector<std::string> badRows;     ///< Why each was left out.
  std::vector<std::string> textColumns; ///< These are no inputs.
};

/// The inputs are the named columns of numbers, without the target, the group,
/// the GPU and the ignored.
TableData readTableData(const TableLayout &layout);

} // namespace gpufeat
