// Reads from binary data that may be damaged: what lies past the end is empty.
#pragma once

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <string_view>

namespace gpufeat {

inline std::string_view slice(std::string_view bytes, std::uint64_t offset,
                              std::uint64_t size = UINT64_MAX) {
  return bytes.substr(std::min<std::uint64_t>(offset, bytes.size()), size);
}

template <class Number>
Number numberAt(std::string_view bytes, std::uint64_t offset) {
  Number number = 0;
  if (slice(bytes, offset).size() >= sizeof number)
    std::memcpy(&number, bytes.data() + offset, sizeof number);
  return number;
}

/// Up to the first zero byte.
inline std::string_view textAt(std::string_view bytes, std::uint64_t offset) {
  bytes = slice(bytes, offset);
  return bytes.substr(0, bytes.find('\0'));
}

} // namespace gpufeat
