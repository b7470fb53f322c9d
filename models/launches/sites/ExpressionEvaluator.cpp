// Evaluation with three-valued logic. A value is kept until one of the
// variables under it changes, so a loop recomputes only what varies.
#include "models/launches/sites/ExpressionEvaluator.h"

#include "models/base/Error.h"

#include <algorithm>
#include <cmath>
#include <utility>

namespace gpufeat {
namespace {

using enum Operation;

/// For all loops without a closed form together: some tens of milliseconds.
constexpr std::uint64_t kMaxIterations = 1 << 17;
/// More than any loop nest that the plugin describes.
constexpr std::size_t kMaxInputs = 512;
/// Leaves room for a terabyte between two buffers.
constexpr unsigned kBufferAddressShift = 40;

} // namespace

ExpressionEvaluator::ExpressionEvaluator(const Expressions &expressions,
                                         const Lookup &lookup,
                                         std::uint64_t maxSteps)
    : nodes(expressions), slots(expressions.size()), stepsLeft(maxSteps) {
  for (Term term = 0; term < nodes.size(); ++term) {
    const Expression &node = nodes[term];
    Slot &slot = slots[term];
    if (node.operation == Named || node.operation == Property) {
      slot.value = lookup(node);
      slot.given = slot.value.has_value();
    }
    if (slot.given)
      continue;
    std::set<Term> inputs;
    if (node.operation == Varying || node.operation == Random)
      inputs.insert(term);
    for (unsigned i = 0; i < operandCount(node.operation); ++i) {
      const Slot &operand = slots[node.operands[i]];
      inputs.insert(operand.inputs.begin(), operand.inputs.end());
      slot.iterates |= operand.iterates;
    }
    if (node.operation == Search || node.operation == Recurrence)
      inputs.erase(node.operands[0]);
    if (node.operation == Recurrence)
      inputs.erase(node.operands[1]);
    if (inputs.size() > kMaxInputs)
      throw Error("a host value depends on more than {} variables", kMaxInputs);
    slot.inputs.assign(inputs.begin(), inputs.end());
    slot.iterates |= !inputs.empty() &&
                     (node.operation == Search || node.operation == Recurrence);
  }
}

void ExpressionEvaluator::assign(Term variable, MaybeBits value) {
  if (slots[variable].value == value)
    return;
  slots[variable].value = value;
  slots[variable].stamp = ++clock;
}

void ExpressionEvaluator::draw(std::optional<double> position) {
  randomPosition = position;
  drawStamp = ++clock;
}

bool ExpressionEvaluator::dependsOn(Term term, Term variable) const {
  return std::ranges::binary_search(slots[term].inputs, variable);
}

unsigned ExpressionEvaluator::randomSources(Term term) const {
  return std::ranges::count_if(slots[term].inputs, [&](Term input) {
    return nodes[input].operation == Random;
  });
}

bool ExpressionEvaluator::changedSince(Term term, std::uint64_t stamp) const {
  return stamp == 0 || std::ranges::any_of(slots[term].inputs, [&](Term input) {
           return stamp < (nodes[input].operation == Random
                               ? drawStamp
                               : slots[input].stamp);
         });
}

MaybeBits ExpressionEvaluator::evaluate(Term term) {
  if (stepsLeft == 0)
    return std::nullopt;
  --stepsLeft;
  Slot &slot = slots[term];
  if (!slot.given && nodes[term].operation != Varying &&
      changedSince(term, slot.stamp)) {
    slot.value = computeNode(term);
    slot.stamp = clock;
  }
  return slot.value;
}

std::optional<double> ExpressionEvaluator::real(Term term) {
  const MaybeBits bits = evaluate(term);
  return bits ? std::optional(toDouble(*bits, typeOf(term))) : std::nullopt;
}

MaybeBits ExpressionEvaluator::computeNode(Term term) {
  const Expression &node = nodes[term];
  const auto &operands = node.operands;
  switch (node.operation) {
  case Constant:
    return node.bits;
  case Unknown:
  case Property:
    return std::nullopt;
  case Buffer:
    return (Bits{term} + 1) << kBufferAddressShift;
  case Named:
  case Default:
    return evaluate(operands[0]);
  case Random:
    return drawn(node);
  case Search:
    return search(term);
  case Recurrence:
    return recur(term);
  case Select: {
    if (const MaybeBits condition = evaluate(operands[0]))
      return evaluate(operands[*condition ? 1 : 2]);
    const MaybeBits either = evaluate(operands[1]);
    return either && either == evaluate(operands[2]) ? either : std::nullopt;
  }
  default:
    break;
  }
  const MaybeBits left = evaluate(operands[0]);
  const MaybeBits right =
      operandCount(node.operation) == 2 ? evaluate(operands[1]) : 0;
  if (left && right)
    return compute(node.operation, node.type, typeOf(operands[0]), *left,
                   *right);
  if (node.type != Scalar::Bool ||
      (node.operation != And && node.operation != Or))
    return std::nullopt;
  const MaybeBits decisive = node.operation == Or;
  return left == decisive || right == decisive ? decisive : std::nullopt;
}

MaybeBits ExpressionEvaluator::drawn(const Expression &node) {
  const auto low = real(node.operands[0]), high = real(node.operands[1]);
  if (!randomPosition || !low || !high)
    return std::nullopt;
  if (isReal(node.type))
    return fromDouble(std::lerp(*low, *high, *randomPosition), node.type);
  return fromDouble(std::round(std::lerp(*low, *high - 1, *randomPosition)),
                    node.type);
}

bool ExpressionEvaluator::outOfIterations() const {
  return iterations > kMaxIterations;
}

bool ExpressionEvaluator::spendIteration() {
  return ++iterations <= kMaxIterations && !exhausted();
}

MaybeBits ExpressionEvaluator::search(Term term) {
  const auto &operands = nodes[term].operands;
  const Term variable = operands[0], condition = operands[1];
  const MaybeBits limit = evaluate(operands[2]);
  if (!limit)
    return std::nullopt;
  const MaybeBits atLimit = *limit == INT64_MAX ? std::nullopt : limit;
  for (Bits step = 0; step < *limit; ++step) {
    if (!spendIteration())
      return std::nullopt;
    assign(variable, step);
    const MaybeBits goesOn = evaluate(condition);
    if (goesOn == 0)
      return step;
    if (outOfIterations())
      return std::nullopt;
    slots[term].guessed |= !goesOn;
    if (!goesOn || !dependsOn(condition, variable))
      break;
  }
  return atLimit;
}

MaybeBits ExpressionEvaluator::recur(Term term) {
  const auto [index, previous, first, next, stepsTerm] = nodes[term].operands;
  const MaybeBits steps = evaluate(stepsTerm);
  if (!steps || *steps < 0 || std::cmp_greater(*steps, kMaxIterations))
    return std::nullopt;
  Slot &slot = slots[term];
  const bool nextChanged =
      std::ranges::any_of(slots[next].inputs, [&](Term input) {
        return input != index && input != previous &&
               changedSince(input, slot.reachedStamp);
      });
  if (nextChanged || changedSince(first, slot.reachedStamp) ||
      *steps < slot.stepsTaken) {
    slot.reached = evaluate(first);
    slot.stepsTaken = 0;
  }
  for (; slot.stepsTaken < *steps && spendIteration(); ++slot.stepsTaken) {
    assign(index, slot.stepsTaken);
    assign(previous, slot.reached);
    slot.reached = evaluate(next);
  }
  slot.reachedStamp = clock;
  return slot.stepsTaken == *steps ? slot.reached : std::nullopt;
}

std::vector<Term> ExpressionEvaluator::liveOperands(Term term) {
  const Expression &node = nodes[term];
  const auto &operands = node.operands;
  if (slots[term].given)
    return {};
  if (node.operation == Select)
    if (const MaybeBits condition = evaluate(operands[0]))
      return {operands[0], operands[*condition ? 1 : 2]};
  return {operands.begin(), operands.begin() + operandCount(node.operation)};
}

bool ExpressionEvaluator::restsOnDefault(Term term, std::set<Term> &seen) {
  if (nodes[term].operation == Default)
    return true;
  return nodes[term].operation != Named && seen.insert(term).second &&
         std::ranges::any_of(liveOperands(term), [&](Term operand) {
           return restsOnDefault(operand, seen);
         });
}

Pointer ExpressionEvaluator::pointerOf(Bits address) const {
  const std::uint64_t shifted =
      static_cast<std::uint64_t>(address) + (Pointer::kMaxOffset + 1) / 2;
  const std::uint64_t buffer = shifted >> kBufferAddressShift;
  const std::string_view where =
      buffer - 1 < nodes.size() ? std::string_view(nodes[buffer - 1].text) : "";
  return {buffer, shifted & Pointer::kMaxOffset,
          where == kHostBuffer      ? Placement::Host
          : where == kManagedBuffer ? Placement::Managed
                                    : Placement::Device};
}

/// Empty where it fits. Unsigned sums are left out: `n - 1` is held as one that
/// wraps.
std::string ExpressionEvaluator::describeOverflow(Term term) {
  const Expression &node = nodes[term];
  const bool narrows = node.operation == Convert &&
                       !isReal(typeOf(node.operands[0])) &&
                       byteSize(typeOf(node.operands[0])) > byteSize(node.type);
  if ((node.type != Scalar::I32 && node.type != Scalar::U32) ||
      (!narrows && node.operation != Multiply &&
       (node.operation != Add || node.type != Scalar::I32)))
    return "";
  const auto left = evaluate(node.operands[0]),
             right = evaluate(node.operands[narrows ? 0 : 1]);
  if (!left || !right)
    return "";
  const auto a = static_cast<double>(*left), b = static_cast<double>(*right);
  const double exact = narrows ? a : node.operation == Add ? a + b : a * b;
  if (fromDouble(exact, node.type) || fromDouble(exact, Scalar::I32))
    return "";
  return fmt::format("{} does not fit the host's 32-bit integer",
                     narrows ? fmt::to_string(*left)
                             : fmt::format("{} {} {}", *left,
                                           node.operation == Add ? '+' : '*',
                                           *right));
}

void ExpressionEvaluator::trace(std::span<const Term> terms,
                                Provenance &provenance) {
  std::vector<Term> work(terms.begin(), terms.end());
  std::set<Term> seen;
  while (!work.empty()) {
    const Term term = work.back();
    work.pop_back();
    if (!seen.insert(term).second || slots[term].given)
      continue;
    const Expression &node = nodes[term];
    const auto value = real(term);
    provenance.guessedLoopExit |= value && slots[term].guessed;
    if (value && isClosed(term) && provenance.overflow.empty())
      provenance.overflow = describeOverflow(term);
    if (node.operation == Varying && !value)
      provenance.unknownVariables.insert(term);
    if (node.operation == Named) {
      std::set<Term> below;
      const bool defaulted = restsOnDefault(node.operands[0], below);
      if (value && defaulted)
        provenance.defaults.emplace(node.text, *value);
      // A default such as `m = n` is unknown only for want of `n`.
      if (!value && nodes[node.operands[0]].operation != Default) {
        provenance.missing.insert(node.text);
        continue;
      }
    }
    std::ranges::copy(liveOperands(term), std::back_inserter(work));
  }
}

} // namespace gpufeat
