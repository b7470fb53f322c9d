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
#include "models/kernel/execute/Strata.h"

#include <cmath>
#include <map>
#include <utility>

namespace gpufeat {
namespace {

/// A sample from each of more would take too long; the smallest are merged.
constexpr std::size_t kMaxStrata = 16;

class Stratifier {
public:
  Stratifier(const Dataflow &data, const Guards &guards,
             const LeafRange &leafRange)
      : data(data), guards(guards), leafRange(leafRange),
        values(guards.nodes.size()), axes(guards.nodes.size()) {}

  Strata run(std::span<const Cuboid> wholes, std::size_t width) {
    for (std::uint32_t node = 0; node < values.size(); ++node) {
      const Type type = data.code[guards.nodes[node].value].type;
      values[node] = {guards.nodes[node].kind == Guards::Node::Fixed
                          ? leafRange(node, wholes[0])
                          : Interval::all(type),
                      type};
    }
    for (const Cuboid &whole : wholes)
      keep(judge(whole, 1));
    while (!open.empty()) {
      const std::vector<Judged> level = std::exchange(open, {});
      // Cuboids with rare outcomes hold the ends of a range: none is dropped.
      std::map<std::uint64_t, std::size_t> alike;
      for (const Judged &each : level)
        ++alike[each.outcomes];
      for (const Judged &each : level)
        halve(each, alike[each.outcomes] > width ||
                        level.size() > kMaxStrata / 2 * width);
    }
    return finish();
  }

private:
  struct Judged {
    Cuboid place;
    double scale = 1; ///< How many places each of its own stands for.
    std::uint64_t outcomes = 0;
    std::uint32_t axes = 0; ///< Along which halving it might settle a guard.
  };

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
    Judged &chosen = halves[scramble(judged) & 1];
    chosen.scale *= place.volume() / chosen.place.volume();
    result.isEstimate = true;
    result.possible |= halves[0].outcomes | halves[1].outcomes;
    keep(chosen);
  }

  void evaluate(std::uint32_t number, const Cuboid &place) {
    const Guards::Node &node = guards.nodes[number];
    const Instruction &each = data.code[node.value];
    Interval &value = values[number];
    std::uint32_t &along = axes[number] = 0;
    if (node.kind == Guards::Node::Moving) {
      value = leafRange(number, place);
      const unsigned axis = each.op == Op::Register ? each.immediate % 3 : 0;
      along = place.size(axis) > 1 ? 1U << axis : 0;
    } else if (node.kind == Guards::Node::Computed) {
      operands.clear();
      for (const std::uint32_t operand : node.operands) {
        operands.push_back(values[operand]);
        along |= axes[operand];
      }
      value = each.op == Op::Phi ? operands[0] : rangeOf(each, operands);
      for (std::size_t at = 1; each.op == Op::Phi && at < operands.size(); ++at)
        value = value.hull(operands[at]);
    }
    along = value.isPoint() ? 0 : along;
  }

  Judged judge(const Cuboid &place, double scale) {
    ++judged;
    for (std::uint32_t node = 0; node < values.size(); ++node)
      evaluate(node, place);
    Judged found{place, scale};
    for (std::size_t number = 0; number < guards.guards.size(); ++number) {
      const Guards::Guard &guard = guards.guards[number];
      if (guard.outer != kNone &&
          !mayGive(found.outcomes, guard.outer, guard.outerSide))
        continue;
      const Interval &truth = values[guard.condition];
      found.outcomes |=
          ((truth.low == 0 ? 1ULL : 0) | (truth.high != 0 ? 2 : 0))
          << 2 * number;
      found.axes |= axes[guard.condition];
    }
    return found;
  }

  void keep(const Judged &found) {
    if (found.axes != 0)
      return open.push_back(found);
    Stratum &stratum = byOutcomes[found.outcomes];
    stratum.outcomes = found.outcomes;
    stratum.pieces.push_back({found.place, found.scale * found.place.volume()});
    stratum.weight += stratum.pieces.back().weight;
    result.possible |= found.outcomes;
  }

  Strata finish() {
    for (auto &[outcomes, stratum] : byOutcomes)
      result.all.push_back(std::move(stratum));
    std::ranges::stable_sort(result.all, std::greater(), &Stratum::weight);
    // One is merged only where others show each of its outcomes.
    std::vector<Stratum> kept;
    Stratum merged;
    std::uint64_t shown = 0;
    for (Stratum &stratum : result.all) {
      const bool isNew = (stratum.outcomes & ~shown) != 0;
      shown |= stratum.outcomes;
      if (kept.size() < kMaxStrata / 2 || (isNew && kept.size() < kMaxStrata)) {
        kept.push_back(std::move(stratum));
        continue;
      }
      merged.pieces.insert(merged.pieces.end(), stratum.pieces.begin(),
                           stratum.pieces.end());
      merged.weight += stratum.weight;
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
    result.work = judged * values.size();
    return std::move(result);
  }

  const Dataflow &data;
  const Guards &guards;
  const LeafRange &leafRange;
  std::vector<TypedInterval> values, operands;
  std::vector<std::uint32_t> axes; ///< By node: those that it changes along.
  std::vector<Judged> open;
  std::map<std::uint64_t, Stratum> byOutcomes;
  std::size_t judged = 0;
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

Strata stratify(const Dataflow &data, const Guards &guards,
                std::span<const Cuboid> wholes, const LeafRange &leafRange,
                std::size_t width) {
  return Stratifier(data, guards, leafRange).run(wholes, width);
}

} // namespace gpufeat
