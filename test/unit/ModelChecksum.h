// Lets a test change a model's bytes and still get past its checksum.
#pragma once

#include "models/base/Checksum.h"

#include <string>

namespace gpufeat {

inline std::string withModelChecksum(std::string body) {
  const std::uint32_t hash = checksum(body);
  return body.append(reinterpret_cast<const char *>(&hash), sizeof hash);
}

} // namespace gpufeat
