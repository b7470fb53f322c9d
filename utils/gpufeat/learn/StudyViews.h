// A study's trials as tables.
#pragma once

#include "models/training/study/Study.h"
#include "utils/gpufeat/views/SheetPrinter.h"

namespace gpufeat {

/// The errors overall and by application, with each trial's main inputs.
std::string renderStudy(const Dataset &data, const std::vector<Trial> &trials,
                        Format format);

/// Each input of each trial, the most important first.
Sheet importanceSheet(const Dataset &data, const std::vector<Trial> &trials);

/// Each row that was scored, with every trial's prediction of it.
Sheet heldOutSheet(const Dataset &data, const std::vector<Trial> &trials);

} // namespace gpufeat
