// Reads the profiles of Valgrind's callgrind and cachegrind.
#pragma once

#include "models/analyses/scaling/Run.h"

namespace gpufeat::scaling {

struct CallgrindHeader {
  std::string command, pid;
  bool isFirstOfProcess = true; ///< Not a later thread or a later part.
};

/// From a file's first lines. Nothing where they are of another format.
std::optional<CallgrindHeader> parseCallgrindHeader(std::string_view start);

/// Each function's calls and own costs. Throws for a damaged or cut file.
Run parseCallgrind(std::string_view text);

} // namespace gpufeat::scaling
