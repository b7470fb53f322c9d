// Small operations on users' text: trimming, splitting and reading numbers.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace gpufeat {

std::string_view trim(std::string_view text);
std::string_view withoutByteOrderMark(std::string_view text);
std::string lowerCase(std::string_view text);

/// The trimmed parts between any of `separators`, without the empty ones.
std::vector<std::string_view> splitWords(std::string_view text,
                                         std::string_view separators);

/// Whichever line ends it has. Empty lines count.
std::vector<std::string_view> splitLines(std::string_view text);

/// All of `text` as a number, whatever the locale. Exact for 64-bit integers.
std::optional<long double> parseNumber(std::string_view text);

/// A whole number from zero up. Throws, naming `what`, for anything else.
std::uint64_t parseCount(std::string_view text, std::string_view what);

std::string toHex(std::span<const std::uint8_t> bytes);
std::optional<std::vector<std::uint8_t>> fromHex(std::string_view digits);

/// Eight hexadecimal digits that tell file names apart, alike in every build.
std::string shortHash(std::string_view text);

/// "a, b, c and 4 more"
std::string listSome(const std::vector<std::string> &items);

} // namespace gpufeat
