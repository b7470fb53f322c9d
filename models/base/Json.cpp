// Counts depth and values in one quick pass, before the library builds any.
#include "models/base/Json.h"

#include "models/base/Error.h"

#include <nlohmann/json.hpp>

namespace gpufeat {
namespace {

constexpr std::size_t MaxDepth = 64, MaxValues = 20'000'000;

void checkLimits(std::size_t depth, std::size_t values) {
  if (depth > MaxDepth)
    throw Error("nested deeper than the limit of {} levels", MaxDepth);
  if (values > MaxValues)
    throw Error("more values than the limit of {}", MaxValues);
}

/// Removes the head of a CBOR item, and gives its number or length.
std::uint64_t takeCborHead(std::string_view &bytes) {
  constexpr unsigned OneByteFollows = 24, EightBytesFollow = 27;
  const unsigned small = bytes.front() & 31;
  bytes.remove_prefix(1);
  if (small < OneByteFollows)
    return small;
  if (small > EightBytesFollow)
    throw Error("an item has no length");
  const auto digits = bytes.substr(0, 1U << (small - OneByteFollows));
  bytes.remove_prefix(digits.size());
  std::uint64_t number = 0;
  for (const unsigned char digit : digits)
    number = number << 8 | digit;
  return number;
}

} // namespace

nlohmann::json parseJson(std::string_view text) {
  std::size_t depth = 0, values = 0;
  for (std::size_t at = 0; at < text.size(); ++at) {
    const char c = text[at];
    if (c == '"')
      for (++at; at < text.size() && text[at] != '"'; ++at)
        at += text[at] == '\\';
    else if (c == '[' || c == '{')
      checkLimits(++depth, ++values);
    else if (c == ',')
      checkLimits(depth, ++values);
    else if ((c == ']' || c == '}') && depth > 0)
      --depth;
  }
  return nlohmann::json::parse(text);
}

nlohmann::json parseCbor(std::string_view bytes) {
  enum Type : std::uint8_t { Binary = 2, Text, Array, Map };
  std::vector<std::uint64_t> itemsLeft{1}; // By depth.
  std::size_t values = 0;
  for (std::string_view rest = bytes; !rest.empty() && !itemsLeft.empty();) {
    const unsigned type = static_cast<unsigned char>(rest.front()) >> 5;
    const std::uint64_t length = takeCborHead(rest);
    --itemsLeft.back();
    if (type >= Binary && type <= Map && length > rest.size())
      throw Error("an item is cut short");
    if (type == Binary || type == Text)
      rest.remove_prefix(length);
    else if (type == Array || type == Map)
      itemsLeft.push_back(type == Map ? 2 * length : length);
    checkLimits(itemsLeft.size(), ++values);
    while (!itemsLeft.empty() && itemsLeft.back() == 0)
      itemsLeft.pop_back();
  }
  return nlohmann::json::from_cbor(bytes);
}

std::uint64_t asLargeCount(const nlohmann::json &json, std::string_view what) {
  if (!json.is_number_integer() || json.get<std::int64_t>() < 0)
    throw Error("'{}' is not a count", what);
  return json;
}

std::uint32_t asCount(const nlohmann::json &json, std::string_view what) {
  if (asLargeCount(json, what) > UINT32_MAX)
    throw Error("'{}' is not a count below 2^32", what);
  return json;
}

std::string_view causeOf(const std::exception &error) {
  const std::string_view text = error.what();
  return text.substr(text.find(' ') + 1);
}

std::string asJson(const std::string &text) {
  return nlohmann::json(text).dump(-1, ' ', false,
                                   nlohmann::json::error_handler_t::replace);
}

} // namespace gpufeat
