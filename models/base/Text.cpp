// Small operations on users' text: trimming, splitting and reading numbers.
#include "models/base/Text.h"

#include "models/base/Checksum.h"
#include "models/base/Error.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <cctype>
#include <charconv>
#include <cmath>

namespace gpufeat {
namespace {

template <class Number, class... Base>
std::optional<Number> parseAll(std::string_view text, Base... base) {
  Number value{};
  const auto [end, error] =
      std::from_chars(std::to_address(text.begin()),
                      std::to_address(text.end()), value, base...);
  if (error != std::errc() || end != std::to_address(text.end()))
    return std::nullopt;
  return value;
}

} // namespace

std::string_view trim(std::string_view text) {
  constexpr std::string_view kBlanks = " \t\r\n";
  const size_t first = text.find_first_not_of(kBlanks);
  if (first == std::string_view::npos)
    return {};
  return text.substr(first, text.find_last_not_of(kBlanks) + 1 - first);
}

std::string_view withoutByteOrderMark(std::string_view text) {
  return text.substr(text.starts_with("\xEF\xBB\xBF") ? 3 : 0);
}

std::string lowerCase(std::string_view text) {
  std::string lower(text);
  for (char &c : lower)
    if (c >= 'A' && c <= 'Z')
      c += 'a' - 'A';
  return lower;
}

std::vector<std::string_view> splitWords(std::string_view text,
                                         std::string_view separators) {
  std::vector<std::string_view> words;
  for (size_t start = 0; start < text.size();) {
    const size_t end =
        std::min(text.find_first_of(separators, start), text.size());
    if (const auto word = trim(text.substr(start, end - start)); !word.empty())
      words.push_back(word);
    start = end + 1;
  }
  return words;
}

std::vector<std::string_view> splitLines(std::string_view text) {
  std::vector<std::string_view> lines;
  while (!text.empty()) {
    text.remove_prefix(
        lines.emplace_back(text.substr(0, text.find_first_of("\r\n"))).size());
    text.remove_prefix(text.starts_with("\r\n") ? 2 : text.empty() ? 0 : 1);
  }
  return lines;
}

std::optional<long double> parseNumber(std::string_view text) {
  text = trim(text);
  if (text.starts_with('+'))
    text.remove_prefix(1);
  if (text.starts_with("0x"))
    return parseAll<std::uint64_t>(text.substr(2), 16);
  if (const auto whole = parseAll<std::uint64_t>(text))
    return whole;
  if (const auto negative = parseAll<std::int64_t>(text); negative.value_or(0))
    return negative;
  return parseAll<double>(text);
}

std::uint64_t parseCount(std::string_view text, std::string_view what) {
  const auto number = parseNumber(text);
  // Some locales write a thousand as 1.000.
  const bool grouped = trim(text).ends_with(".000");
  if (!number || grouped || *number < 0 || *number > UINT64_MAX ||
      *number != std::floor(*number))
    throw Error("{} is '{}', not a whole number in plain digits", what, text);
  return static_cast<std::uint64_t>(*number);
}

std::string toHex(std::span<const std::uint8_t> bytes) {
  return fmt::format("{:02x}", fmt::join(bytes, ""));
}

std::optional<std::vector<std::uint8_t>> fromHex(std::string_view digits) {
  if (digits.size() % 2)
    return std::nullopt;
  std::vector<std::uint8_t> bytes;
  for (size_t i = 0; i < digits.size(); i += 2) {
    const auto byte = parseAll<std::uint8_t>(digits.substr(i, 2), 16);
    if (!byte)
      return std::nullopt;
    bytes.push_back(*byte);
  }
  return bytes;
}

std::string shortHash(std::string_view text) {
  return fmt::format("{:08x}", checksum(text));
}

std::string listSome(const std::vector<std::string> &items) {
  constexpr size_t kMostShown = 6;
  const auto shown = std::span(items).first(std::min(items.size(), kMostShown));
  std::string text = fmt::format("{}", fmt::join(shown, ", "));
  if (shown.size() < items.size())
    text += fmt::format(" and {} more", items.size() - shown.size());
  return text;
}

} // namespace gpufeat
