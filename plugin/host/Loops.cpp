// Runs a loop's body once, with a variable for each cell that an iteration
// changes, and then solves those variables for the iteration number.
#include "plugin/host/Induction.h"
#include "plugin/host/Interpreter.h"

#include <fmt/format.h>

namespace gpufeat::sites {
namespace {

using enum Operation;

/// A short loop is run turn by turn where the summary lost a value, and that
/// costs few steps; more are spent on one that launches.
constexpr Bits kMaxUnrolledTrips = 32;
constexpr std::uint64_t kUnrollingSteps = 1500, kLaunchUnrollingSteps = 8000;
/// From here on a file is too large for that.
constexpr std::uint64_t kLastUnrollingStep = 60'000;

struct Checkpoint {
  State state;
  std::size_t records, escapes, exposed;

  explicit Checkpoint(const Interpreter &in)
      : state(in.memory.state), records(in.records.size()),
        escapes(in.frame->escapes.size()), exposed(in.exposed.size()) {}

  void restore(Interpreter &in) const {
    in.memory.state = state;
    in.records.resize(records);
    in.frame->escapes.resize(escapes);
    while (in.exposed.size() > exposed)
      in.exposed.pop_back();
  }
};

struct CarriedCell {
  Term first;
  /// Of a pointer: the buffer that it moves in, or `kNoTerm` if it may leave
  /// it.
  Term within = kNoTerm;
  Term atTop = kNoTerm, previous = kNoTerm;
};

class LoopSummary {
public:
  LoopSummary(Interpreter &in, clang::SourceLocation location,
              const Checkpoint &start, std::vector<State> &exits)
      : in(in), terms(in.terms), memory(in.memory), location(location),
        start(start), exits(exits), base(start.state),
        birth(terms.nextSerial()), counter(terms.variable()) {}

  std::uint64_t stepsOfOnePass = 0;

  /// Saves a pass: a variable that the loop assigns is most likely carried.
  void seed(const clang::Stmt *syntax) {
    auto [entry, added] = in.writtenInLoop.try_emplace(syntax);
    if (added)
      entry->second = assignedVariables(syntax);
    for (const clang::VarDecl *variable : entry->second) {
      const Term address = in.frame->addresses.lookup(variable);
      const auto type = in.layouts.scalarOf(variable->getType());
      if (address && type && !variable->getType()->isReferenceType() &&
          terms[address].operation == Buffer && !memory.info(address).released)
        carry(address, 0, *type);
    }
  }

  /// Gives the number of whole iterations.
  Term run(llvm::function_ref<void()> iteration) {
    do {
      start.restore(in);
      exits.clear();
      const std::uint64_t before = in.steps;
      makeTop();
      iteration();
      stepsOfOnePass = in.steps - before;
    } while (memory.state.alive && widen());
    end = std::exchange(memory.state, State{.alive = false});
    if (in.steps > in.stepLimit)
      return terms.unknown(Scalar::I64);
    solve();
    for (Record &record : llvm::drop_begin(in.records, start.records))
      enclose(record);
    return finish();
  }

private:
  using Place = std::pair<Term, Bits>;

  bool carry(Term buffer, Bits offset, Scalar type) {
    if (carried.contains({buffer, offset}))
      return false;
    const Term first =
        memory.loadFrom(memory.objectIn(base, buffer), buffer, offset, type);
    carried[{buffer, offset}] = {
        first, type == Scalar::Pointer ? terms.split(first).first : kNoTerm};
    return true;
  }

  void makeTop() {
    memory.state = base;
    for (auto &[place, cell] : carried) {
      const Scalar type = terms[cell.first].type;
      if (type != Scalar::Pointer)
        cell.atTop = cell.previous = terms.variable(type);
      else if (cell.within)
        cell.atTop =
            terms.advance(cell.within, cell.previous = terms.variable());
      else
        cell = {cell.first, kNoTerm, terms.unknown(type)};
      if (!cell.previous)
        memory.info(cell.atTop).standsFor =
            memory.firstTarget(cell.first).first;
      memory.store(terms.advanceBy(place.first, place.second), cell.atTop);
    }
    top = memory.state;
  }

