// Reads the .npy format, versions 1 to 3, and converts its element type.
#include "models/launches/input/Npy.h"

#include "models/base/Error.h"
#include "models/base/Text.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>
#include <limits>

namespace gpufeat {
namespace {

struct NumberType {
  std::string_view name;
  size_t bytes;
  long double (*read)(const std::uint8_t *);
  bool (*write)(long double, std::uint8_t *);
};

template <class Number> constexpr NumberType numberType(std::string_view name) {
  using Limits = std::numeric_limits<Number>;
  return {name, sizeof(Number),
          [](const std::uint8_t *bytes) -> long double {
            Number number;
            std::memcpy(&number, bytes, sizeof number);
            return number;
          },
          [](long double value, std::uint8_t *bytes) {
            if (Limits::is_integer &&
                (value != std::floor(value) || value < Limits::lowest() ||
                 value > Limits::max()))
              return false;
            const auto number = static_cast<Number>(value);
            std::memcpy(bytes, &number, sizeof number);
            return true;
          }};
}

const NumberType *findType(std::string_view name) {
  static constexpr std::array kTypes = {
      numberType<std::int8_t>("i1"),  numberType<std::uint8_t>("u1"),
      numberType<std::int16_t>("i2"), numberType<std::uint16_t>("u2"),
      numberType<std::int32_t>("i4"), numberType<std::uint32_t>("u4"),
      numberType<std::int64_t>("i8"), numberType<std::uint64_t>("u8"),
      numberType<float>("f4"),        numberType<double>("f8"),
      numberType<std::uint8_t>("b1")};
  const auto *found = std::ranges::find(kTypes, name, &NumberType::name);
  return found == kTypes.end() ? nullptr : found;
}

/// The header's text from after `'key':` on.
std::string_view headerValue(std::string_view header, std::string_view key) {
  const size_t colon = header.find(':', header.find(key));
  if (colon == std::string_view::npos)
    throw Error("the .npy header has no {}", key);
  return trim(header.substr(colon + 1));
}

std::vector<std::uint8_t> convert(std::span<const std::uint8_t> data,
                                  const NumberType &from,
                                  const NumberType &to) {
  const size_t count = data.size() / from.bytes;
  std::vector<std::uint8_t> bytes(count * to.bytes);
  for (size_t i = 0; i < count; ++i)
    if (const long double value = from.read(&data[i * from.bytes]);
        !to.write(value, &bytes[i * to.bytes]))
      throw Error("element {} is {}, which the buffer's type {} cannot hold", i,
                  static_cast<double>(value), to.name);
  return bytes;
}

} // namespace

std::vector<std::uint8_t> convertNumbers(std::span<const double> numbers,
                                         std::string_view element) {
  const NumberType *to = findType(element);
  if (!to)
    throw Error(
        "the buffer's type is no number that a matrix could be read into");
  return convert({reinterpret_cast<const std::uint8_t *>(numbers.data()),
                  numbers.size_bytes()},
                 *findType("f8"), *to);
}

std::vector<std::uint8_t> readNpy(std::span<const std::uint8_t> file,
                                  std::string_view element) {
  constexpr size_t kLengthOffset = 8;
  const std::string_view text(reinterpret_cast<const char *>(file.data()),
                              file.size());
  if (!text.starts_with(kNpyMagic))
    throw Error("not a .npy file");

  std::uint32_t headerBytes = 0;
  if (file.size() < kLengthOffset + sizeof headerBytes)
    throw Error("the .npy file is cut short");
  const size_t lengthBytes = file[kNpyMagic.size()] == 1 ? 2 : 4;
  std::memcpy(&headerBytes, &file[kLengthOffset], lengthBytes);
  const auto header = text.substr(kLengthOffset + lengthBytes, headerBytes);
  const auto data = file.subspan(kLengthOffset + lengthBytes + header.size());

  const std::string_view type = headerValue(header, "descr");
  if (header.find("'>") != std::string_view::npos ||
      header.find("'|O") != std::string_view::npos ||
      headerValue(header, "fortran_order").starts_with("True"))
    throw Error("save the array as little-endian numbers in C order");
  const NumberType *from = type.size() > 4 && type[4] == '\''
                               ? findType(type.substr(2, 2))
                               : nullptr;
  const std::string_view shape = headerValue(header, "shape");
  double elements = 1;
  for (const auto extent : splitWords(shape.substr(0, shape.find(')')), "(,"))
    elements *= parseCount(extent, "the array's extent");
  if (data.empty() || (from && data.size() != elements * from->bytes))
    throw Error("the .npy file is empty or cut short");
  const NumberType *to = findType(element);
  if (to && !from)
    throw Error("the array's type is not convertible to the buffer's, {}",
                element);
  if (to && to != from)
    return convert(data, *from, *to);
  return {data.begin(), data.end()};
}

} // namespace gpufeat
