// Sums loop nests symbolically. Where a length is no polynomial, as in a loop
// that doubles, the power and the logarithms are read off two large sizes.
#include "models/analyses/offload/Complexity.h"

#include "models/base/Error.h"
#include "models/launches/openacc/Counter.h"

#include <cmath>

namespace gpufeat::offload {
namespace {

/// Large enough for the leading terms to decide every comparison. Its square
/// has twice its logarithm.
constexpr double kLargeSize = 1024;
/// A branch whose share falls by more than this from there to the square takes
/// a power off the count.
constexpr double kFadingShare = 0.25;

class Formulas {
public:
  explicit Formulas(const Function &function)
      : function(function), large(function, equalSizes(function, kLargeSize)),
        huge(function, equalSizes(function, kLargeSize * kLargeSize)) {}

  /// The sum of `amount` over a block's executions. Without one, their number.
  Polynomial total(unsigned block, std::optional<Term> amount = {}) {
    const unsigned innermost = function.blocks[block].loop;
    try {
      const double share = shareIn(huge, block);
      if (share < kFadingShare * shareIn(large, block))
        throw Error("the branch thins the loop out");
      huge.moveTo(innermost, 0.5);
      known.clear();
      Polynomial sum = amount ? formulaOf(*amount) : 1;
      for (unsigned loop = innermost; loop; loop = function.loops[loop].parent)
        sum = sum.sum(counterName(function.loops[loop].counter),
                      formulaOf(function.loops[loop].trips));
      return withoutCounters(sum * share);
    } catch (const Error &) {
      return fitted([&](Counter &counter) {
        return amount ? counter.sum(block, {*amount},
                                    [&] { return counter.value(*amount); })
                      : counter.executions(block);
      });
    }
  }

  Polynomial peak() {
    const auto bytesOf = [&](const Allocation &peak) {
      huge.moveTo(function.blocks[peak.block].loop, 0);
      return huge.value(peak.bytes);
    };
    if (function.peaks.empty())
      return 0;
    try {
      const Allocation most = std::ranges::max(function.peaks, {}, bytesOf);
      bytesOf(most);
      known.clear();
      return withoutCounters(formulaOf(most.bytes));
    } catch (const Error &) {
      return fitted([](Counter &counter) { return counter.peakBytes(); });
    }
  }

private:
  static std::string counterName(Term counter) {
    return fmt::format("#{}", counter);
  }

  static Polynomial withoutCounters(Polynomial formula) {
    for (const auto &[monomial, coefficient] : formula.terms)
      if (!monomial.empty() && monomial.begin()->first.starts_with('#'))
        throw Error("a counter is left");
    return formula;
  }

  double shareIn(Counter &counter, unsigned block) const {
    if (function.blocks[block].branches.empty())
      return 1;
    const double all = counter.iterations(function.blocks[block].loop);
    return all > 0 ? counter.executions(block) / all : 0;
  }

  Polynomial fitted(const std::function<double(Counter &)> &amountIn) try {
    const double small = amountIn(large), big = amountIn(huge);
    if (function.sizes.empty() || small <= 0 || big <= small)
      return std::max(big, 0.);
    const auto spatial = std::ranges::find_if(function.sizes, &Size::spatial);
    const std::string &name =
        (spatial == function.sizes.end() ? function.sizes[0] : *spatial).name;
    const double doublings = std::log2(big / small),
                 bits = std::log2(kLargeSize);
    const int power = std::min(static_cast<int>(doublings / bits + 0.25), 6);
    const int logarithms =
        std::clamp<int>(std::lround(doublings - power * bits), 0, 2);
    return Polynomial(big / std::pow(kLargeSize, 2 * power) /
                      std::pow(2 * bits, logarithms)) *
           Polynomial(1, {{name, power}, {"log " + name, logarithms}});
  } catch (const Error &) {
    return {};
  }

  const Polynomial &formulaOf(Term term) {
    if (!known.contains(term))
      known.emplace(term, translate(term));
    return known[term];
  }

  Polynomial translate(Term term) {
    using enum Operation;
    const Expression &node = function.expressions[term];
    const auto operand = [&](unsigned index) {
      return formulaOf(node.operands[index]);
    };
    const auto value = [&](unsigned index) {
      return huge.value(node.operands[index]);
    };
    switch (node.operation) {
    case Constant:
      // An unsigned `n - 1` is held as a sum that wraps.
      return node.type == Scalar::U64 ? static_cast<double>(node.bits)
             : node.type == Scalar::U32
                 ? static_cast<double>(static_cast<std::int32_t>(node.bits))
                 : huge.value(term);
    case Named:
      return std::ranges::count(function.sizes, node.text, &Size::name)
                 ? Polynomial(1, {{node.text, 1}})
                 : huge.value(term);
    case Varying:
      return {1, {{counterName(term), 1}}};
    case Default:
    case Convert:
    case Ceil:
    case Floor:
    case Round:
      return operand(0);
    case Add:
      return operand(0) + operand(1);
    case Subtract:
      return operand(0) + operand(1) * -1;
    case Multiply:
      return operand(0) * operand(1);
    case Divide:
      return operand(0) * operand(1).reciprocal();
    case Min:
    case Max:
      return operand((value(0) < value(1)) == (node.operation == Max));
    case Select:
      return operand(value(0) != 0 ? 1 : 2);
    case ShiftLeft:
    case ShiftRight:
      if (function.expressions[node.operands[1]].operation == Constant)
        return operand(0) *
               std::exp2(node.operation == ShiftLeft ? value(1) : -value(1));
      [[fallthrough]];
    default:
      throw Error("no polynomial");
    }
  }

  const Function &function;
  Counter large, huge;
  std::map<Term, Polynomial> known;
};

} // namespace

Complexity complexityOf(const Function &function) {
  Formulas formulas(function);
  std::vector<Polynomial> executions;
  Complexity all{.bytes = formulas.peak()};
  for (const Block &block : function.blocks) {
    executions.push_back(formulas.total(executions.size()));
    all.flops = all.flops + executions.back() * block.operations.flops();
    all.libraryCalls =
        all.libraryCalls + executions.back() * block.operations.calls;
  }
  for (const Access &access : function.accesses)
    all.accesses = all.accesses + executions[access.block];
  for (const Visit &visit : function.visits)
    all.launches = all.launches + executions[visit.block];
  for (const Copy &copy : function.copies)
    all.copiedBytes = all.copiedBytes + formulas.total(copy.block, copy.bytes);
  for (Polynomial *part : {&all.flops, &all.libraryCalls, &all.accesses,
                           &all.bytes, &all.copiedBytes, &all.launches})
    *part = part->leading();
  return all;
}

} // namespace gpufeat::offload