  bool outlivesIteration(Term buffer) {
    const BufferInfo &about = memory.info(buffer);
    return !about.released && (terms[buffer].birth < birth || about.global ||
                               !terms[buffer].allocated);
  }

  /// Forgets, at the top of an iteration, what `after` no longer has. Says
  /// whether the body could have made use of it.
  bool blur(Term buffer, const Object &after) {
    std::swap(memory.state, base);
    Object &object = memory.edit(buffer);
    std::swap(memory.state, base);
    const std::size_t cells = object.cells.size();
    llvm::erase_if(object.cells, [&](const Cell &cell) {
      return !after.cellAt(cell.offset);
    });
    const BufferInfo &about = memory.info(buffer);
    const bool lost = object.cells.size() < cells || object.zeroed ||
                      object.region ||
                      (!blurred.contains(buffer) && !about.type.isNull() &&
                       !about.type->isArrayType());
    object.zeroed = false;
    object.region.reset();
    object.version = terms.nextSerial();
    blurred.insert(buffer);
    return lost;
  }

  /// Carries what the last pass changed. Says whether another pass is needed.
  bool widen() {
    bool again = false;
    for (const auto &[buffer, after] : memory.state.objects) {
      if (top.find(buffer) == after.get() || !outlivesIteration(buffer))
        continue;
      const Object &before = memory.objectIn(top, buffer);
      if (before.version != after->version || before.zeroed != after->zeroed ||
          before.region != after->region) {
        again |= blur(buffer, *after);
        again |= std::erase_if(carried, [&](const auto &entry) {
                   return entry.first.first == buffer &&
                          before.cellAt(entry.first.second) &&
                          !after->cellAt(entry.first.second);
                 }) > 0;
      }
      if (before.bytes != after->bytes && before.bytes) {
        std::swap(memory.state, base);
        memory.edit(buffer).bytes = kNoTerm;
        std::swap(memory.state, base);
      }
      // The next pass will not meet an unknown pointer of this one again.
      if (terms[buffer].birth >= birth && !memory.info(buffer).global)
        continue;
      for (const Cell &cell : after->cells)
        if (const Cell *old = before.cellAt(cell.offset);
            !old || old->value != cell.value)
          again |= carry(buffer, cell.offset, terms[cell.value].type);
    }
    for (auto &[place, cell] : carried) {
      if (terms[cell.first].type != Scalar::Pointer || !cell.atTop)
        continue;
      const Term next = valueAtEnd(memory.state, place, cell);
      if (cell.within && terms.split(next).first != cell.within) {
        cell.within = kNoTerm;
        ++memory.blurredAccesses;
        again = true;
      } else if (!cell.within && memory.state.find(cell.atTop)) {
        // A write through a roaming pointer may have hit any of its targets.
        for (const Term pointer : {cell.first, next})
          memory.forEachTarget(pointer, [&](Term buffer, Term) {
            if (terms[buffer].birth < birth)
              again |= blur(buffer, Object());
          });
      }
    }
    return again;
  }

  Term valueAtEnd(const State &state, const Place &place,
                  const CarriedCell &cell) {
    return memory.loadFrom(memory.objectIn(state, place.first), place.first,
                           place.second, terms[cell.first].type);
  }

