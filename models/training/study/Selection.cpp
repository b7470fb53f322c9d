// The selection is that of Amaris et al.: a threshold on Spearman's correlation
// with the time, then one member of each cluster of like features.
#include "models/training/study/Selection.h"

#include "models/base/Error.h"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace gpufeat {
namespace {

/// A logarithm that varies by less shows only rounding.
constexpr double kLeastDeviation = 1e-5;
/// A column of positive values has its unit so far below the least of them that
/// a power law stays a straight line.
constexpr double kUnitOfPositives = 1e-7;

Scale fitScale(const Dataset::Column &column, const Indices &rows) {
  Scale scale{column.name, INFINITY};
  bool positive = true;
  std::vector<float> values;
  for (const std::size_t row : rows)
    if (const float value = column.values[row]; !std::isnan(value)) {
      values.push_back(value);
      positive &= value > 0;
      if (value != 0)
        scale.unit = std::min<double>(scale.unit, std::abs(value));
    }
  scale.unit =
      column.unlogged ? 0 : scale.unit * (positive ? kUnitOfPositives : 1);
  const auto count = static_cast<double>(values.size());
  double sum = 0, squares = 0;
  for (float &value : values)
    sum += value = scale.apply(value);
  for (const float value : values)
    squares += std::pow(value - sum / count, 2);
  scale.mean = sum / count;
  scale.deviation = std::sqrt(squares / count);
  return scale;
}

/// Ties share their mean rank. The result has mean 0 and length 1, so that
/// the product of two is their Spearman correlation.
template <class ValueOf>
std::vector<double> ranksOf(const Indices &rows, ValueOf valueOf) {
  std::vector<std::pair<double, std::size_t>> order;
  for (const std::size_t row : rows)
    order.emplace_back(valueOf(row), order.size());
  std::ranges::sort(order);
  std::vector<double> ranks(rows.size());
  for (std::size_t first = 0, end = 0; first < order.size(); first = end) {
    while (end < order.size() && order[end].first == order[first].first)
      ++end;
    for (std::size_t tied = first; tied < end; ++tied)
      ranks[order[tied].second] =
          static_cast<double>(first + end) - static_cast<double>(rows.size());
  }
  const double length = std::sqrt(
      std::inner_product(ranks.begin(), ranks.end(), ranks.begin(), 0.0));
  for (double &rank : ranks)
    rank /= std::max(length, 1.0);
  return ranks;
}

double likeness(const std::vector<double> &ranks,
                const std::vector<double> &others) {
  return std::abs(
      std::transform_reduce(ranks.begin(), ranks.end(), others.begin(), 0.0));
}

/// Average linkage on 1 - |Spearman|, until `count` clusters are left.
std::vector<Indices> cluster(const Indices &members,
                             const std::vector<std::vector<double>> &ranks,
                             std::size_t count) {
  const std::size_t size = members.size();
  std::vector<Indices> clusters;
  // Summed over the pairs of members.
  std::vector summed(size, std::vector<double>(size));
  for (std::size_t a = 0; a < size; ++a) {
    clusters.push_back({members[a]});
    for (std::size_t b = 0; b < a; ++b)
      summed[a][b] = summed[b][a] =
          1 - likeness(ranks[members[a]], ranks[members[b]]);
  }
  for (std::size_t left = size; left > count; --left) {
    std::tuple<double, std::size_t, std::size_t> nearest{INFINITY, 0, 0};
    for (std::size_t a = 0; a < size; ++a)
      for (std::size_t b = a + 1; b < size; ++b)
        if (const std::size_t pairs = clusters[a].size() * clusters[b].size())
          nearest = std::min(nearest,
                             {summed[a][b] / static_cast<double>(pairs), a, b});
    const auto [distance, into, from] = nearest;
    for (std::size_t other = 0; other < size; ++other)
      summed[other][into] = summed[into][other] += summed[from][other];
    clusters[into].insert(clusters[into].end(), clusters[from].begin(),
                          clusters[from].end());
    clusters[from].clear();
  }
  std::erase(clusters, Indices());
  return clusters;
}

/// Positions in `all`. Where no column is close enough, there is the closest.
std::pair<Indices, bool> select(const Dataset &data, const Indices &rows,
                                const Inputs &all, std::size_t count) {
  const std::vector<double> timeRanks =
      ranksOf(rows, [&](std::size_t row) { return data.rows[row].time; });
  std::vector<std::vector<double>> ranks;
  std::vector<double> closeness;
  Indices candidates;
  for (std::size_t input = 0; input < all.columns.size(); ++input) {
    ranks.push_back(ranksOf(rows, [&](std::size_t row) {
      return all.scales[input].apply(
          data.columns[all.columns[input]].values[row]);
    }));
    closeness.push_back(likeness(ranks.back(), timeRanks));
    if (closeness.back() >= kLeastSpearman)
      candidates.push_back(input);
  }
  if (candidates.empty())
    return {Indices(1, std::ranges::max_element(closeness) - closeness.begin()),
            true};
  Indices chosen;
  for (const Indices &members : cluster(candidates, ranks, count))
    chosen.push_back(std::ranges::max(members, {}, [&](std::size_t input) {
      return all.scales[input].deviation;
    }));
  return {chosen, false};
}

} // namespace

std::vector<float> Inputs::scaledRow(const Dataset &data,
                                     std::size_t row) const {
  std::vector<float> scaled(columns.size());
  for (std::size_t input = 0; input < columns.size(); ++input)
    scaled[input] =
        scales[input].apply(data.columns[columns[input]].values[row]);
  return scaled;
}

Inputs scaleInputs(const Dataset &data, const Indices &rows,
                   const Indices &columns) {
  Inputs inputs;
  for (const std::size_t column : columns)
    if (Scale scale = fitScale(data.columns[column], rows);
        scale.deviation > kLeastDeviation) {
      inputs.columns.push_back(column);
      inputs.scales.push_back(std::move(scale));
    }
  if (inputs.columns.empty())
    throw Error("no input varies over the {} rows that are left to learn from",
                rows.size());
  return inputs;
}

Inputs chooseInputs(const Dataset &data, const Indices &rows, FeatureSet set) {
  Indices columns;
  for (std::size_t index = 0; index < data.columns.size(); ++index)
    if (const Dataset::Column &column = data.columns[index];
        set != FeatureSet::Bsp || column.ofBsp || column.kept)
      columns.push_back(index);
  Inputs all = scaleInputs(data, rows, columns);
  if (set == FeatureSet::Bsp || set == FeatureSet::All)
    return all;

  const auto [chosen, fellBack] =
      select(data, rows, all, set == FeatureSet::Selected5 ? 5 : 10);
  Inputs some{.fellBack = fellBack};
  for (std::size_t input = 0; input < all.columns.size(); ++input)
    if (data.columns[all.columns[input]].kept ||
        std::ranges::count(chosen, input) != 0) {
      some.columns.push_back(all.columns[input]);
      some.scales.push_back(all.scales[input]);
    }
  return some;
}

} // namespace gpufeat
