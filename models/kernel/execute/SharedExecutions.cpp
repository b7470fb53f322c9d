// Compares launches field by field. The bindings stop compiling when a field is
// added, so none can be overlooked.
#include "models/kernel/execute/SharedExecutions.h"

#include <algorithm>
#include <tuple>

namespace gpufeat {
namespace {

/// More than a launch site is sampled at, and it bounds the memory.
constexpr std::size_t kMaxKnown = 256;

auto fieldsOf(const Effort &effort) {
  const auto &[thorough, most, sampling, density, exhaustive, notes] = effort;
  return std::tie(thorough, most, sampling, density, exhaustive, notes);
}

auto fieldsOf(const LineHint &hint) {
  const auto &[file, line, value] = hint;
  return std::tie(file, line, value);
}

auto fieldsOf(const BufferHint &hint) {
  static const std::vector<std::uint8_t> none;
  const auto &[parameter, offset, variable, contents, origin, ofAllocation] =
      hint;
  const auto &[pattern, low, high, step, bytes, jitter, width, period, starts,
               known, borrowed] = contents;
  return std::tuple_cat(std::tie(parameter, offset, variable, ofAllocation,
                                 pattern, low, high, step,
                                 bytes ? *bytes : none, jitter, width, period,
                                 starts, known),
                        std::tuple(borrowed.data(), borrowed.size()));
}

template <class Hint>
bool areEqual(const std::vector<Hint> &a, const std::vector<Hint> &b) {
  return std::ranges::equal(a, b, [](const Hint &x, const Hint &y) {
    return fieldsOf(x) == fieldsOf(y);
  });
}

bool areEqual(const Launch &a, const Launch &b) {
  const auto &[grid, block, sharedBytes, arguments, hints, cluster,
               cooperative] = a;
  const auto &[buffers, trips, probabilities, observation] = hints;
  return grid == b.grid && cluster == b.cluster &&
         observation == b.hints.observation && cooperative == b.cooperative &&
         block == b.block && sharedBytes == b.dynamicSharedBytes &&
         arguments == b.arguments && areEqual(buffers, b.hints.buffers) &&
         areEqual(trips, b.hints.trips) &&
         areEqual(probabilities, b.hints.probabilities);
}

} // namespace

thread_local SharedExecutions *SharedExecutions::current = nullptr;

Execution SharedExecutions::obtain(const Kernel &kernel, const Plan &plan,
                                   const Launch &launch, const Effort &effort) {
  if (current)
    for (const Known &each : current->known)
      if (each.kernel == &kernel && areEqual(each.launch, launch) &&
          fieldsOf(each.effort) == fieldsOf(effort))
        return each.execution;
  Execution execution = execute(kernel, plan, launch, effort);
  if (current && current->known.size() < kMaxKnown)
    current->known.push_back({&kernel, launch, effort, execution});
  return execution;
}

} // namespace gpufeat
