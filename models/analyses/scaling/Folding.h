// Finds the loops in sequences of events, with one grammar for all of them.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

namespace gpufeat::scaling {

/// A symbol that repeats: an event, or the body of a loop.
struct Repeat {
  std::uint32_t symbol = 0, count = 0;
  /// Where its events begin in their sequence, or its parts in `Grammar`.
  std::uint32_t first = 0;
};

class Grammar {
public:
  /// Symbols below `eventSymbols` are events. Trip counts may differ from one
  /// place to another, and a body that loops anywhere is a loop everywhere.
  Grammar(const std::vector<std::vector<std::uint32_t>> &sequences,
          std::uint32_t eventSymbols);

  std::span<const Repeat> folded(size_t sequence) const {
    return tops[sequence];
  }
  /// Empty for an event.
  std::span<const std::uint32_t> bodyOf(std::uint32_t symbol) const {
    return bodies[symbol];
  }
  std::span<const Repeat> iteration(const Repeat &loop, size_t index) const {
    const size_t length = bodies[loop.symbol].size();
    return std::span(parts).subspan(loop.first + index * length, length);
  }

private:
  void replaceBody(std::vector<Repeat> &sequence);

  std::vector<std::vector<Repeat>> tops;
  std::vector<std::vector<std::uint32_t>> bodies;
  std::vector<Repeat> parts;
};

} // namespace gpufeat::scaling