  void solve() {
    llvm::SmallVector<Induction> inductions;
    llvm::SmallVector<Place> places;
    for (const auto &[place, cell] : carried) {
      if (!cell.previous)
        continue;
      const Term next = end.alive ? valueAtEnd(end, place, cell) : cell.atTop;
      const auto own = [&](Term value) {
        return cell.within ? terms.split(value).second : value;
      };
      inductions.push_back({cell.previous, own(cell.first), own(next)});
      places.push_back(place);
      if (in.observer && end.alive)
        in.observer->carried(cell.previous, own(next), end.guard);
    }
    solved =
        solveInductions(terms, inductions, counter, birth, [&](std::size_t i) {
          memory.blurredAccesses += !dependsOnData(inductions[i].next);
          const Term value = terms.unknown(terms[inductions[i].first].type);
          return carried.at(places[i]).within
                     ? value
                     : memory.nameInCell(places[i].first, places[i].second,
                                         value);
        });
    if (!end.alive)
      return goesOn.push_back({terms.truth(false)});
    goesOn = solvedConditions(end.guard);
  }

  Term inIteration(Term term) {
    return terms.substitute(term, solved, counter);
  }

  /// The conditions that arose inside the loop, as functions of its counter.
  llvm::SmallVector<Condition>
  solvedConditions(llvm::ArrayRef<Condition> guard) {
    llvm::SmallVector<Condition> conditions;
    for (const Condition &condition :
         guard.drop_front(std::min(guard.size(), start.state.guard.size()))) {
      llvm::SmallVector<Term> parts;
      splitConjunction(terms, inIteration(condition.term), parts);
      for (const Term part : parts)
        conditions.push_back({part, condition.location});
    }
    return conditions;
  }

  bool dependsOnData(Term condition) const {
    return terms[condition].birth >= birth;
  }

  /// In how many iterations a point is reached. An exit that it does not lie
  /// behind lets it run once more. Exits that depend on data are not taken.
  Term tripsOf(llvm::function_ref<bool(Term)> liesBehind) {
    const Term endless = terms.constant(INT64_MAX);
    Term trips = endless;
    bool surelyEnds = goesOn.size() == 1;
    for (const bool closedForms : {true, false})
      for (const Condition &condition : goesOn) {
        if (dependsOnData(condition.term))
          continue;
        Term bound = closedTripCount(terms, condition.term, counter,
                                     /*mayMiss=*/goesOn.size() > 1);
        if (closedForms != (bound != kNoTerm))
          continue;
        const Node &opposite = terms[terms.negation(condition.term)];
        surelyEnds |= !bound || opposite.operation != Equal;
        if (!bound)
          bound = terms.search(counter, condition.term, trips);
        if (!liesBehind(condition.term))
          bound = terms.binary(Add, bound, terms.constant(1));
        trips = terms.binary(Min, bound, trips);
      }
    if (trips == endless || terms.constantOf(trips) >= kNeverTrips)
      return kNoTerm;
    return surelyEnds ? trips
                      : terms.select(terms.binary(Less, trips,
                                                  terms.constant(kNeverTrips)),
                                     trips, terms.unknown(Scalar::I64));
  }

  void enclose(Record &record) {
    llvm::SmallVector<Condition> inner = solvedConditions(record.guard);
    record.guard.truncate(
        std::min(record.guard.size(), start.state.guard.size()));
    forEachTerm(record.path, [&](Term &term) { term = inIteration(term); });
    for (Term &value : record.values)
      value = inIteration(value);
    const Term trips = tripsOf([&](Term condition) {
      return llvm::is_contained(
          llvm::map_range(inner, std::mem_fn(&Condition::term)), condition);
    });
    for (const Condition &condition : goesOn) {
      llvm::erase_if(inner,
                     [&](auto &own) { return own.term == condition.term; });
      if (trips && dependsOnData(condition.term))
        inner.push_back({terms.unknown(Scalar::Bool), condition.location});
    }
    record.guard.append(inner);
    const SourceLocation where = in.locate(location);
    record.path.loops.insert(
        record.path.loops.begin(),
        {counter,
         memory.nameAs(fmt::format("trips@{}", where.line),
                       trips ? trips : terms.unknown(Scalar::I64),
                       in.frame->depth, /*fleeting=*/false),
         where});
  }

