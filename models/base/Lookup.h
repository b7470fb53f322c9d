// A small table from words to values, written where it is used.
#pragma once

#include <initializer_list>
#include <optional>
#include <string_view>
#include <utility>

namespace gpufeat {

template <class Value>
std::optional<Value>
lookUp(std::string_view word,
       std::initializer_list<std::pair<std::string_view, Value>> table) {
  for (const auto &[key, value] : table)
    if (key == word)
      return value;
  return std::nullopt;
}

} // namespace gpufeat
