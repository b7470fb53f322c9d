// Parses JSON and CBOR within limits that the library does not set, so that no
// file can overflow the stack or fill the memory.
#pragma once

#include <nlohmann/json_fwd.hpp>

#include <cstdint>
#include <exception>
#include <string_view>

namespace gpufeat {

/// Both throw `Error` past a limit, and the library's exception for damage.
nlohmann::json parseJson(std::string_view text);
nlohmann::json parseCbor(std::string_view bytes);

/// The library's message, without the number that it begins with.
std::string_view causeOf(const std::exception &error);

/// Both throw, naming `what`, for a number that is negative, not whole or too
/// large, which the library would wrap without a word.
std::uint32_t asCount(const nlohmann::json &json, std::string_view what);
std::uint64_t asLargeCount(const nlohmann::json &json, std::string_view what);

/// In quotes. What is not UTF-8 is replaced.
std::string asJson(const std::string &text);

} // namespace gpufeat
