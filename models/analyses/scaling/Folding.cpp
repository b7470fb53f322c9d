// The shortest stretch that follows itself becomes a loop, again and again.
#include "models/analyses/scaling/Folding.h"

#include <algorithm>

namespace gpufeat::scaling {
namespace {

constexpr size_t kMaxBodyLength = 2000, kMaxLoops = 1000;
/// Comparisons for each event, and for any input. Events that never repeat
/// would otherwise take a time that grows faster than their number.
constexpr size_t kStepsForEvent = 200, kStepsInAnyCase = 50'000'000;

/// Two neighbouring copies must cover a multiple of the length, so only those
/// places are tried.
std::span<const Repeat> findSquare(std::span<const Repeat> sequence,
                                   size_t length, size_t &steps) {
  const auto matches = [&](size_t i) {
    ++steps;
    return i + length < sequence.size() &&
           sequence[i].symbol == sequence[i + length].symbol;
  };
  for (size_t middle = 0; middle + length < sequence.size(); middle += length) {
    size_t first = middle, end = middle;
    while (end - first < length && matches(end))
      ++end;
    while (end > middle && first > 0 && matches(first - 1))
      --first;
    if (end - first >= length)
      return sequence.subspan(first, length);
  }
  return {};
}

std::span<const Repeat>
findShortestSquare(const std::vector<std::vector<Repeat>> &sequences,
                   size_t &steps) {
  for (size_t length = 2; length <= kMaxBodyLength; ++length)
    for (const std::vector<Repeat> &sequence : sequences)
      if (const auto square = findSquare(sequence, length, steps);
          !square.empty())
        return square;
  return {};
}

} // namespace

Grammar::Grammar(const std::vector<std::vector<std::uint32_t>> &sequences,
                 std::uint32_t eventSymbols)
    : bodies(eventSymbols) {
  size_t steps = 0, maxSteps = kStepsInAnyCase;
  for (const std::vector<std::uint32_t> &sequence : sequences) {
    std::vector<Repeat> &top = tops.emplace_back();
    for (std::uint32_t i = 0; i < sequence.size(); ++i)
      if (!top.empty() && top.back().symbol == sequence[i])
        ++top.back().count;
      else
        top.push_back({sequence[i], 1, i});
    maxSteps += kStepsForEvent * sequence.size();
  }
  while (steps < maxSteps && bodies.size() < eventSymbols + kMaxLoops) {
    const std::span<const Repeat> square = findShortestSquare(tops, steps);
    if (square.empty())
      break;
    bodies.emplace_back();
    for (const Repeat &part : square)
      bodies.back().push_back(part.symbol);
    for (std::vector<Repeat> &top : tops) {
      steps += top.size();
      replaceBody(top);
    }
  }
}

/// Of the newest loop.
void Grammar::replaceBody(std::vector<Repeat> &sequence) {
  const std::vector<std::uint32_t> &body = bodies.back();
  const auto symbol = std::uint32_t(bodies.size() - 1);
  size_t kept = 0;
  for (size_t i = 0; i < sequence.size();) {
    const auto ahead = std::span(sequence).subspan(
        i, std::min(body.size(), sequence.size() - i));
    if (!std::ranges::equal(ahead, body, {}, &Repeat::symbol)) {
      sequence[kept++] = sequence[i++];
      continue;
    }
    const auto first = std::uint32_t(parts.size());
    parts.insert(parts.end(), ahead.begin(), ahead.end());
    i += body.size();
    if (kept == 0 || sequence[kept - 1].symbol != symbol)
      sequence[kept++] = {symbol, 0, first};
    ++sequence[kept - 1].count;
  }
  sequence.resize(kept);
}

} // namespace gpufeat::scaling
