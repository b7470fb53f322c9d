// An offset is taken to move one way in each loop, so that its ends are at the
// loops' ends.
#include "plugin/openacc/Footprint.h"

#include "plugin/host/Induction.h"

namespace gpufeat::openacc {
namespace {

using sites::kNoTerm;
using sites::Terms;
using enum Operation;

Term withoutData(Terms &terms, Term term, unsigned birth) {
  sites::Substitution done;
  const auto strip = [&](const auto &self, Term whole) -> Term {
    return terms.rewrite(whole, done, [&](Term part) {
      const sites::Node &node = terms[part];
      if (node.birth < birth)
        return part;
      if (node.operation == Named)
        return self(self, node.operands[0]);
      return node.operation == Unknown || node.operation == Random
                 ? terms.constant(0, node.type)
                 : kNoTerm;
    });
  };
  return strip(strip, term);
}

/// The highest or the lowest value over `loops`.
Term endOf(Terms &terms, Term offset, llvm::ArrayRef<HostLoop> loops,
           bool highest) {
  for (const HostLoop &loop : llvm::reverse(loops)) {
    const auto line = sites::affineIn(terms, offset, loop.counter);
    const bool falls = line && terms.constantOf(line->step).value_or(0) < 0;
    offset = terms.substitute(
        offset, loop.counter,
        highest == falls ? terms.constant(0)
                         : terms.binary(Add, loop.trips, terms.constant(-1)));
  }
  return offset;
}

} // namespace

unsigned birthOf(const Terms &terms, const HostLoop &loop) {
  return terms[loop.counter].bits;
}

Position positionOf(Terms &terms, const sites::Record &access, unsigned bytes) {
  const std::vector<HostLoop> &loops = access.path.loops;
  Position position{terms.constant(0)};
  Term rowBytes = kNoTerm;
  for (Term offset : access.values) {
    const unsigned birth = terms[offset].birth;
    position.scatterDepth = std::max<unsigned>(
        position.scatterDepth, llvm::count_if(loops, [&](const HostLoop &loop) {
          return birthOf(terms, loop) < birth;
        }));
    if (!loops.empty())
      offset = withoutData(terms, offset, birthOf(terms, loops[0]));
    if (rowBytes)
      offset =
          terms.binary(Multiply, rowBytes,
                       terms.binary(Divide, offset,
                                    terms.constant(byteSize(Scalar::Pointer))));
    position.offset = terms.binary(Add, position.offset, offset);
    if (access.values.size() > 1)
      rowBytes = terms.binary(Add, endOf(terms, position.offset, loops, true),
                              terms.constant(bytes));
  }
  return position;
}

std::pair<Term, bool> extentOf(Tracer &tracer, Term buffer,
                               llvm::ArrayRef<const sites::Record *> records,
                               std::size_t depth) {
  Terms &terms = tracer.in.terms;
  llvm::SetVector<Term> lows, highs;
  bool written = false, scattered = false;
  for (const sites::Record *record : records) {
    const Event &event = tracer.eventOf(*record);
    if (event.kind != Event::Kind::Access || event.buffer != buffer ||
        !event.regionBirth)
      continue;
    written |= event.writes;
    const unsigned bytes = byteSize(terms[event.value].type);
    const Position position = positionOf(terms, *record, bytes);
    const auto loops =
        llvm::ArrayRef(record->path.loops)
            .drop_front(std::min(depth, record->path.loops.size()));
    const Term high = endOf(terms, position.offset, loops, true);
    scattered |=
        position.scatterDepth > depth || terms[high].birth >= event.regionBirth;
    lows.insert(endOf(terms, position.offset, loops, false));
    highs.insert(terms.binary(Add, high, terms.constant(bytes)));
  }
  if (scattered || highs.empty())
    return {kNoTerm, written};
  // By halves, since a long chain would pass the limit on a term's depth.
  const auto fold = [&](const auto &self, Operation operation,
                        llvm::ArrayRef<Term> all) -> Term {
    const std::size_t half = all.size() / 2;
    return half == 0
               ? all[0]
               : terms.binary(operation,
                              self(self, operation, all.take_front(half)),
                              self(self, operation, all.drop_front(half)));
  };
  return {
      terms.binary(Max,
                   terms.binary(Subtract, fold(fold, Max, highs.getArrayRef()),
                                fold(fold, Min, lows.getArrayRef())),
                   terms.constant(0)),
      written};
}

} // namespace gpufeat::openacc
