// Builds a document from the events of the library's parsers, counting its
// depth and its values on the way.
#include "models/base/Json.h"

#include "models/base/Error.h"

#include <istream>
#include <nlohmann/json.hpp>
#include <utility>

namespace gpufeat {
namespace {

using Json = nlohmann::json;

constexpr std::size_t kMaxDepth = 64, kMaxValues = 20'000'000;

/// Has the members of `nlohmann::json_sax`.
// NOLINTBEGIN(readability-identifier-naming)
class LimitedDocument {
public:
  Json root;

  bool null() { return add(nullptr); }
  bool boolean(bool value) { return add(value); }
  bool number_integer(Json::number_integer_t value) { return add(value); }
  bool number_unsigned(Json::number_unsigned_t value) { return add(value); }
  bool number_float(double value, const std::string &) { return add(value); }
  bool string(std::string &value) { return add(value); }
  bool binary(Json::binary_t &value) { return add(std::move(value)); }
  bool start_object(std::size_t) { return enter(Json::value_t::object); }
  bool start_array(std::size_t) { return enter(Json::value_t::array); }
  bool end_array() { return end_object(); }
  bool end_object() {
    enclosing.pop_back();
    return true;
  }
  bool key(std::string &name) {
    member = &(*enclosing.back())[name];
    return true;
  }
  template <class Exception>
  bool parse_error(std::size_t, const std::string &, const Exception &error) {
    throw error; // NOLINT(bugprone-exception-copy-constructor-throws)
  }
  // NOLINTEND(readability-identifier-naming)

private:
  bool add(Json value) {
    if (++values > kMaxValues)
      throw Error("more values than the limit of {}", kMaxValues);
    if (!enclosing.empty() && enclosing.back()->is_array())
      member = &enclosing.back()->emplace_back();
    *member = std::move(value);
    return true;
  }

  bool enter(Json::value_t kind) {
    if (enclosing.size() == kMaxDepth)
      throw Error("nested deeper than the limit of {} levels", kMaxDepth);
    add(kind);
    enclosing.push_back(member);
    return true;
  }

  std::vector<Json *> enclosing;
  Json *member = &root; ///< Where the next value goes, unless into an array.
  std::size_t values = 0;
};

/// CBOR's strings in chunks may nest too. The library recurses into them
/// without an event, so only the bytes that it asks for can tell how deep.
class DepthCheckedBytes : public std::streambuf {
public:
  explicit DepthCheckedBytes(std::string_view bytes) : rest(bytes) {}

private:
  int_type uflow() override {
    constexpr std::ptrdiff_t kMaxStackBytes = 256 << 10;
    if (stackAtStart - stackPointer() > kMaxStackBytes)
      throw Error("nested deeper than the limit of {} levels", kMaxDepth);
    if (rest.empty())
      return traits_type::eof();
    return traits_type::to_int_type(std::exchange(rest, rest.substr(1))[0]);
  }

  static const char *stackPointer() {
    return static_cast<const char *>(__builtin_frame_address(0));
  }

  std::string_view rest;
  const char *stackAtStart = stackPointer();
};

} // namespace

Json parseJson(std::string_view text) {
  LimitedDocument document;
  Json::sax_parse(text, &document);
  return std::move(document.root);
}

Json parseCbor(std::string_view bytes) {
  DepthCheckedBytes buffer(bytes);
  std::istream in(&buffer);
  LimitedDocument document;
  Json::sax_parse(in, &document, Json::input_format_t::cbor);
  return std::move(document.root);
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
