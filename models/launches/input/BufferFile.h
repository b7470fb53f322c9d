// A buffer's contents from a file: NumPy's .npy, or raw bytes.
#pragma once

#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

namespace gpufeat {

/// The bytes that the kernel sees. An array is converted to `element` ("i4"),
/// where that is not empty; a raw file stays as it is. Throws for an empty or
/// damaged file and for values that the element cannot hold.
std::vector<std::uint8_t> bufferBytes(std::span<const std::uint8_t> file,
                                      std::string_view element);

} // namespace gpufeat
