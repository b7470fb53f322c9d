// Builds each pattern from its numbers. Any element follows from its index in
// constant time, however long the buffer.
#include "models/kernel/execute/Patterns.h"

#include "models/base/Error.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>
#include <random>

namespace gpufeat {
namespace {

using Pattern = Contents::Pattern;
using Values = std::span<const double>;

/// Row lengths repeat after so many rows: a prime, so that warps differ.
constexpr unsigned kRowsInCycle = 251;
/// Keeps sums of lengths exact in a double.
constexpr double kMaxLength = 0x1p40;

double checkedLength(double value, double least, std::string_view what) {
  if (value < least || value > kMaxLength)
    throw Error("{} is {}, not from {} to {}", what, value, least, kMaxLength);
  return value;
}

Contents uniform(Values values) {
  if (values[0] >= values[1])
    throw Error("the range from {} to below {} is empty", values[0], values[1]);
  return {.low = values[0], .high = values[1]};
}

Contents linear(Values values) {
  Contents contents{.pattern = Pattern::Linear, .low = values[0]};
  if (values.size() > 1)
    contents.step = values[1];
  if (values.size() > 2)
    contents.jitter = values[2];
  if (contents.jitter < 0)
    throw Error("JITTER is negative");
  if (values.size() > 3)
    contents.period = std::llround(checkedLength(values[3], 1, "PERIOD"));
  return contents;
}

/// The lengths are the quantiles of a power of a uniform number, shuffled. The
/// power sets their mean.
Contents ragged(Values values) {
  const double shortest = std::round(checkedLength(values[0], 0, "SHORTEST"));
  const double longest =
      std::round(checkedLength(values[1], values[0], "LONGEST"));
  const double mean = values.size() > 2 ? values[2] : (shortest + longest) / 2;
  if (mean < shortest || mean > longest)
    throw Error("MEAN is {}, not from {} to {}", mean, shortest, longest);
  const double choices = longest - shortest + 1;
  const double power = choices / (mean - shortest + 0.5) - 1;
  std::array<double, kRowsInCycle> lengths;
  for (unsigned row = 0; row < kRowsInCycle; ++row) {
    const double share = std::pow((row + 0.5) / kRowsInCycle, power);
    lengths[row] = std::min(shortest + std::floor(choices * share), longest);
  }
  // Rounding shifts the mean. The rows with most room to do so make up for it.
  double missing = std::round(mean * kRowsInCycle) -
                   std::reduce(lengths.begin(), lengths.end());
  if (missing > 0)
    std::ranges::reverse(lengths);
  std::vector<std::uint64_t> starts{0};
  for (unsigned row = 0; row < kRowsInCycle; ++row) {
    const double length =
        std::clamp(lengths[row] + std::trunc(missing / (kRowsInCycle - row)),
                   shortest, longest);
    missing -= length - lengths[row];
    starts.push_back(static_cast<std::uint64_t>(length));
  }
  // NOLINTNEXTLINE(bugprone-random-generator-seed): the same rows every time.
  std::shuffle(starts.begin() + 1, starts.end(), std::minstd_rand());
  std::partial_sum(starts.begin(), starts.end(), starts.begin());
  return {.pattern = Pattern::Ragged, .rowStarts = std::move(starts)};
}

Contents banded(Values values) {
  Contents contents = ragged(values.subspan(2));
  if (contents.rowStarts.back() == 0)
    throw Error("every row is empty");
  contents.pattern = Pattern::Banded;
  contents.high = checkedLength(values[0], 1, "COLUMNS");
  contents.width = std::min(checkedLength(values[1], 1, "WIDTH"), values[0]);
  return contents;
}

/// Exact below 2^52, and unlike integer division it vectorises.
GPUFEAT_INLINE inline double cyclesIn(double index, double length) {
  return std::floor(index / length);
}

/// All lanes search in step. A comparison would become a mispredicted branch,
/// and vector units would gather: both are several times slower.
[[gnu::noinline]] void findRows(const std::uint64_t *starts,
                                const std::uint64_t *places,
                                std::uint64_t *__restrict rows) {
  for (unsigned left = kRowsInCycle; left > 1; left -= left / 2)
    for (unsigned lane = 0; lane < kWarpSize; ++lane) {
      const auto ahead = static_cast<std::int64_t>(
          starts[rows[lane] + left / 2] - places[lane] - 1);
      rows[lane] += ahead >> 63 & left / 2;
    }
}

GPUFEAT_VECTORISED void findColumns(const Contents &contents,
                                    const WarpReals &indices,
                                    const WarpReals &randoms,
                                    WarpReals &__restrict elements) {
  const std::uint64_t *starts = contents.rowStarts.data();
  const auto length = static_cast<double>(starts[kRowsInCycle]);
  WarpReals cycles;
  std::array<std::uint64_t, kWarpSize> places, rows{};
  for (unsigned lane = 0; lane < kWarpSize; ++lane) {
    cycles[lane] = cyclesIn(indices[lane], length);
    places[lane] =
        static_cast<std::uint64_t>(indices[lane] - cycles[lane] * length);
  }
  findRows(starts, places.data(), rows.data());
  for (unsigned lane = 0; lane < kWarpSize; ++lane) {
    const double row = cycles[lane] * kRowsInCycle + rows[lane];
    const double first =
        std::min(std::max(row - std::floor(contents.width / 2), 0.0),
                 contents.high - contents.width);
    const std::uint64_t start = starts[rows[lane]];
    elements[lane] =
        first +
        contents.width *
            (static_cast<double>(places[lane] - start) + randoms[lane]) /
            static_cast<double>(starts[rows[lane] + 1] - start);
  }
}

GPUFEAT_VECTORISED void findOthers(const Contents &contents,
                                   const WarpReals &indices,
                                   const WarpReals &randoms,
                                   WarpReals &__restrict elements) {
  const std::uint64_t *starts = contents.rowStarts.data();
  const auto period = static_cast<double>(contents.period);
  if (contents.pattern == Pattern::Uniform)
    for (unsigned lane = 0; lane < kWarpSize; ++lane)
      elements[lane] =
          contents.low + (contents.high - contents.low) * randoms[lane];
  else if (contents.pattern == Pattern::Ragged)
    for (unsigned lane = 0; lane < kWarpSize; ++lane) {
      const double cycle = cyclesIn(indices[lane], kRowsInCycle);
      const auto row = static_cast<int>(indices[lane] - cycle * kRowsInCycle);
      elements[lane] = cycle * static_cast<double>(starts[kRowsInCycle]) +
                       static_cast<double>(starts[row]);
    }
  else
    for (unsigned lane = 0; lane < kWarpSize; ++lane) {
      const double passed =
          period == 0 ? 0 : period * cyclesIn(indices[lane], period);
      elements[lane] = contents.low + contents.step * (indices[lane] - passed) +
                       contents.jitter * randoms[lane];
    }
}

} // namespace

std::span<const PatternForm> patternForms() {
  static constexpr std::array<PatternForm, 5> kForms{
      {{"uniform", "uniform(LOW,HIGH)", 2, 2, uniform},
       {"linear", "linear(START,STEP[,JITTER[,PERIOD]])", 2, 4, linear},
       {"constant", "constant(VALUE)", 1, 1, linear},
       {"ragged", "ragged(SHORTEST,LONGEST[,MEAN])", 2, 3, ragged},
       {"banded", "banded(COLUMNS,WIDTH,SHORTEST,LONGEST[,MEAN])", 4, 5,
        banded}}};
  return kForms;
}

WarpReals elementsOf(const Contents &contents, const WarpReals &indices,
                     const WarpReals &randoms) {
  WarpReals elements;
  if (contents.pattern == Pattern::Banded)
    findColumns(contents, indices, randoms, elements);
  else
    findOthers(contents, indices, randoms, elements);
  return elements;
}

} // namespace gpufeat