  bool readsOptions() {
    for (const Condition &condition : goesOn)
      for (Bits turn = 0; terms[condition.term].fromCommandLine &&
                          turn <= kMaxRequiredArguments;
           ++turn)
        if (terms.withoutArguments(terms.substitute(condition.term, counter,
                                                    terms.constant(turn))) == 0)
          return true;
    return false;
  }

  /// Turns a state inside some iteration into that of the last one.
  void settle(State &state, Substitution &atLast) {
    const auto last = [&](Term term) {
      return terms.substitute(inIteration(term), atLast, counter);
    };
    std::swap(memory.state, state);
    llvm::SmallVector<Term> changed;
    for (const auto &[buffer, object] : memory.state.objects)
      if (start.state.find(buffer) != object.get() &&
          !memory.info(buffer).released)
        changed.push_back(buffer);
    for (const Term buffer : changed) {
      Object &object = memory.edit(buffer);
      for (Cell &cell : object.cells)
        if (const Term value = last(cell.value); value != cell.value)
          cell.value = memory.nameInCell(buffer, cell.offset, value);
      if (object.bytes)
        object.bytes = last(object.bytes);
      if (auto &region = object.region)
        for (Term *part : {&region->offset, &region->elements, &region->element,
                           &region->valid})
          *part = last(*part);
    }
    // The last pass may have started from what later iterations have lost.
    for (const Term buffer : blurred)
      if (memory.object(buffer).version ==
          memory.objectIn(top, buffer).version) {
        memory.edit(buffer).version = memory.objectIn(base, buffer).version;
        memory.edit(buffer).bytes = memory.objectIn(base, buffer).bytes;
      }
    for (Condition &condition : memory.state.guard)
      condition.term = last(condition.term);
    std::swap(memory.state, state);
  }

  /// One store an iteration, each next to the last, fills a run of elements.
  void extendFill(Term buffer, Term trips) {
    const Object &after = memory.objectIn(end, buffer);
    if (!after.region ||
        after.bulkWrites != memory.objectIn(top, buffer).bulkWrites + 1)
      return;
    const Region &one = *after.region;
    const Term elements = inIteration(one.elements),
               valid = inIteration(one.valid);
    const auto offset = affineIn(terms, inIteration(one.offset), counter);
    const auto varies = [&](Term term) {
      return llvm::is_contained(variablesOf(terms, term, counter), counter);
    };
    if (!offset || varies(elements) || varies(valid))
      return;
    const Term size = terms.constant(byteSize(terms[one.element].type));
    Substitution position{
        {counter, terms.binary(Divide, memory.index, elements)},
        {memory.index, terms.binary(Remainder, memory.index, elements)}};
    Object &object = memory.edit(buffer);
    object.bulkWrites = after.bulkWrites;
    object.region = {
        offset->base, terms.binary(Multiply, elements, trips),
        terms.substitute(inIteration(one.element), position, memory.index),
        terms.binary(And, valid,
                     terms.binary(Equal, offset->step,
                                  terms.binary(Multiply, elements, size))),
        one.origin};
  }

