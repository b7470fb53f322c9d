#include "models/training/study/Splits.h"

#include "models/base/Error.h"
#include "models/training/fit/Training.h"

#include <algorithm>
#include <map>
#include <random>
#include <set>

namespace gpufeat {
namespace {

/// Up to so many groups are each left out alone. More are dealt to `kFolds`.
constexpr std::size_t kMostLoneGroups = 20;
/// One in so many of a kernel's sizes is held out, the largest first.
constexpr std::size_t kSizesPerHeldOut = 3;

using Row = Dataset::Row;

template <class HoldsOut>
Fold foldOf(const Dataset &data, const Indices &rows, HoldsOut holdsOut) {
  Fold fold;
  for (const std::size_t index : rows)
    if (!holdsOut(data.rows[index]))
      fold.training.push_back(index);
    else if (data.rows[index].scored)
      fold.heldOut.push_back(index);
  return fold;
}

std::vector<Fold> foldsByGroup(const Dataset &data, const Indices &rows,
                               std::string Row::*group) {
  std::map<std::string_view, std::size_t> dealt;
  for (const std::size_t index : rows)
    dealt[data.rows[index].*group];
  dealt.erase("");
  const std::size_t count =
      dealt.size() <= kMostLoneGroups ? dealt.size() : kFolds;
  for (std::size_t next = 0; auto &[name, fold] : dealt)
    fold = next++ % count;
  std::vector<Fold> folds;
  for (std::size_t fold = 0; fold < count; ++fold)
    folds.push_back(foldOf(data, rows, [&](const Row &row) {
      return !(row.*group).empty() && dealt.at(row.*group) == fold;
    }));
  return folds;
}

Fold foldBySize(const Dataset &data, const Indices &rows) {
  using Key = std::pair<std::string_view, std::string_view>;
  std::map<Key, std::set<double>> sizes;
  for (const std::size_t index : rows)
    if (const Row &row = data.rows[index]; !row.application.empty())
      sizes[{row.application, row.kernel}].insert(row.size);
  std::map<Key, double> largestSeen;
  for (const auto &[kernel, all] : sizes)
    if (all.size() > 1)
      largestSeen[kernel] =
          *std::next(all.rbegin(),
                     std::max<std::size_t>(all.size() / kSizesPerHeldOut, 1));
  return foldOf(data, rows, [&](const Row &row) {
    const auto found = largestSeen.find({row.application, row.kernel});
    return found != largestSeen.end() && row.size > found->second;
  });
}

} // namespace

const std::string &wordOf(Split split, const Dataset &data) {
  return split == Split::Kernel ? data.applicationWord
         : split == Split::Gpu  ? data.gpuWord
                                : data.sizeWord;
}

std::vector<Fold> makeFolds(const Dataset &data, Split split) {
  Indices rows;
  for (std::size_t index = 0; index < data.rows.size(); ++index)
    if (split == Split::Gpu || data.mainGpu.empty() ||
        data.rows[index].gpu == data.mainGpu)
      rows.push_back(index);
  std::vector<Fold> folds =
      split == Split::Size
          ? std::vector{foldBySize(data, rows)}
          : foldsByGroup(data, rows,
                         split == Split::Gpu ? &Row::gpu : &Row::application);
  std::erase_if(folds, [](const Fold &fold) {
    return fold.training.empty() || fold.heldOut.empty();
  });
  if (folds.empty())
    throw Error("no {0} can be held out: it takes scored rows of more than one "
                "{0}{1}",
                wordOf(split, data),
                split == Split::Size ? " for each " + data.applicationWord
                                     : "");
  return folds;
}

Indices someOf(const Indices &rows, std::size_t count) {
  Indices some;
  // NOLINTNEXTLINE(bugprone-random-generator-seed): studies must repeat.
  std::ranges::sample(rows, std::back_inserter(some), count, std::mt19937(1));
  return some;
}

} // namespace gpufeat
