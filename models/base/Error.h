// The one exception that gpufeat throws. It is caught at each boundary (the
// plugin, the command), so none reaches Clang or a user's program.
#pragma once

#include <fmt/format.h>

#include <stdexcept>

namespace gpufeat {

/// Its message is for the user: it names the cause, never our own source.
class Error : public std::runtime_error {
public:
  template <class... Values>
  explicit Error(fmt::format_string<Values...> format, Values &&...values)
      : std::runtime_error(
            fmt::format(format, std::forward<Values>(values)...)) {}
};

} // namespace gpufeat
