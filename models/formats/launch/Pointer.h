// A pointer argument that says which buffer it points into, and where.
#pragma once

#include <cstdint>
#include <optional>

namespace gpufeat {

/// Managed memory counts as being on the GPU, but may be larger than it.
enum class Placement : std::uint8_t { Device, Host, Managed };

/// It is kept in an argument's eight bytes, with a bit that no real address
/// has.
struct Pointer {
  static constexpr std::uint64_t kBuffers = 1 << 14,
                                 kMaxOffset = (1ULL << 39) - 1;

  std::uint64_t buffer = 0, offset = 0;
  Placement placement = Placement::Device;

  std::uint64_t bits() const {
    return kMark | static_cast<std::uint64_t>(placement) << 54 | buffer << 40 |
           offset;
  }
  /// Empty for null, and for a real address.
  static std::optional<Pointer> from(std::uint64_t bits) {
    if (bits >> 56 != 1 || (bits >> 54 & 3) == 3)
      return std::nullopt;
    return Pointer{bits >> 40 & (kBuffers - 1), bits & kMaxOffset,
                   static_cast<Placement>(bits >> 54 & 3)};
  }
  /// What is equal for all pointers into one buffer. A real address stands for
  /// a buffer of its own.
  static std::uint64_t startOf(std::uint64_t bits) {
    return from(bits) ? bits & ~kMaxOffset : bits;
  }

private:
  static constexpr std::uint64_t kMark = 1ULL << 56;
};

} // namespace gpufeat
