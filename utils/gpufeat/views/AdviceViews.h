// Explains every row of some answers, and shows their advice as a table or as
// SARIF.
#pragma once

#include "models/analyses/advice/Advice.h"
#include "models/analyses/explain/Explanation.h"
#include "utils/gpufeat/views/AnswerViews.h"

namespace gpufeat {

struct Diagnosis {
  struct Row {
    Explanation explanation;
    std::vector<Advice> advice;
  };

  std::vector<Row> rows;          ///< One for each of the answers'.
  std::vector<Advice> ofPrograms; ///< About no one launch.
};

/// About each report as a whole, where all its sites are among the rows.
std::vector<Advice> adviseOnPrograms(const std::vector<const AnswerRow *> &rows,
                                     const Silence &silence);

/// On all cores.
Diagnosis diagnose(const Answers &answers, const Silence &silence);

/// "k.cu:12", from the current folder.
std::string describePlace(const SourceLocation &location);
/// Likewise, without any folder.
std::string fileAndLine(const SourceLocation &location);

/// A person gets each fault once, the most valuable first. A program gets a row
/// for each launch and piece of advice.
std::string renderAdvice(const Answers &answers, const Diagnosis &diagnosis,
                         Format format);
std::string renderAdviceSarif(const Diagnosis &diagnosis,
                              std::string_view toolVersion);

} // namespace gpufeat
