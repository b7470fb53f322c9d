// The guards are judged for a whole cuboid at once, by interval arithmetic.
// Where that leaves a guard open, the cuboid is halved along an axis that the
// guard depends on. A range, a box or a single place is so found in a few dozen
// steps, and a diagonal in as many as it is long.
//
// A periodic guard stays open in every cuboid that is longer than its period,
// so the open ones double in number. Past the search's width, only one of two
// open halves is followed, chosen at random, and it stands for both. That keeps
// the expected weight of each outcome, and adds no more error once the cuboids
// are shorter than the period.
//
// The length of an inner loop is treated like a guard, whose outcome is the
// next power of two.
#include "models/kernel/execute/Strata.h"

#include <cmath>
#include <map>
#include <utility>

namespace gpufeat {
namespace {

/// A sample from each of more would take too long; the smallest are merged.
constexpr std::size_t kMaxStrata = 16;

/// Loops up to this length count as equally long.
constexpr double kShortLength = 16;
/// A sample does not find a rise at an end to so many times the middle.
constexpr double kSteepRise = 4;

double roundedLength(long double iterations) {
  return std::exp2(std::ceil(std::log2(static_cast<double>(
      std::clamp<long double>(iterations, kShortLength, 0x1p64L)))));
}

class Stratifier {
public:
  explicit Stratifier(GuardRanges &ranges) : ranges(ranges) {}

  Strata run(std::span<const Cuboid> wholes, std::size_t width) {
    for (const Guards::Length &length : ranges.guards.lengths)
      if (!length.onlyBends || risesSteeply(length, wholes))
        lengths.push_back(length);
    for (const Cuboid &whole : wholes)
      keep(judge(whole, 1));
    while (!open.empty()) {
      const std::vector<Judged> level = std::exchange(open, {});
      // Cuboids with rare outcomes hold the ends of a range: none is dropped.
      std::map<Key, std::size_t> alike;
      for (const Judged &each : level)
        ++alike[each.key()];
      for (const Judged &each : level)
        halve(each, alike[each.key()] > width ||
                        level.size() > kMaxStrata / 2 * width);
    }
    return finish();
  }

private:
  using Key = std::pair<std::uint64_t, double>;
  struct Judged {
    Cuboid place;
    double scale = 1; ///< How many places each of its own stands for.
    std::uint64_t outcomes = 0;
    std::uint32_t axes = 0; ///< Along which halving it might settle a guard.
    double length = 1;
    ValueId longest = kNone; ///< The limit of the loop that adds most to that.

    Key key() const { return {outcomes, length}; }
  };

  bool risesSteeply(const Guards::Length &length,
                    std::span<const Cuboid> wholes) {
    const auto at = [&](const Coordinate &place) {
      ranges.judge({place, place});
      return ranges.iterationsOf(length).high;
    };
    return std::ranges::any_of(wholes, [&](const Cuboid &whole) {
      Coordinate middle = whole.first;
      for (unsigned axis = 0; axis < 3; ++axis)
        middle[axis] += whole.size(axis) / 2;
      return std::max(at(whole.first), at(whole.last)) >
             kSteepRise * (at(middle) + kShortLength);
    });
  }

  void halve(const Judged &whole, bool thins) {
    const Cuboid &place = whole.place;
    unsigned axis = std::countr_zero(whole.axes);
    for (const unsigned other : SetBits{whole.axes})
      axis = place.size(other) > place.size(axis) ? other : axis;
    Cuboid lower = place, upper = place;
    upper.first[axis] += place.size(axis) / 2;
    lower.last[axis] = upper.first[axis] - 1;
    std::array halves{judge(lower, whole.scale), judge(upper, whole.scale)};
    if (!thins || halves[0].axes == 0 || halves[1].axes == 0) {
      keep(halves[0]);
      return keep(halves[1]);
    }
    Judged &chosen = halves[scramble(ranges.judged) & 1];
    chosen.scale *= place.volume() / chosen.place.volume();
    result.isEstimate = true;
    result.possible |= halves[0].outcomes | halves[1].outcomes;
    for (const Judged &half : halves)
      if (half.length > longestOpen.length)
        longestOpen = half;
    largestScale = std::max(largestScale, chosen.scale);
    keep(chosen);
  }

