// Records the arithmetic, the accesses and the chains between iterations that
// a function's time on a host is worked out from.
#include "plugin/openacc/Tracer.h"

namespace gpufeat::openacc {
namespace {

using offload::Operations;
using sites::kNoTerm;
using enum Operation;

constexpr double kIntegerMultiplyCycles = 3;

Operations operationsOf(const sites::Terms &terms, const sites::Node &node) {
  if (node.operation == Sqrt)
    return {.roots = 1};
  if (node.operation < Add || node.operation > Select)
    return {};
  // A comparison of data nearly always comes with a selection.
  if (node.type == Scalar::Bool)
    return {.integers = 2};
  if (!isReal(node.type))
    return (node.operation == Divide || node.operation == Remainder) &&
                   !terms.constantOf(node.operands[1])
               ? Operations{.quotients = 1}
               : Operations{.integers = 1};
  switch (node.operation) {
  case Add:
  case Subtract:
    return {.adds = 1};
  case Multiply:
    return {.multiplies = 1};
  case Divide:
    // A division by a power of two is a multiplication.
    if (int exponent = 0;
        terms.constantOf(node.operands[1]) &&
        std::frexp(std::bit_cast<double>(terms[node.operands[1]].bits),
                   &exponent) == 0.5)
      return {.multiplies = 1};
    return {.divisions = 1};
  default:
    return {.integers = 1};
  }
}

/// The constant that a value is, unless the user sets one of its names.
std::optional<double> usualValue(sites::Terms &terms, Term value) {
  sites::Substitution done;
  const auto strip = [&](const auto &self, Term whole) -> Term {
    return terms.rewrite(whole, done, [&](Term part) {
      const sites::Node &node = terms[part];
      return node.operation == Named || node.operation == Default
                 ? self(self, node.operands[0])
                 : kNoTerm;
    });
  };
  const MaybeBits bits = terms.constantOf(strip(strip, value));
  return bits ? std::optional(toDouble(*bits, terms[value].type))
              : std::nullopt;
}

} // namespace

std::optional<Operations> chainBetween(const sites::Terms &terms, Term from,
                                       Term to) {
  llvm::DenseMap<Term, std::optional<Operations>> chains{{from, Operations()}};
  const auto visit = [&](const auto &self,
                         Term term) -> std::optional<Operations> {
    if (term < from || chains.contains(term))
      return chains.lookup(term);
    const sites::Node &node = terms[term];
    std::optional<Operations> longest;
    for (unsigned i = 0; i < operandCount(node.operation); ++i)
      if (const auto chain = self(self, node.operands[i]);
          chain && (!longest || chain->count() > longest->count()))
        longest = chain;
    if (longest)
      longest->add(operationsOf(terms, node),
                   node.operation == Multiply && !isReal(node.type)
                       ? kIntegerMultiplyCycles
                       : 1);
    return chains[term] = longest;
  };
  return visit(visit, to);
}

sites::Record &Tracer::record(Event event, llvm::ArrayRef<Term> values) {
  event.function = in.frame->function;
  event.regionBirth = regionBirth;
  in.records.push_back({.guard = in.memory.state.guard,
                        .event = static_cast<unsigned>(events.size()),
                        .values = llvm::SmallVector<Term, 2>(values),
                        .incidental = event.kind >= Event::Kind::Access});
  events.push_back(std::move(event));
  return in.records.back();
}

std::vector<const sites::Record *> Tracer::liveRecords() const {
  std::vector<const sites::Record *> live;
  for (const sites::Record &record : in.records)
    if (llvm::none_of(record.guard, [&](const sites::Condition &condition) {
          return terms.constantOf(condition.term) == 0;
        }))
      live.push_back(&record);
  return live;
}

void Tracer::started() { record({Event::Kind::Start}); }

/// The function's own names set its sizes, whatever its callers pass.
Term Tracer::passed(const clang::ParmVarDecl &parameter, Term value) {
  const llvm::StringRef name = sites::plainName(&parameter);
  if (!wholeFile || regionBirth || in.frame->helper || name.empty() ||
      terms[value].type == Scalar::Pointer || in.frame->function->isMain())
    return value;
  if (const auto usual = usualValue(terms, value)) {
    double &largest = passedTo[in.frame->function]
                          .try_emplace(name.str(), *usual)
                          .first->second;
    largest = std::max(largest, *usual);
  }
  return in.code.functions.lookup(in.frame->function).holdsDirective &&
                 !isReal(terms[value].type) && terms[value].text != name
             ? terms.named(name, value, 0, 0)
             : value;
}

void Tracer::accessed(Term address, Term value, bool writes) {
  auto [buffer, offset] = in.memory.firstTarget(address);
  // What stays in one place stays in a register.
  if (!buffer || !in.memory.state.alive ||
      (terms.constantOf(offset) && !rowAddresses.contains(buffer)))
    return;
  if (!writes && terms[value].operation == Buffer && !terms[value].allocated)
    rowAddresses[value] = address;
  if (wholeFile)
    return;
  constexpr std::size_t kMaxPointerLevels = 4;
  llvm::SmallVector<Term> offsets{offset};
  while (rowAddresses.contains(buffer) && offsets.size() < kMaxPointerLevels) {
    std::tie(buffer, offset) = in.memory.firstTarget(rowAddresses[buffer]);
    offsets.push_back(offset);
  }
  record({.kind = Event::Kind::Access,
          .buffer = buffer,
          .value = value,
          .writes = writes},
         offsets);
}

void Tracer::computed(Term result) {
  const sites::Node &node = terms[result];
  if (wholeFile || !in.memory.state.alive || node.type == Scalar::Pointer)
    return;
  // Index arithmetic turns into a few increments, which the loop pays for.
  const bool isIndexing =
      !isReal(node.type) && (!regionBirth || node.birth < regionBirth) &&
      (node.operation <= Multiply || node.type == Scalar::Bool);
  if (const Operations operations = operationsOf(terms, node);
      !isIndexing && operations.count() > 0)
    record({.kind = Event::Kind::Compute,
            .value = result,
            .operations = operations});
}

void Tracer::carried(Term previous, Term next,
                     llvm::ArrayRef<sites::Condition> guard) {
  const auto chain = chainBetween(terms, previous, next);
  if (!chain || (wholeFile && !regionBirth))
    return;
  // A sum, or an integer's maximum, needs no iteration to wait for another.
  const bool recurrent = isReal(terms[previous].type)
                             ? chain->count() > chain->adds
                             : chain->count() > kIntegerMultiplyCycles;
  record({.kind = Event::Kind::Carry,
          .recurrent = recurrent,
          .operations = *chain})
      .guard.assign(guard.begin(), guard.end());
}

} // namespace gpufeat::openacc
