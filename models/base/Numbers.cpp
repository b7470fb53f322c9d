// Takes a number apart into sign, groups of digits, fraction and exponent.
#include "models/base/Numbers.h"

namespace gpufeat {
namespace {

std::string_view takeAny(std::string_view &text, std::string_view characters) {
  const auto taken = text.substr(0, text.find_first_not_of(characters));
  text.remove_prefix(taken.size());
  return taken;
}

std::string_view takeDigits(std::string_view &text) {
  return takeAny(text, "0123456789");
}

/// Besides the other decimal mark: apostrophes, and spaces that do not break.
/// A plain space stands between two numbers.
std::string_view groupMarkOf(std::string_view text, char mark) {
  for (const std::string_view group :
       {mark == '.' ? "," : ".", "'", "\u2019", "\u00a0", "\u202f"})
    if (text.starts_with(group))
      return group;
  return {};
}

} // namespace

std::optional<std::string> plainNumber(std::string_view text, char mark) {
  std::string plain(takeAny(text, "+-"));
  const std::string_view first = takeDigits(text);
  plain += first;
  if (const std::string_view group = groupMarkOf(text, mark); !group.empty()) {
    if (first.empty() || first.size() > 3 || first.starts_with('0'))
      return std::nullopt;
    while (text.starts_with(group)) {
      text.remove_prefix(group.size());
      const std::string_view digits = takeDigits(text);
      if (digits.size() != 3)
        return std::nullopt;
      plain += digits;
    }
  }
  if (text.starts_with(mark)) {
    text.remove_prefix(1);
    (plain += '.') += takeDigits(text);
  }
  if (plain.find_first_not_of("+-.") == std::string::npos)
    return std::nullopt;
  if (text.starts_with('e') || text.starts_with('E'))
    plain += takeAny(text, "eE+-0123456789");
  return text.empty() ? std::optional(std::move(plain)) : std::nullopt;
}

} // namespace gpufeat
