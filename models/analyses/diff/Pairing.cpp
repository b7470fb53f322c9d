// The most alike pair off first: among kernels of one name, whatever their
// namespaces and template arguments, and then among all that are left.
#include "models/analyses/diff/Pairing.h"

#include <algorithm>
#include <numeric>
#include <utility>

namespace gpufeat {
namespace {

/// Kernels of different names are one where they share this much of their code.
constexpr double kLeastResemblance = 0.75;

/// One kernel of one build.
struct Launched {
  Rows rows;
  std::uint64_t code = 0;
  std::array<float, static_cast<int>(Op::Return) + 1> operations{};

  const AnswerRow &first() const { return *rows.front(); }
};

std::uint64_t codeOf(const AnswerRow &row) {
  const Kernel *kernel = row.answer.found.kernel;
  return kernel && kernel->program && row.answer.device
             ? identityOf(*kernel, {}, *row.answer.device, false).code
             : 0;
}

/// The share of the larger kernel's operations that the other has too.
double resemblanceOf(const Launched &a, const Launched &b) {
  double shared = 0, all = 0;
  for (std::size_t op = 0; op < a.operations.size(); ++op) {
    shared += std::min(a.operations[op], b.operations[op]);
    all += std::max(a.operations[op], b.operations[op]);
  }
  return all > 0 ? shared / all : 0;
}

std::string bareNameOf(const AnswerRow &row) {
  const std::string name = row.name.substr(0, row.name.find('<'));
  return name.substr(name.rfind(':') + 1);
}

std::vector<Launched> kernelsOf(const Answers &answers) {
  std::map<std::tuple<const Kernel *, std::string, Settings>, std::size_t>
      places;
  std::vector<Launched> kernels;
  for (const AnswerRow &row : answers.rows) {
    const Kernel *kernel = row.answer.found.kernel;
    const auto [place, isNew] = places.try_emplace(
        {kernel, answers.areSites ? row.name : row.place(), row.settings},
        kernels.size());
    if (isNew)
      kernels.push_back({.code = answers.areSites ? codeOf(row) : 0});
    Launched &own = kernels[place->second];
    own.rows.push_back(&row);
    if (isNew && own.code != 0)
      for (const Function &function : kernel->program->functions)
        for (const Instruction &each : function)
          ++own.operations[static_cast<int>(each.op)];
  }
  return kernels;
}

/// Ordered from the strongest evidence. A lambda's name is only its number.
auto likenessOfKernels(const Launched &a, const Launched &b) {
  const AnswerRow &one = a.first(), &other = b.first();
  const bool isLambda = one.name.find("lambda") != std::string::npos ||
                        one.name.find("$_") != std::string::npos ||
                        one.name.find("__nv_") != std::string::npos;
  const Kernel *first = one.answer.found.kernel,
               *second = other.answer.found.kernel;
  const unsigned path = sharedPathTail(one.location.file, other.location.file);
  return std::tuple(
      one.name == other.name && !isLambda, isLambda ? 0 : path,
      !isLambda && first && second && first->mangledName == second->mangledName,
      a.code == b.code, resemblanceOf(a, b), path, one.name == other.name);
}

auto likenessOfSites(const AnswerRow &a, const AnswerRow &b) {
  const auto &first = a.answer.launch, &second = b.answer.launch;
  const bool launched = first && second;
  return std::tuple(sharedPathTail(a.location.file, b.location.file),
                    launched && first->arguments == second->arguments,
                    launched && first->grid == second->grid &&
                        first->block == second->block,
                    a.answer.count == b.answer.count);
}

/// Calls `pair` for each, and takes them out of their lists.
template <class Item>
void pairOff(std::vector<const Item *> &before,
             std::vector<const Item *> &after, auto mayPair, auto likeness,
             auto pair) {
  struct Candidate {
    decltype(likeness(*before[0], *after[0])) score;
    std::size_t before, after;
  };
  std::vector<Candidate> candidates;
  for (std::size_t i = 0; i < before.size(); ++i)
    for (std::size_t j = 0; j < after.size(); ++j)
      if (mayPair(*before[i], *after[j]))
        candidates.push_back({likeness(*before[i], *after[j]), i, j});
  // Being stable, this pairs the equally alike in their order.
  std::ranges::stable_sort(candidates, std::greater(), &Candidate::score);
  for (const auto &[score, i, j] : candidates)
    if (before[i] && after[j])
      pair(*std::exchange(before[i], nullptr),
           *std::exchange(after[j], nullptr));
  std::erase(before, nullptr);
  std::erase(after, nullptr);
}

constexpr auto kAnyPair = [](const auto &, const auto &) { return true; };

} // namespace

bool haveSameCode(const AnswerRow &a, const AnswerRow &b) {
  return codeOf(a) == codeOf(b);
}

std::vector<Paired> pairKernels(const Answers &before, const Answers &after) {
  using Sides = std::array<std::vector<const Launched *>, 2>;
  const std::array builds{kernelsOf(before), kernelsOf(after)};
  std::map<std::pair<std::string, Settings>, Sides> byName;
  for (unsigned side = 0; side < builds.size(); ++side)
    for (const Launched &kernel : builds[side])
      byName[{after.areSites ? bareNameOf(kernel.first())
                             : kernel.first().place(),
              kernel.first().settings}][side]
          .push_back(&kernel);
  std::vector<Paired> pairs;
  const auto add = [&](const Launched &a, const Launched &b) {
    pairs.push_back({a.rows, b.rows});
  };
  Sides left;
  for (auto &[name, sides] : byName) {
    pairOff(sides[0], sides[1], kAnyPair, likenessOfKernels, add);
    for (unsigned side = 0; side < sides.size(); ++side)
      left[side].insert(left[side].end(), sides[side].begin(),
                        sides[side].end());
  }
  pairOff(
      left[0], left[1],
      [](const Launched &a, const Launched &b) {
        return a.first().settings == b.first().settings &&
               resemblanceOf(a, b) >= kLeastResemblance;
      },
      likenessOfKernels, add);
  for (const Launched *kernel : left[0])
    add(*kernel, {});
  for (const Launched *kernel : left[1])
    add({}, *kernel);
  return pairs;
}

std::vector<Paired> pairSites(const Paired &kernel) {
  if (kernel.before.size() != kernel.after.size())
    return {kernel};
  auto [before, after] = kernel;
  std::vector<Paired> pairs;
  pairOff(before, after, kAnyPair, likenessOfSites,
          [&](const AnswerRow &a, const AnswerRow &b) {
            pairs.push_back({{&a}, {&b}});
          });
  return pairs;
}

} // namespace gpufeat
