// A stratified sample. The first and the last block are often unlike the rest,
// so each stands for itself. The others are sorted into strata by what the
// grid's guards say, and each stratum gets one draw. Further draws go to the
// stratum with the most work for each draw so far, until a few agree or the
// budget is spent.
#include "models/kernel/execute/GridSample.h"

#include "models/kernel/execute/Totals.h"
#include "models/kernel/execute/Unreached.h"

#include <numeric>

namespace gpufeat {
namespace {

/// Draws go on until this many agree, or up to the most where they differ.
constexpr unsigned kAgreeingDraws = 3, kMostDraws = 96;
/// More must agree where the guards are seen not to tell all.
constexpr unsigned kWaryDraws = 8;
/// So many show how far addresses reach that wrap around in a buffer.
constexpr unsigned kWrappingDraws = 16;
/// Blocks whose work differs by less than this share agree.
constexpr double kAgreement = 0.01;
/// One draw will do for a stratum with no more than this share of the work.
constexpr double kMinorShare = 0.02;
/// Rough weights will do for strata whose blocks' work is within this factor.
constexpr double kSimilarWork = 1.1;

/// Whether a guard may go either way.
bool isMixed(std::uint64_t outcomes) {
  constexpr std::uint64_t kEachFirstBit = 0x5555555555555555;
  return (outcomes & outcomes >> 1 & kEachFirstBit) != 0;
}

} // namespace

bool GridSample::Draws::agree() const {
  return most <= (1 + kAgreement) * least;
}

GridSample::GridSample(const Program &program, const Plan &plan,
                       const Dim3 &grid, const Effort &effort,
                       Executor &executor)
    : program(program), plan(plan), grid(grid), effort(effort),
      executor(executor) {
  visit(0);
  visit(grid.volume() - 1);
  sampleStrata(kNarrowSearch);
  if (strata.isCoarse() && (strataDiffer() || !unreached.empty()))
    sampleStrata(kWideSearch * searchFactor(effort));
  if (!unreached.empty() || mayWrapAround()) {
    drawMore(unreached.empty() ? kWrappingDraws : kMostDraws);
    weigh();
  }
  if (std::ranges::all_of(draws, &Draws::isWhole))
    return;
  weighBusyStart();
  findStandardError();
  findCoverage();
}

GridSample::Block &GridSample::visit(std::uint64_t index) {
  const auto [entry, isNew] = blocks.try_emplace(index);
  Block &block = entry->second;
  if (!isNew)
    return block;
  const Trace &trace = block.trace = executor.run(position(index));
  block.work = instructionsOf(plan, trace);
  for (const AccessCounts &access : trace.accesses)
    block.work += access.sectors;
  return block;
}

/// All but the first and the last.
std::vector<Cuboid> GridSample::innerBlocks() const {
  const Coordinate last{grid.x - 1, grid.y - 1, grid.z - 1};
  std::vector<Cuboid> parts;
  // Along each axis in turn: what follows the first block, and precedes the
  // last.
  for (unsigned axis = 0; axis < 3; ++axis) {
    if (last[axis] == 0)
      continue;
    Cuboid early, late{last, last};
    for (unsigned lower = 0; lower <= axis; ++lower) {
      early.last[lower] = last[lower];
      late.first[lower] = 0;
    }
    early.first[axis] = 1;
    late.last[axis] = last[axis] - 1;
    if (early.last != last) {
      parts.insert(parts.end(), {early, late});
    } else if (last[axis] > 1) {
      --early.last[axis];
      parts.push_back(early);
    }
  }
  return parts;
}

void GridSample::sampleStrata(std::size_t width) {
  if (const std::vector<Cuboid> inner = innerBlocks(); !inner.empty())
    strata = executor.stratifyBlocks(inner,
                                     effort.exhaustive ? SIZE_MAX / 64 : width);
  draws.assign(strata.all.size(), {});
  for (std::size_t stratum = 0; stratum < draws.size(); ++stratum)
    if (effort.exhaustive ||
        (strata.all[stratum].weight <= kAgreeingDraws && draws.size() == 1))
      takeAll(stratum);
    else
      draw(stratum);
  drawMore(kAgreeingDraws);
  if (guardsLeaveDifferences())
    drawMore(kWaryDraws);
  if (plan.guards.back().isOpaque() && effort.density > 1)
    drawMore(kWaryDraws * effort.density);
  weigh();
}

void GridSample::take(std::size_t stratum, const Coordinate &place) {
  Draws &own = draws[stratum];
  const double work =
      visit(own.indices.emplace_back(place[0] +
                                     grid.x * (place[1] + grid.y * place[2])))
          .work;
  own.least = std::min(own.least, work);
  own.most = std::max(own.most, work);
  own.sum += work;
}

void GridSample::takeAll(std::size_t stratum) {
  draws[stratum] = {.isWhole = true};
  for (const auto &[place, weight] : strata.all[stratum].pieces)
    for (std::uint64_t z = place.first[2]; z <= place.last[2]; ++z)
      for (std::uint64_t y = place.first[1]; y <= place.last[1]; ++y)
        for (std::uint64_t x = place.first[0]; x <= place.last[0]; ++x)
          take(stratum, {x, y, z});
}

/// Steps of irrational length leave any number of draws evenly spread.
void GridSample::draw(std::size_t stratum) {
  constexpr std::array kSteps{0.6180339887, 0.4142135624, 0.7320508076};
  const auto number = static_cast<double>(draws[stratum].indices.size());
  const auto shareAlong = [&](unsigned axis) {
    return std::fmod(0.5 + number * kSteps[axis], 1);
  };
  const unsigned slowest = grid.z > 1 ? 2 : grid.y > 1 ? 1 : 0;
  const auto [piece, within] = strata.all[stratum].pieceAt(shareAlong(slowest));
  Coordinate place = piece->place.first;
  for (unsigned axis = 0; axis < 3; ++axis)
    place[axis] += static_cast<std::uint64_t>(
        (axis == slowest ? within : shareAlong(axis)) *
        static_cast<double>(piece->place.size(axis)));
  take(stratum, place);
  draws[stratum].isWhole =
      strata.all[stratum].weight == 1 && !strata.isEstimate;
}

double GridSample::totalWork() const {
  double total = blocks.begin()->second.work + blocks.rbegin()->second.work;
  for (std::size_t stratum = 0; stratum < draws.size(); ++stratum)
    total += strata.all[stratum].weight * draws[stratum].mean();
  return total;
}

void GridSample::drawMore(unsigned fewest) {
  const unsigned density = plan.guards.back().isUneven ? effort.density : 1,
                 mostDraws = kMostDraws * density;
  const double busiestEnd =
      std::max(blocks.begin()->second.work, blocks.rbegin()->second.work);
  while (true) {
    const double total = totalWork();
    // An end with more work than any stratum shows what the draws may have
    // missed.
    const bool unexplained = std::ranges::all_of(draws, [&](const Draws &own) {
      return busiestEnd > (1 + kAgreement) * own.most;
    });
    std::size_t chosen = draws.size();
    double mostForEach = 0;
    for (std::size_t stratum = 0; stratum < draws.size(); ++stratum) {
      const Draws &own = draws[stratum];
      const std::size_t taken = own.indices.size();
      const bool agreeing = own.agree() && !unexplained;
      const double weight = strata.all[stratum].weight,
                   share =
                       std::max(weight * own.most / total,
                                weight / static_cast<double>(grid.volume()));
      // Where blocks differ, a few more are worth several times the budget.
      const std::uint64_t budget =
          effort.samplingSteps * (!agreeing && taken <= kAgreeingDraws ? 8 : 1);
      if (!own.isWhole && executor.steps < budget &&
          taken < (agreeing
                       ? std::max(fewest, isMixed(strata.all[stratum].outcomes)
                                              ? kWaryDraws
                                              : 0)
                       : mostDraws) &&
          (share > kMinorShare || fewest == kMostDraws) &&
          share / static_cast<double>(taken) > mostForEach) {
        chosen = stratum;
        mostForEach = share / static_cast<double>(taken);
      }
    }
    if (chosen == draws.size())
      return;
    const double weight = strata.all[chosen].weight;
    const double stepsOfAll = weight * static_cast<double>(executor.steps) /
                              static_cast<double>(blocks.size());
    const bool wantsMany =
        unexplained || !draws[chosen].agree() || fewest > kAgreeingDraws;
    if (!strata.isEstimate &&
        (weight <= kAgreeingDraws ||
         (wantsMany && weight <= mostDraws &&
          stepsOfAll < static_cast<double>(effort.samplingSteps))))
      takeAll(chosen);
    else
      draw(chosen);
  }
}

/// Whether blocks with the same outcomes differ, be they draws or the grid's
/// ends.
bool GridSample::guardsLeaveDifferences() {
  for (const std::uint64_t end : {std::uint64_t{0}, grid.volume() - 1}) {
    const auto [x, y, z] = position(end);
    const Cuboid place{{x, y, z}, {x, y, z}};
    const auto alike = std::ranges::find(
        strata.all, executor.stratifyBlocks({&place, 1}, 1).possible,
        &Stratum::outcomes);
    if (alike != strata.all.end() &&
        std::abs(blocks[end].work / draws[alike - strata.all.begin()].mean() -
                 1) > kAgreement)
      return true;
  }
  return !std::ranges::all_of(draws, &Draws::agree);
}

bool GridSample::strataDiffer() const {
  const auto [least, most] =
      std::ranges::minmax_element(draws, {}, &Draws::mean);
  return most->mean() > kSimilarWork * least->mean();
}

/// Whether the blocks of a row, each with a small part of a buffer, together
/// reach much more than there is between the lowest and the highest address
/// seen.
bool GridSample::mayWrapAround() const {
  constexpr double kFewestParts = 64, kRounds = 2;
  for (std::uint32_t region = 0; region < executor.memory.regionCount();
       ++region) {
    Extent all;
    double widest = 0;
    for (const auto &[index, block] : blocks) {
      Extent own = block.trace.read[region];
      own.add(block.trace.written[region]);
      all.add(own);
      widest = std::max(widest, own.sectors());
    }
    if (widest > kLineBytes / static_cast<double>(kSectorBytes) &&
        kFewestParts * widest < all.sectors() &&
        widest * static_cast<double>(grid.x) > kRounds * all.sectors())
      return true;
  }
  return false;
}

void GridSample::weigh() {
  for (auto &[index, block] : blocks)
    block.weight = index == 0 || index == grid.volume() - 1 ? 1 : 0;
  for (std::size_t stratum = 0; stratum < draws.size(); ++stratum)
    for (const std::uint64_t index : draws[stratum].indices)
      blocks[index].weight +=
          strata.all[stratum].weight /
          static_cast<double>(draws[stratum].indices.size());
  std::vector<double> warps(plan.data.flow.blocks.size());
  for (const auto &[index, block] : blocks)
    for (std::size_t basic = 0; basic < warps.size(); ++basic)
      warps[basic] += block.weight * block.trace.lanes[basic] / kWarpSize;
  unreached = findUnreached(program, plan, executor, warps,
                            std::ranges::all_of(draws, &Draws::isWhole)
                                ? std::nullopt
                                : std::optional(strata.possible));
  if (strata.missedLength != kNone)
    unreached.push_back(strata.missedLength);
}

/// A grid far larger than its problem is busy only at its start, and no guard
/// shows that where the size is read from memory. The first block then stands
/// for all up to where the work ends.
void GridSample::weighBusyStart() {
  const std::uint64_t inner = grid.volume() - 2;
  const double firstWork = blocks[0].work;
  double idleWork = 0;
  for (const auto &[index, block] : blocks)
    idleWork = std::max(idleWork, index == 0 ? 0 : block.work);
  std::uint64_t busy = 0, idle = std::next(blocks.begin())->first;
  while (firstWork > 2 * idleWork && idle - busy > 1) {
    const std::uint64_t probe = std::min(2 * busy + 1, (busy + idle) / 2);
    (2 * visit(probe).work > firstWork ? busy : idle) = probe;
  }
  for (auto &[index, block] : blocks)
    if (index != 0 && index != inner + 1)
      block.weight *=
          1 - static_cast<double>(busy) / static_cast<double>(inner);
  blocks[0].weight += static_cast<double>(busy);
}

double GridSample::longestLeftOut() const {
  double longest = 0;
  for (std::size_t stratum = 0; stratum < draws.size(); ++stratum)
    if (!draws[stratum].isWhole)
      longest = std::max(longest, strata.all[stratum].length);
  return longest;
}

void GridSample::findStandardError() {
  const double mean = totalWork() / static_cast<double>(grid.volume());
  double variance = 0;
  for (std::size_t stratum = 0; stratum < draws.size(); ++stratum) {
    std::vector<std::uint64_t> &indices = draws[stratum].indices;
    std::ranges::sort(indices);
    std::vector<double> work;
    work.reserve(indices.size());
    for (const std::uint64_t index : indices)
      work.push_back(blocks[index].work);
    variance += varianceOfSum(work, strata.all[stratum].weight) +
                strata.all[stratum].weightVariance *
                    std::pow(draws[stratum].mean() - mean, 2);
  }
  standardError = std::sqrt(variance) / std::max(totalWork(), 1.0);
}

/// Where the ends of the grid are idle, the ends of its busy strata are run for
/// their addresses. Without any, n draws span n / (n + 1) of the way.
void GridSample::findCoverage() {
  constexpr double kMajorShare = 0.2;
  const double total = totalWork();
  if (2 * std::min(blocks.begin()->second.work, blocks.rbegin()->second.work) >
      total / static_cast<double>(grid.volume()))
    return;
  if (draws.size() == 1) {
    const auto taken = static_cast<double>(draws[0].indices.size());
    coverage = taken / (taken + 1);
    return;
  }
  for (std::size_t stratum = 0; stratum < draws.size(); ++stratum)
    if (const auto &pieces = strata.all[stratum].pieces;
        strata.all[stratum].weight * draws[stratum].mean() >
        kMajorShare * total)
      for (const auto &[x, y, z] :
           {pieces.front().place.first, pieces.back().place.last})
        visit(x + grid.x * (y + grid.y * z));
}

} // namespace gpufeat
