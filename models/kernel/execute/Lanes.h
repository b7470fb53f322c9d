// One value for each thread of a block, and which threads are running.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>

// Loops over lanes are compiled for each vector width and chosen at load time.
#if defined(__x86_64__) && !defined(GPUFEAT_PORTABLE_LANES)
#define GPUFEAT_VECTORISED                                                     \
  __attribute__((target_clones("arch=x86-64-v4", "arch=x86-64-v3", "default")))
#else
#define GPUFEAT_VECTORISED
#endif
#define GPUFEAT_INLINE __attribute__((always_inline))

namespace gpufeat {

constexpr unsigned kWarpSize = 32, kMaxWarps = 32;
constexpr std::uint32_t kAllLanes = ~0U;
using Word = std::uint64_t; ///< A value's bits, extended with zeros.

/// Iterates over the positions of a word's set bits.
struct SetBits {
  std::uint32_t rest;

  SetBits begin() const { return *this; }
  static SetBits end() { return {0}; }
  unsigned operator*() const { return std::countr_zero(rest); }
  void operator++() { rest &= rest - 1; }
  bool operator==(const SetBits &) const = default;
};

/// Baseline x86-64 has no instruction for this, and most warps are full.
inline unsigned countLanes(std::uint32_t lanes) {
  return lanes == kAllLanes ? kWarpSize : std::popcount(lanes);
}

struct Mask {
  std::uint32_t warps = 0;
  std::array<std::uint32_t, kMaxWarps> lanes; ///< Meaningful for `warps` only.

  bool empty() const { return warps == 0; }
  std::uint32_t of(unsigned warp) const {
    return (warps >> warp & 1) != 0 ? lanes[warp] : 0;
  }
  void add(unsigned warp, std::uint32_t more) {
    lanes[warp] = of(warp) | more;
    warps |= more != 0 ? 1U << warp : 0;
  }
  void remove(const Mask &other) {
    for (const unsigned warp : SetBits{warps & other.warps}) {
      lanes[warp] &= ~other.lanes[warp];
      warps ^= lanes[warp] == 0 ? 1U << warp : 0;
    }
  }
  Mask operator&(const Mask &other) const {
    Mask both;
    for (const unsigned warp : SetBits{warps & other.warps})
      both.add(warp, lanes[warp] & other.lanes[warp]);
    return both;
  }
  bool operator==(const Mask &other) const {
    bool same = warps == other.warps;
    for (const unsigned warp : SetBits{same ? warps : 0})
      same &= lanes[warp] == other.lanes[warp];
    return same;
  }
  void add(const Mask &other) {
    for (const unsigned warp : SetBits{other.warps})
      add(warp, other.lanes[warp]);
  }
};

/// Aligned, or each vector access would straddle two cache lines.
struct alignas(64) WarpWords : std::array<Word, kWarpSize> {};

struct Lanes {
  /// The first two keep a single warp's worth of values.
  enum Shape : std::uint8_t { Uniform, SameInEachWarp, Varying };

  Word *data = nullptr;
  Shape shape = Uniform;

  Word *warp(unsigned index) const {
    return data + (shape == Varying ? index * kWarpSize : 0);
  }
  void fill(Word value) {
    shape = Uniform;
    std::fill_n(data, kWarpSize, value);
  }
  /// The warps that have to be worked out for a result of this shape.
  SetBits distinct(const Mask &mask) const {
    return {shape == Varying ? mask.warps : 1};
  }
};

inline std::int64_t signExtend(Word value, unsigned bits) {
  const unsigned spare = (64 - bits) & 63;
  return static_cast<std::int64_t>(value << spare) >> spare;
}

inline double toReal(Word value, unsigned bits) {
  return bits == 64 ? std::bit_cast<double>(value)
                    : std::bit_cast<float>(static_cast<std::uint32_t>(value));
}

inline Word fromReal(double value, unsigned bits) {
  return bits == 64 ? std::bit_cast<Word>(value)
                    : std::bit_cast<std::uint32_t>(static_cast<float>(value));
}

/// Spreads any change of `key` over all bits.
inline Word scramble(Word key) {
  key = (key ^ key >> 31) * 0x9e3779b97f4a7c15ULL + 1;
  key = (key ^ key >> 29) * 0xbf58476d1ce4e5b9ULL;
  return key ^ key >> 32;
}

/// In (0, 1).
inline double unitInterval(Word random) {
  return (static_cast<double>(static_cast<std::int32_t>(random >> 41)) + 0.5) *
         0x1p-23;
}

} // namespace gpufeat
