// Answers as sheets: times or features, for a person or for a program.
#pragma once

#include "models/launches/answer/Answers.h"
#include "utils/gpufeat/views/SheetPrinter.h"

#include <algorithm>
#include <functional>

namespace gpufeat {

/// "axpy<<<64, 256>>>"
std::string describeLaunch(const AnswerRow &row);
/// "warm caches"
std::string_view describeCaches(const Answers &answers);
/// The assumptions, or why there is no time.
std::vector<std::string> notesOf(const Answer &answer);

struct AnswerColumn {
  std::string name;
  std::function<Cell(const AnswerRow &)> read;
};

/// The time, its range and the limit.
std::vector<AnswerColumn> timeColumns(Format format);

/// One row an answer: `results`, with the columns that say what was asked.
Sheet answerSheet(std::string kind, const Answers &answers,
                  std::vector<AnswerColumn> results, Format format);

/// Whether some time rests on guessed data, where `gpufeat run` has the real.
bool wouldGainFromRun(const Answers &answers);
/// The last line that says so, for a person; else nothing.
std::string pointToRun(bool wouldGain, Format format);

/// These two give the text of one part of the answers.
std::string printTimes(const Answers &answers, SheetPrinter &printer);
std::string printFeatures(const Answers &answers, SheetPrinter &printer);

} // namespace gpufeat
