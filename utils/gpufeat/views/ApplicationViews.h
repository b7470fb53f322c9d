// A whole application as sheets: where its time goes, and what would help.
#pragma once

#include "models/analyses/roofline/Application.h"
#include "utils/gpufeat/views/AnswerViews.h"

namespace gpufeat {

/// The rows of the first device and of one of `answers.combinations`.
std::vector<Work> workOf(const Answers &answers, size_t combination);

/// These three are for a person. The application has a time.
Sheet kernelSharesSheet(const Application &application,
                        const Settings &settings);
Sheet upgradesSheet(const Application &application);
Sheet devicesSheet(const Application &application);

/// Those three; in JSON and CSV, one sheet with a `kind` for each row.
std::string printApplication(const Application &application,
                             const Settings &settings, SheetPrinter &printer);

/// "memory 80%, launch 20%"
std::string describeBounds(const Total &total);
/// "1.85x"
std::string describeRatio(double ratio);
/// What the totals leave out or assume.
std::vector<std::string> caveatsOf(const Application &application);

} // namespace gpufeat
