// Gives run-time values the source's names, and joins states, which is where
// a default in the source shows: one path has read an option, one has not.
#include "plugin/host/Memory.h"

#include <clang/Basic/SourceManager.h>

namespace gpufeat::sites {

using enum Operation;

std::string Memory::nameOfCell(Term buffer, Bits offset) {
  const BufferInfo &about = info(buffer);
  const Field *field =
      about.type.isNull() ? nullptr : layouts.layoutOf(about.type).at(offset);
  if (!field)
    return "";
  if (!about.name.empty())
    return about.name + field->path;
  return !about.declared && field->path.starts_with('.') ? field->path.substr(1)
                                                         : "";
}

Term Memory::withoutNamesBelow(unsigned frame, Term value) {
  if (terms[value].nameScope <= frame)
    return value;
  Substitution done;
  const auto strip = [&](const auto &self, Term whole) -> Term {
    return terms.rewrite(whole, done, [&](Term part) {
      const Node &node = terms[part];
      if (node.nameScope <= frame)
        return part;
      if (node.operation != Named)
        return kNoTerm;
      const Term lasting = renamed.lookup(part);
      return self(self, lasting ? lasting : node.operands[0]);
    });
  };
  return strip(strip, value);
}

Term Memory::nameAs(llvm::StringRef name, Term value, unsigned frame,
                    bool fleeting) {
  const Term bare = withoutNamesBelow(frame, value);
  if (name.empty() || terms[bare].nameScope != kAnonymous)
    return bare;
  const Term result =
      terms.named(name, bare, fleeting ? frame : 0,
                  here.isValid() ? sources.getExpansionLineNumber(here) : 0);
  if (terms[value].operation == Named && terms[result].operation == Named)
    renamed.try_emplace(value, result);
  return result;
}

Term Memory::nameInCell(Term buffer, Bits offset, Term value) {
  const Node &node = terms[value];
  if (node.type == Scalar::Pointer) {
    // What `options` points to is called `options`.
    if (node.operation == Buffer && !info(value).declared &&
        info(value).name.empty() && !info(buffer).fleetingNames)
      info(value).name = nameOfCell(buffer, offset);
    return value;
  }
  if (node.nameScope == 0)
    return value;
  const BufferInfo &about = info(buffer);
  if (node.nameScope <= about.frame)
    return value;
  return nameAs(nameOfCell(buffer, offset), value, about.frame,
                about.fleetingNames);
}

Term Memory::withoutName(llvm::StringRef name, Term value) {
  const Node &node = terms[value];
  return node.operation == Named && node.text == name ? node.operands[0]
                                                      : value;
}

Term Memory::defaultInCell(Term buffer, Bits offset, Term value) {
  if (terms[value].type == Scalar::Pointer)
    return terms.select(terms.commandLine(Scalar::Bool, 1), value,
                        terms.unknown(Scalar::Pointer));
  if (terms[value].operation == Named &&
      terms[value].text == nameOfCell(buffer, offset))
    return value;
  return nameInCell(buffer, offset, terms.byDefault(value));
}

Term Memory::choose(Term condition, Term then, Term otherwise) {
  if (then != otherwise && terms[then].type != Scalar::Pointer)
    if (const MaybeBits usual = terms.withoutArguments(condition))
      return terms.byDefault(*usual ? then : otherwise);
  return terms.select(condition, then, otherwise);
}

llvm::IntrusiveRefCntPtr<Object>
Memory::joined(Term buffer, Term condition, const Object &a, const Object &b) {
  auto result = llvm::makeIntrusiveRefCnt<Object>();
  result->zeroed = a.zeroed && b.zeroed;
  result->version = a.version == b.version && a.zeroed == b.zeroed
                        ? a.version
                        : terms.nextSerial();
  result->bytes =
      a.bytes && b.bytes ? terms.select(condition, a.bytes, b.bytes) : kNoTerm;
  result->bulkWrites = std::max(a.bulkWrites, b.bulkWrites);
  if (a.region && b.region && a.region->offset == b.region->offset &&
      terms[a.region->element].type == terms[b.region->element].type) {
    result->region = a.region;
    for (const auto part :
         {&Region::elements, &Region::element, &Region::valid})
      *result->region.*part =
          terms.select(condition, *a.region.*part, *b.region.*part);
  }

  Bits covered = 0;
  const Cell *x = a.cells.begin(), *y = b.cells.begin();
  while (x != a.cells.end() || y != b.cells.end()) {
    const bool inA =
        x != a.cells.end() && (y == b.cells.end() || x->offset <= y->offset);
    const bool inB = y != b.cells.end() && (!inA || x->offset == y->offset);
    Cell cell = inA ? *x : *y;
    const Scalar type = terms[cell.value].type;
    if (!inA || !inB || x->value != y->value) {
      Term then = loadFrom(a, buffer, cell.offset, type);
      Term otherwise = loadFrom(b, buffer, cell.offset, type);
      if (terms[then].operation == Named ||
          terms[otherwise].operation == Named) {
        // One name covers both sides, unless the condition can be evaluated.
        const std::string name = nameOfCell(buffer, cell.offset);
        if (terms[condition].nameScope == kAnonymous ||
            terms[condition].fromCommandLine) {
          then = withoutName(name, then);
          otherwise = withoutName(name, otherwise);
        }
      }
      cell.value =
          nameInCell(buffer, cell.offset, choose(condition, then, otherwise));
    }
    if (cell.offset >= covered) {
      result->cells.push_back(cell);
      covered = cell.offset + byteSize(type);
    }
    x += inA;
    y += inB;
  }
  return result;
}

void Memory::join(State other) {
  if (!other.alive)
    return;
  if (!state.alive) {
    state = std::move(other);
    return;
  }
  const auto [mine, theirs] = std::ranges::mismatch(
      state.guard, other.guard, {}, &Condition::term, &Condition::term);
  const auto conjunction = [&](const Condition *begin, const Condition *end) {
    Term all = terms.truth(true);
    for (; begin != end; ++begin)
      all = terms.binary(And, all, begin->term);
    return all;
  };
  Term condition = conjunction(theirs, other.guard.end());
  const Term opposite = conjunction(mine, state.guard.end());
  const Term either = terms.binary(Or, condition, opposite);
  if (theirs == other.guard.end())
    condition = mine == state.guard.end() ? terms.unknown(Scalar::Bool)
                                          : terms.negation(opposite);
  const clang::SourceLocation location =
      mine == state.guard.end() ? here : state.guard.back().location;
  state.guard.erase(mine, state.guard.end());
  if (terms.constantOf(either) != 1)
    state.guard.push_back({either, location});

  std::vector<State::Entry> objects;
  objects.reserve(state.objects.size());
  auto x = other.objects.begin(), y = state.objects.begin();
  while (x != other.objects.end() || y != state.objects.end()) {
    const bool inOther = x != other.objects.end() &&
                         (y == state.objects.end() || x->first <= y->first);
    const bool inMine =
        y != state.objects.end() && (!inOther || x->first == y->first);
    const State::Entry &entry = inOther ? *x : *y;
    const Term buffer = entry.first;
    // An allocation that one side lacks was made on the other.
    if (inOther && inMine ? x->second == y->second : info(buffer).heap)
      objects.push_back(entry);
    else if (!info(buffer).released)
      objects.emplace_back(
          buffer,
          joined(buffer, condition, objectIn(other, buffer), object(buffer)));
    x += inOther;
    y += inMine;
  }
  state.objects = std::move(objects);
}

} // namespace gpufeat::sites
