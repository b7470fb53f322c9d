// Recognises input in a language that gpufeat does not read.
#pragma once

#include "utils/gpufeat/compile/CompileCommand.h"

namespace gpufeat {

/// Why the command's file cannot be analysed, and what to do instead. Empty for
/// CUDA, OpenACC and plain C or C++.
std::string unsupportedLanguage(const CompileCommand &command);

/// Whether a line of the file holds `#pragma` or `_Pragma`, then what the
/// regular expression `directive` matches.
bool hasPragma(const std::filesystem::path &file, const std::string &directive);

} // namespace gpufeat
