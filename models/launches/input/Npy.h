// NumPy's arrays, and its names for types, such as "i4".
#pragma once

#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

namespace gpufeat {

constexpr std::string_view kNpyMagic = "\x93NUMPY";

/// The array's bytes, converted to `element` where that is not empty. Throws
/// for a damaged file, and for values that the element cannot hold.
std::vector<std::uint8_t> readNpy(std::span<const std::uint8_t> file,
                                  std::string_view element);

/// Throws for such values too.
std::vector<std::uint8_t> convertNumbers(std::span<const double> numbers,
                                         std::string_view element);

} // namespace gpufeat