  Term finish() {
    const bool options = readsOptions();
    Term trips =
        options ? terms.constant(0) : tripsOf([](Term) { return true; });
    if (!trips ||
        (!options && llvm::any_of(goesOn, [&](const Condition &condition) {
          return dependsOnData(condition.term);
        })))
      trips = terms.unknown(Scalar::I64);
    Substitution atLast{{counter, trips}};
    const bool oneExit = exits.size() == 1;
    for (State &exit : exits)
      settle(exit, atLast);
    for (Escape &escape : llvm::drop_begin(in.frame->escapes, start.escapes))
      settle(escape.state, atLast);
    // An exit whose condition has become false is not the one that is taken.
    llvm::erase_if(exits, [&](const State &exit) {
      return !oneExit &&
             llvm::any_of(exit.guard, [&](const Condition &condition) {
               return terms.constantOf(condition.term) == 0;
             });
    });
    in.joinAll(exits);
    if (!memory.state.alive)
      return trips;
    if (options ||
        llvm::none_of(llvm::drop_begin(in.frame->escapes, start.escapes),
                      [](Escape &escape) { return escape.state.alive; })) {
      memory.state.guard = start.state.guard;
      in.frame->escapes.resize(start.escapes);
    }
    for (const Term buffer : blurred)
      if (memory.object(buffer).bulkWrites ==
          memory.objectIn(top, buffer).bulkWrites) {
        memory.edit(buffer).bulkWrites += 1;
        if (oneExit && end.alive && !options)
          extendFill(buffer, trips);
      }
    if (!options)
      return trips;
    for (const auto &[place, cell] : carried)
      if (valueAtEnd(end, place, cell) != cell.atTop)
        memory.store(
            terms.advanceBy(place.first, place.second),
            memory.defaultInCell(place.first, place.second,
                                 terms[cell.first].type == Scalar::Pointer
                                     ? cell.first
                                     : valueAtEnd(memory.state, place, cell)));
    return terms.unknown(Scalar::I64);
  }

  Interpreter &in;
  Terms &terms;
  Memory &memory;
  clang::SourceLocation location;
  const Checkpoint &start;
  std::vector<State> &exits;
  /// What holds in every iteration; at the top of the last pass; at its end.
  State base, top, end;
  unsigned birth;
  Term counter;
  std::map<Place, CarriedCell> carried;
  llvm::SetVector<Term> blurred;
  Substitution solved;
  llvm::SmallVector<Condition> goesOn;
};

} // namespace

void Interpreter::loop(const clang::Stmt *syntax,
                       clang::SourceLocation location,
                       llvm::function_ref<void()> iteration) {
  if (!memory.state.alive)
    return;
  const Checkpoint start(*this);
  const unsigned blurredBefore = memory.blurredAccesses;
  std::vector<State> exits;
  std::vector<State> *outerBreaks = std::exchange(frame->breaks, &exits);
  ++frame->loops;
  LoopSummary summary(*this, location, start, exits);
  summary.seed(syntax);
  const MaybeBits trips = terms.constantOf(summary.run(iteration));
  const std::uint64_t allowed =
      records.size() > start.records ? kLaunchUnrollingSteps : kUnrollingSteps;
  if (trips == 0 ||
      (trips && *trips <= kMaxUnrolledTrips && steps < kLastUnrollingStep &&
       memory.blurredAccesses != blurredBefore &&
       !(observer && observer->keepsLoops) &&
       *trips * summary.stepsOfOnePass <= allowed)) {
    start.restore(*this);
    memory.blurredAccesses = blurredBefore;
    for (Bits turn = 0; turn <= *trips; ++turn)
      iteration();
    joinAll(exits);
  }
  --frame->loops;
  frame->breaks = outerBreaks;
}

void Interpreter::repeat(Term count, llvm::function_ref<void(Term)> body) {
  const Term counter = temporary(context.LongTy);
  memory.store(counter, terms.constant(0));
  loop(nullptr, memory.here, [&] {
    const Term index = memory.load(counter, Scalar::I64);
    leaveLoopUnless(terms.binary(Less, index, count), {});
    body(index);
    memory.store(counter, terms.binary(Add, index, terms.constant(1)));
  });
}

void Interpreter::repeatUnknown(std::size_t first,
                                clang::SourceLocation location) {
  const SourceLocation where = locate(location);
  const HostLoop repeats{terms.variable(),
                         terms.named(fmt::format("trips@{}", where.line),
                                     terms.unknown(Scalar::I64), 0, 0),
                         where};
  for (Record &record :
       llvm::drop_begin(records, std::min(first, records.size())))
    record.path.loops.insert(record.path.loops.begin(), repeats);
}

} // namespace gpufeat::sites
