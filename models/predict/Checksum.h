// A hash that is the same in every build, for what a model file keeps.
#pragma once

#include <cstdint>
#include <string_view>

namespace gpufeat {

inline std::uint32_t checksum(std::string_view bytes) {
  std::uint32_t hash = 2166136261U; // FNV-1a
  for (const char byte : bytes)
    hash = (hash ^ static_cast<std::uint8_t>(byte)) * 16777619U;
  return hash;
}

} // namespace gpufeat
