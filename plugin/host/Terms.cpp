// The table of terms: its leaves, rewriting, and the way out into a report.
#include "plugin/host/Terms.h"

#include "models/launches/sites/ExpressionEvaluator.h"

#include <algorithm>
#include <utility>

namespace gpufeat::sites {
namespace {

using enum Operation;

/// A pointer with more possible targets than this is simply unknown.
constexpr unsigned kMaxPointerTargets = 300;
/// Enough for a counter that doubles or halves.
constexpr std::uint64_t kFoldingSteps = 2000;

auto identity(const Node &node) {
  return std::tuple(node.operation, node.type, node.operands, node.bits,
                    node.text.data());
}

std::uint64_t hashOf(const Node &node) {
  constexpr std::uint64_t kMixer = 0x9e3779b97f4a7c15;
  std::uint64_t hash = static_cast<std::uint64_t>(node.operation) << 8 |
                       static_cast<std::uint64_t>(node.type);
  const auto mix = [&](std::uint64_t value) {
    hash = (hash ^ value) * kMixer;
    hash ^= hash >> 29;
  };
  for (const Term operand : node.operands)
    mix(operand);
  mix(node.bits);
  mix(reinterpret_cast<std::uintptr_t>(node.text.data()));
  return hash >> 2; // DenseMap reserves the largest keys.
}

} // namespace

Term Terms::intern(Node node) {
  std::uint64_t hash = hashOf(node);
  for (auto found = byHash.find(hash); found != byHash.end();
       found = byHash.find(++hash))
    if (identity(nodes[found->second]) == identity(node))
      return found->second;

  for (unsigned i = 0; i < operandCount(node.operation); ++i) {
    const Node &operand = nodes[node.operands[i]];
    node.depth = std::max(node.depth, operand.depth + 1);
    if (node.operation != Named)
      node.nameScope = std::max(node.nameScope, operand.nameScope);
    node.birth = std::max(node.birth, operand.birth);
    node.newestVariable = std::max(node.newestVariable, operand.newestVariable);
    node.hasUnknown |= operand.hasUnknown;
    node.fromCommandLine |= operand.fromCommandLine;
    node.hasDefault |= operand.hasDefault;
    node.recurs |= operand.recurs;
  }
  if (node.operation == Recurrence) {
    node.recurs = true;
    // The result of a long loop, or of a nest, may be beyond working out. It
    // gets a name, as a run-time value does, so that the user can set it.
    const Node &steps = nodes[node.operands[4]];
    if (steps.operation == Constant
            ? std::cmp_greater(steps.bits, kFoldingSteps)
            : steps.operation != Varying && nodes[node.operands[3]].recurs)
      node.nameScope = kAnonymous;
  }
  if (node.operation == Select && node.type == Scalar::Pointer)
    node.targets =
        nodes[node.operands[1]].targets + nodes[node.operands[2]].targets;
  // A name may always be put on top, so that the user can still set the value.
  if ((node.depth >= kMaxExpressionDepth - 1 && node.operation != Named) ||
      node.depth > kMaxExpressionDepth || node.targets > kMaxPointerTargets)
    return unknown(node.type);
  if (node.operation == Varying)
    node.newestVariable = size();
  byHash[hash] = size();
  nodes.push_back(node);
  return size() - 1;
}

MaybeBits Terms::constantOf(Term term) const {
  const Node &node = nodes[term];
  return node.operation == Constant ? MaybeBits(node.bits) : std::nullopt;
}

Term Terms::constant(Bits bits, Scalar type) {
  return intern({Constant, type, {}, bits});
}

Term Terms::number(double value, Scalar type) {
  const MaybeBits bits = fromDouble(value, type);
  return bits ? constant(*bits, type) : unknown(type);
}

Term Terms::unknownAt(unsigned version, Bits place, Scalar type) {
  const bool pointer = type == Scalar::Pointer;
  return intern({.operation = pointer ? Buffer : Unknown,
                 .type = type,
                 .operands = {version},
                 .bits = place,
                 .nameScope = pointer ? 0 : kAnonymous,
                 .birth = version,
                 .hasUnknown = true});
}

Term Terms::commandLine(Scalar type, Bits absent) {
  const Term term = unknownAt(nextSerial(), absent, type);
  nodes[term].fromCommandLine = true;
  return term;
}

Term Terms::allocation() {
  const Term term = unknown(Scalar::Pointer);
  nodes[term].allocated = true;
  return term;
}

Term Terms::variable(Scalar type) {
  return intern({Varying, type, {}, nextSerial()});
}

Term Terms::device(llvm::StringRef property, Scalar type) {
  return intern({.operation = Property,
                 .type = type,
                 .text = texts.insert(property).first->getKey(),
                 .nameScope = kAnonymous,
                 .hasUnknown = true});
}

Term Terms::random(Term low, Term high) {
  const unsigned draw = nextSerial();
  return intern({.operation = Random,
                 .type = nodes[low].type,
                 .operands = {low, high},
                 .bits = draw,
                 .nameScope = kAnonymous,
                 .birth = draw,
                 .hasUnknown = true});
}

Term Terms::named(llvm::StringRef name, Term value, unsigned scope,
                  unsigned line) {
  return intern({.operation = Named,
                 .type = nodes[value].type,
                 .operands = {value},
                 .bits = Bits{scope} << 32 | line,
                 .text = texts.insert(name).first->getKey(),
                 .nameScope = scope,
                 .hasUnknown = true});
}

Term Terms::byDefault(Term value, Bits identity) {
  const Node &node = nodes[value];
  if (node.operation == Default || node.nameScope == kAnonymous)
    return value;
  return intern({.operation = Default,
                 .type = node.type,
                 .operands = {value},
                 .bits = identity ? identity : nextSerial(),
                 .nameScope = kAnonymous,
                 .hasUnknown = true,
                 .hasDefault = true});
}

Term Terms::search(Term index, Term condition, Term limit) {
  const Term bound = variable();
  return folded(intern({Search,
                        Scalar::I64,
                        {bound, substitute(condition, index, bound), limit}}));
}

Term Terms::recurrence(Term index, Term previous, Term first, Term next) {
  const Term boundIndex = variable(), boundValue = variable(nodes[first].type);
  Substitution bound{{index, boundIndex}, {previous, boundValue}};
  return intern({Recurrence,
                 nodes[first].type,
                 {boundIndex, boundValue, first,
                  substitute(next, bound, std::min(index, previous)), index}});
}

Term Terms::folded(Term term) {
  if (nodes[term].hasUnknown)
    return term;
  Expressions table;
  Substitution copied;
  const Term root = copyOut(term, table, copied);
  ExpressionEvaluator evaluator(table, {}, kFoldingSteps);
  const MaybeBits value = evaluator.evaluate(root);
  // With a free variable, a search takes its limit for a guess.
  return value && evaluator.isClosed(root) && !evaluator.exhausted()
             ? constant(*value, nodes[term].type)
             : term;
}

Term Terms::rebuild(Node node) {
  const auto &operands = node.operands;
  switch (node.operation) {
  case Named:
    return named(node.text, operands[0], node.nameScope,
                 static_cast<unsigned>(node.bits));
  case Default:
    return byDefault(operands[0], node.bits);
  case Random:
    return random(operands[0], operands[1]);
  case Convert:
    return convert(operands[0], node.type);
  case Select:
    return select(operands[0], operands[1], operands[2]);
  case Recurrence:
    if (const MaybeBits steps = constantOf(operands[4]); !steps || *steps == 0)
      return steps ? operands[2] : intern({Recurrence, node.type, operands});
    [[fallthrough]];
  case Search:
    return folded(intern({node.operation, node.type, operands}));
  default:
    return operandCount(node.operation) == 1
               ? unary(node.operation, operands[0])
               : binary(node.operation, operands[0], operands[1]);
  }
}

Term Terms::rewrite(Term term, Substitution &done,
                    llvm::function_ref<Term(Term)> replace) {
  if (const Term known = done.lookup(term))
    return known;
  Term result = replace(term);
  if (result == term)
    return term;
  if (!result) {
    Node node = nodes[term];
    for (unsigned i = 0; i < operandCount(node.operation); ++i)
      node.operands[i] = rewrite(node.operands[i], done, replace);
    result = node.operands == nodes[term].operands ? term : rebuild(node);
  }
  return done[term] = result;
}

Term Terms::substitute(Term term, Substitution &values, Term oldest) {
  return rewrite(term, values, [&](Term part) {
    return nodes[part].newestVariable < oldest ? part : kNoTerm;
  });
}

Term Terms::substitute(Term term, Term variable, Term value) {
  if (nodes[term].newestVariable < variable)
    return term;
  Substitution values{{variable, value}};
  return substitute(term, values, variable);
}

MaybeBits Terms::withoutArguments(Term condition) {
  if (!nodes[condition].fromCommandLine)
    return std::nullopt;
  const auto replace = [&](const auto &self, Term whole) -> Term {
    return rewrite(whole, withoutArgumentsDone, [&](Term part) {
      const Node &node = nodes[part];
      if (!node.fromCommandLine)
        return part;
      if (node.operation == Named)
        return self(self, node.operands[0]);
      return node.operation == Unknown ? constant(node.bits, node.type)
                                       : kNoTerm;
    });
  };
  return constantOf(replace(replace, condition));
}

void Terms::requireArguments(Term failure) {
  if (!argc || withoutArguments(failure) != 1)
    return;
  Bits &count = nodes[argc].bits;
  const Bits before = count;
  do {
    ++count;
    withoutArgumentsDone.clear();
  } while (count <= kMaxRequiredArguments && withoutArguments(failure) == 1);
  if (count > kMaxRequiredArguments)
    count = before;
  withoutArgumentsDone.clear();
}

Term Terms::copyOut(Term term, Expressions &table, Substitution &copied) const {
  if (const auto found = copied.find(term); found != copied.end())
    return found->second;
  const Node &node = nodes[term];
  Expression copy{node.operation, node.type, {}, node.bits, node.text.str()};
  for (unsigned i = 0; i < operandCount(node.operation); ++i)
    copy.operands[i] = copyOut(node.operands[i], table, copied);
  table.push_back(std::move(copy));
  return copied[term] = table.size() - 1;
}

} // namespace gpufeat::sites