  Judged judge(const Cuboid &place, double scale) {
    ranges.judge(place);
    Judged found{place, scale, ranges.outcomes, ranges.openAxes};
    if (lengths.empty())
      return found;
    Interval sum;
    std::uint32_t along = 0;
    for (const Guards::Length &length : lengths) {
      if (!mayReach(found.outcomes, length.outer))
        continue;
      const Interval own = ranges.iterationsOf(length);
      found.longest = own.high > sum.high ? length.limit : found.longest;
      sum = {sum.low + own.low, sum.high + own.high};
      along |= ranges.axes[length.from] | ranges.axes[length.to] |
               (length.step == kNone ? 0 : ranges.axes[length.step]);
    }
    found.length = roundedLength(sum.high);
    found.axes |= roundedLength(sum.low) < found.length ? along : 0;
    return found;
  }

  void keep(const Judged &found) {
    if (found.axes != 0)
      return open.push_back(found);
    Stratum &stratum = byOutcomes[found.key()];
    stratum.length = found.length;
    stratum.outcomes = found.outcomes;
    stratum.pieces.push_back({found.place, found.scale * found.place.volume()});
    stratum.weight += stratum.pieces.back().weight;
    stratum.weightVariance +=
        std::pow(stratum.pieces.back().weight, 2) * (1 - 1 / found.scale);
    result.possible |= found.outcomes;
  }

  Strata finish() {
    double iterations = 0, longest = 0;
    for (auto &[key, stratum] : byOutcomes) {
      iterations += stratum.weight * stratum.length;
      result.byLength |= longest > 0 && stratum.length != longest;
      longest = std::max(longest, stratum.length);
      result.all.push_back(std::move(stratum));
    }
    // It matters if one more find would have doubled the sum.
    if (longestOpen.length > 2 * longest &&
        longestOpen.length * largestScale > iterations)
      result.missedLength = longestOpen.longest;
    std::ranges::stable_sort(result.all, std::greater(), [](const auto &each) {
      return each.weight * each.length;
    });
    // One is merged only where others show each of its outcomes.
    std::vector<Stratum> kept;
    Stratum merged;
    std::uint64_t shown = 0;
    std::set<double> lengthsShown;
    for (Stratum &stratum : result.all) {
      const bool isNew = lengthsShown.insert(stratum.length).second ||
                         (stratum.outcomes & ~shown) != 0;
      shown |= stratum.outcomes;
      if (kept.size() < kMaxStrata / 2 || (isNew && kept.size() < kMaxStrata)) {
        kept.push_back(std::move(stratum));
        continue;
      }
      merged.pieces.insert(merged.pieces.end(), stratum.pieces.begin(),
                           stratum.pieces.end());
      merged.weight += stratum.weight;
      merged.weightVariance += stratum.weightVariance;
      merged.outcomes |= stratum.outcomes;
    }
    if (!merged.pieces.empty())
      kept.push_back(std::move(merged));
    for (Stratum &stratum : kept)
      std::ranges::sort(stratum.pieces, {}, [](const Stratum::Piece &piece) {
        const auto [x, y, z] = piece.place.first;
        return std::tuple(z, y, x);
      });
    result.all = std::move(kept);
    result.work = ranges.work();
    return std::move(result);
  }

  GuardRanges &ranges;
  std::vector<Guards::Length> lengths; ///< Those that the places are sorted by.
  std::vector<Judged> open;
  std::map<Key, Stratum> byOutcomes;
  Judged longestOpen; ///< Of the places that were thinned.
  double largestScale = 1;
  Strata result;
};

} // namespace

std::pair<const Stratum::Piece *, double> Stratum::pieceAt(double share) const {
  double rest = share * weight;
  const Piece *piece = pieces.data();
  for (; piece != &pieces.back() && rest >= piece->weight; ++piece)
    rest -= piece->weight;
  return {piece, std::min(rest / piece->weight, 1 - 0x1p-40)};
}

Strata stratify(GuardRanges ranges, std::span<const Cuboid> wholes,
                std::size_t width) {
  return Stratifier(ranges).run(wholes, width);
}

double varianceOfSum(std::span<const double> work, double weight) {
  const auto count = static_cast<double>(work.size());
  if (count < 2 || count >= weight)
    return 0;
  double squares = 0;
  for (std::size_t at = 1; at < work.size(); ++at)
    squares += std::pow(work[at] - work[at - 1], 2);
  return weight * weight * squares / (2 * (count - 1) * count);
}

} // namespace gpufeat
