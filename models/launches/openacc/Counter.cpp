// Counts with the walk that launch sites use: exactly for rectangular nests,
// and from a sample where a length or a branch depends on a counter.
#include "models/launches/openacc/Counter.h"

#include "models/base/Error.h"
#include "models/launches/sites/Executions.h"
#include "models/launches/sites/Inputs.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

namespace gpufeat::offload {
namespace {

constexpr std::uint64_t kMaxSteps = 100'000'000;
/// Enough for a triangular nest to within a percent.
constexpr std::uint64_t kVisits = 1024;
constexpr double kUsualRadius = 2;
/// A product beyond this is about to wrap.
constexpr double kLargestProduct = 0x1p62;

/// With `int` arithmetic done in 64 bits, so that `n * n` is what it says.
Expressions widened(Expressions expressions) {
  using enum Operation;
  for (Expression &node : expressions) {
    const bool computes = node.operation >= Add || node.operation == Convert;
    if (computes && node.type == Scalar::I32 && node.operation < Search &&
        !(node.operation == Convert &&
          expressions[node.operands[0]].type == Scalar::U32))
      node.type = Scalar::I64;
    else if (node.operation == Multiply && node.type == Scalar::U32)
      node.type = Scalar::U64;
  }
  return expressions;
}

ExpressionEvaluator::Lookup lookUpIn(const Settings &settings) {
  return [&settings](const Expression &node) -> MaybeBits {
    const auto found = settings.find(node.text);
    if (found == settings.end())
      return std::nullopt;
    return settingAs(node.text, found->second, node.type);
  };
}

} // namespace

void checkArguments(const LaunchSite &site, const Kernel &kernel,
                    const Settings &settings) {
  const Expressions wide = widened(site.expressions);
  ExpressionEvaluator exact(wide, lookUpIn(settings), kMaxSteps);
  for (const SitePath &path : site.paths)
    for (const ArgumentPiece &piece : path.arguments)
      if (const auto value = exact.real(piece.value);
          value && !fromDouble(*value, site.expressions[piece.value].type))
        throw Error("{} would be {}, more than its type holds",
                    kernel.parameters[piece.parameter].name, *value);
}

Settings equalSizes(const Function &function, double value) {
  Settings settings(function.defaults.begin(), function.defaults.end());
  for (const Size &size : function.sizes)
    settings[size.name] = std::min(value, size.largest);
  const auto works = [&](const Settings &tried) {
    try {
      Counter counter(function, tried);
      return std::ranges::any_of(function.accesses, [&](const Access &access) {
        return counter.iterations(function.blocks[access.block].loop) > 0;
      });
    } catch (const Error &) {
      return true;
    }
  };
  if (function.sizes.size() < 2 || works(settings))
    return settings;
  for (const Size &size : function.sizes) {
    Settings tried = settings;
    tried[size.name] = kUsualRadius;
    if (works(tried))
      return tried;
  }
  return settings;
}

Counter::~Counter() = default;

double Counter::value(Term term) {
  const double value = evaluator->real(term).value_or(0);
  return std::isfinite(value) ? value : 0;
}

Counter::Counter(const Function &function, const Settings &settings)
    : function(function), expressions(widened(function.expressions)),
      evaluator(std::make_unique<ExpressionEvaluator>(
          expressions, lookUpIn(settings), kMaxSteps)),
      loopTotals(function.loops.size()), blockTotals(function.blocks.size()) {}

double Counter::walk(unsigned loop, const std::vector<Branch> &branches,
                     const std::vector<Term> &terms,
                     const std::function<double()> &amount) {
  HostPath path;
  for (; loop != 0; loop = function.loops[loop].parent)
    path.loops.insert(path.loops.begin(),
                      {function.loops[loop].counter, function.loops[loop].trips,
                       function.loops[loop].location});
  double share = 1;
  for (const Branch &branch : branches)
    if (branch.even)
      share /= 2;
    else
      path.branches.push_back({branch.condition, branch.location});
  ExecutionWalk progress{terms, kVisits};
  double total = 0;
  walkExecutions(path, *evaluator, progress,
                 [&](double times) { total += times * amount(); });
  if (evaluator->exhausted())
    throw Error("its loops take too long to follow");
  for (const HostLoop &each : path.loops)
    if (progress.unknownLoops.contains(each.counter))
      assumed[each.location] = {
          each.location, "this loop's length is unknown: it is counted once"};
  for (const auto &[branch, condition] : progress.unknownBranches)
    assumed[branch->location] = {
        branch->location, "both sides of this branch are counted",
        condition.missing.empty()
            ? ""
            : fmt::format("--set {}=VALUE",
                          fmt::join(condition.missing, "=VALUE --set "))};
  return share * total;
}

double Counter::iterations(unsigned loop) {
  if (!loopTotals[loop])
    loopTotals[loop] = walk(loop, {}, {}, [] { return 1.; });
  return *loopTotals[loop];
}

double Counter::trips(unsigned loop) {
  const double entries = iterations(function.loops[loop].parent);
  return entries > 0 ? iterations(loop) / entries : 0;
}

double Counter::executions(unsigned block) {
  if (!blockTotals[block])
    blockTotals[block] = function.blocks[block].branches.empty()
                             ? iterations(function.blocks[block].loop)
                             : sum(block, {}, [] { return 1.; });
  return *blockTotals[block];
}

double Counter::sum(unsigned block, const std::vector<Term> &terms,
                    const std::function<double()> &amount) {
  return walk(function.blocks[block].loop, function.blocks[block].branches,
              terms, amount);
}

void Counter::moveTo(unsigned loop, double position) {
  if (loop == 0)
    return;
  moveTo(function.loops[loop].parent, position);
  const double last =
      std::clamp(value(function.loops[loop].trips) - 1, 0., kLargestProduct);
  evaluator->assign(function.loops[loop].counter,
                    static_cast<Bits>(position * last));
}

double Counter::step(Term term, unsigned loop) {
  const Term counter = function.loops[loop].counter;
  if (!evaluator->dependsOn(term, counter))
    return 0;
  const Bits now = evaluator->evaluate(counter).value_or(0);
  const double before = value(term);
  evaluator->assign(counter, now + 1);
  const double after = value(term);
  evaluator->assign(counter, now);
  return after - before;
}

double Counter::peakBytes() {
  for (const Expression &node : expressions)
    if (node.operation == Operation::Multiply && !isReal(node.type) &&
        evaluator->isClosed(node.operands[0]) &&
        evaluator->isClosed(node.operands[1]) && isSigned(node.type) &&
        std::abs(value(node.operands[0]) * value(node.operands[1])) >
            kLargestProduct)
      return kLargestProduct;
  double most = 0;
  for (const Allocation &peak : function.peaks)
    if (executions(peak.block) > 0)
      for (const double position : {0., 1.}) {
        moveTo(function.blocks[peak.block].loop, position);
        most = std::max(most, value(peak.bytes));
      }
  return most;
}

std::vector<Assumption> Counter::assumptions() const {
  std::vector<Assumption> all;
  for (const auto &[location, assumption] : assumed)
    all.push_back(assumption);
  return all;
}

} // namespace gpufeat::offload
