// Lets a test change a model's bytes and still get past its checksum.
#pragma once

#include <cstdint>
#include <string>

namespace gpufeat {

inline std::string withModelChecksum(std::string body) {
  std::uint32_t hash = 2166136261U;
  for (const unsigned char byte : body)
    hash = (hash ^ byte) * 16777619U;
  return body.append(reinterpret_cast<const char *>(&hash), sizeof hash);
}

} // namespace gpufeat
