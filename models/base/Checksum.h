// FNV-1a: a hash that is the same in every build, for what saved files keep.
#pragma once

#include <cstdint>
#include <string_view>

namespace gpufeat {

template <class Word = std::uint32_t> Word checksum(std::string_view bytes) {
  constexpr bool kWide = sizeof(Word) == sizeof(std::uint64_t);
  auto hash = static_cast<Word>(kWide ? 0xcbf29ce484222325 : 0x811c9dc5);
  const auto prime = static_cast<Word>(kWide ? 0x100000001b3 : 0x1000193);
  for (const unsigned char byte : bytes)
    hash = (hash ^ byte) * prime;
  return hash;
}

} // namespace gpufeat
