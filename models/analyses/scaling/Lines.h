// Walks the lines of a text, and puts the line's number on any error.
#pragma once

#include "models/base/Error.h"
#include "models/base/Text.h"

#include <algorithm>

namespace gpufeat::scaling {

/// `use` gets each trimmed line that is neither empty nor a `#` comment.
template <class Use> void forEachLine(std::string_view text, Use use) {
  text = withoutByteOrderMark(text);
  size_t number = 0;
  try {
    while (!text.empty()) {
      ++number;
      const size_t end = std::min(text.find('\n'), text.size() - 1) + 1;
      if (const std::string_view line = trim(text.substr(0, end));
          !line.empty() && line[0] != '#')
        use(line);
      text.remove_prefix(end);
    }
  } catch (const Error &error) {
    throw Error("line {}: {}", number, error.what());
  }
}

/// Removes the first word, and the blanks after it.
inline std::string_view takeWord(std::string_view &text) {
  const auto isBlank = [](char c) { return c == ' ' || c == '\t'; };
  const auto end = std::ranges::find_if(text, isBlank);
  const std::string_view word(text.begin(), end);
  text = {std::find_if_not(end, text.end(), isBlank), text.end()};
  return word;
}

} // namespace gpufeat::scaling
