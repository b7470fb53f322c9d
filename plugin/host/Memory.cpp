// Reading and writing memory, at known and at symbolic offsets.
#include "plugin/host/Memory.h"

#include <llvm/ADT/DenseSet.h>

#include <numeric>

namespace gpufeat::sites {
namespace {

using enum Operation;

/// A longer array is data, and is not read at an unknown index.
constexpr Bits kMaxTableEntries = 256;
/// Beyond any real allocation, and safe to add to.
constexpr Bits kFarthestOffset = Bits{1} << 60;

/// An offset is `remainder` plus a multiple of `stride`.
struct Alignment {
  Bits stride, remainder;
};

Alignment alignmentOf(const Terms &terms, Term offset, unsigned depth = 8) {
  const Node &node = terms[offset];
  const auto small = [](Bits bits) {
    return bits > -INT32_MAX && bits < INT32_MAX;
  };
  if (node.operation == Constant && small(node.bits))
    return {0, node.bits};
  if (depth == 0 || (node.operation != Add && node.operation != Multiply))
    return {1, 0};
  const Alignment a = alignmentOf(terms, node.operands[0], depth - 1);
  const Alignment b = alignmentOf(terms, node.operands[1], depth - 1);
  if (node.operation == Add)
    return {std::gcd(a.stride, b.stride), a.remainder + b.remainder};
  if (b.stride != 0 || !small(a.stride) || !small(a.remainder))
    return {1, 0};
  return {std::abs(a.stride * b.remainder), a.remainder * b.remainder};
}

MaybeBits placeOf(const Terms &terms, Term offset) {
  const MaybeBits place = terms.constantOf(offset);
  return place >= 0 && place < kFarthestOffset ? place : std::nullopt;
}

} // namespace

Memory::Memory(Terms &terms, Layouts &layouts,
               const clang::SourceManager &sources)
    : index(terms.variable()), terms(terms), layouts(layouts),
      sources(sources) {}

const Object &Memory::objectIn(const State &from, Term buffer) {
  if (const Object *object = from.find(buffer))
    return *object;
  if (const Object *object = initial.find(buffer))
    return *object;
  Object &object = untouched[buffer];
  object.version = terms[buffer].birth;
  return object;
}

Object &Memory::edit(Term buffer) {
  auto entry =
      std::ranges::lower_bound(state.objects, buffer, {}, &State::Entry::first);
  if (entry == state.objects.end() || entry->first != buffer) {
    const Object *start = initial.find(buffer);
    auto object = start ? llvm::makeIntrusiveRefCnt<Object>(*start)
                        : llvm::makeIntrusiveRefCnt<Object>();
    if (!start)
      object->version = terms[buffer].birth;
    entry = state.objects.emplace(entry, buffer, std::move(object));
  } else if (entry->second->UseCount() > 1) {
    entry->second = llvm::makeIntrusiveRefCnt<Object>(*entry->second);
  }
  return *entry->second;
}

Term Memory::allocateHeap(Term bytes) {
  const Term buffer = terms.allocation();
  info(buffer).heap = true;
  edit(buffer).bytes = bytes ? terms.convert(bytes, Scalar::I64) : kNoTerm;
  return buffer;
}

void Memory::release(Term buffer) {
  info(buffer).released = true;
  const auto entry =
      std::ranges::lower_bound(state.objects, buffer, {}, &State::Entry::first);
  if (entry != state.objects.end() && entry->first == buffer)
    state.objects.erase(entry);
}

void Memory::forEachTarget(Term pointer,
                           llvm::function_ref<void(Term, Term)> visit) {
  const Node &node = terms[pointer];
  if (node.operation == Select) {
    forEachTarget(node.operands[1], visit);
    forEachTarget(node.operands[2], visit);
  } else if (const auto [buffer, offset] = terms.split(pointer); buffer) {
    visit(buffer, offset);
  }
}

std::pair<Term, Term> Memory::firstTarget(Term pointer) {
  std::pair<Term, Term> first;
  forEachTarget(pointer, [&](Term buffer, Term offset) {
    if (!first.first)
      first = {info(buffer).standsFor ? info(buffer).standsFor : buffer,
               offset};
  });
  return first;
}

Term Memory::loadFrom(const Object &object, Term buffer, Bits offset,
                      Scalar type) {
  const auto *cell =
      std::ranges::lower_bound(object.cells, offset, {}, &Cell::offset);
  if (cell != object.cells.end() && cell->offset == offset) {
    const Node &node = terms[cell->value];
    if (node.type == type)
      return cell->value;
    if (byteSize(node.type) != byteSize(type))
      return terms.unknown(type);
    if (node.operation == Constant)
      return terms.constant(fromStorage(toStorage(node.bits, node.type), type),
                            type);
    return isReal(node.type) || isReal(type) ? terms.unknown(type)
                                             : terms.convert(cell->value, type);
  }
  if ((cell != object.cells.end() && cell->offset < offset + byteSize(type)) ||
      (cell != object.cells.begin() &&
       cell[-1].offset + byteSize(terms[cell[-1].value].type) > offset))
    return terms.unknown(type);
  if (object.zeroed)
    return terms.constant(0, type);
  const Term value =
      terms.unknownAt(object.version, Bits{buffer} << 32 ^ offset, type);
  // It was not assigned here, so this line is no part of its name.
  const clang::SourceLocation reader = std::exchange(here, {});
  const Term result = nameInCell(
      buffer, offset, loadFilled(object, terms.constant(offset), value));
  here = reader;
  return result;
}

Term Memory::load(Term address, Scalar type) {
  // The observer sees one access, however many buffers it may lie in.
  if (Observer *const paused = std::exchange(observer, nullptr)) {
    const Term value = load(address, type);
    (observer = paused)->accessed(address, value, /*writes=*/false);
    return value;
  }
  const Node &node = terms[address];
  if (node.operation == Select) {
    // Null is never read through.
    for (const unsigned side : {1, 2})
      if (terms.constantOf(node.operands[side]))
        return load(node.operands[3 - side], type);
    return choose(node.operands[0], load(node.operands[1], type),
                  load(node.operands[2], type));
  }
  if (node.operation == Buffer)
    return loadFrom(object(address), address, 0, type);
  const auto [buffer, offset] = terms.split(address);
  if (!buffer)
    return terms.unknown(type);
  if (const MaybeBits place = placeOf(terms, offset))
    return loadFrom(object(buffer), buffer, *place, type);
  return loadAnyOf(buffer, offset, type);
}

/// An element of the object's region, if that holds sizes and not random data.
Term Memory::loadFilled(const Object &object, Term offset, Term otherwise) {
  const auto &region = object.region;
  const Scalar type = terms[otherwise].type;
  if (!region || isReal(type) || type == Scalar::Pointer ||
      terms[region->element].type != type ||
      terms[region->element].nameScope == kAnonymous ||
      terms.constantOf(region->offset) != 0)
    return otherwise;
  const Term position =
      terms.binary(Divide, offset, terms.constant(byteSize(type)));
  return terms.select(
      terms.binary(And, region->valid,
                   terms.binary(Less, position, region->elements)),
      terms.substitute(region->element, index, position),
      terms.unknownAt(object.version, -1, type));
}

Term Memory::pick(Term offset, llvm::ArrayRef<Cell> candidates) {
  if (candidates.size() == 1)
    return candidates[0].value;
  const std::size_t half = candidates.size() / 2;
  return terms.select(
      terms.binary(Less, offset, terms.constant(candidates[half].offset)),
      pick(offset, candidates.take_front(half)),
      pick(offset, candidates.drop_front(half)));
}

Term Memory::loadAnyOf(Term buffer, Term offset, Scalar type) {
  const Object &contents = object(buffer);
  if (contents.cells.empty())
    return contents.zeroed ? terms.constant(0, type)
                           : loadFilled(contents, offset, terms.unknown(type));
  auto [stride, first] = alignmentOf(terms, offset);
  const bool strideKnown = stride >= byteSize(type);
  stride = strideKnown ? stride : byteSize(type);
  const Bits bytes = contents.bytes ? placeOf(terms, contents.bytes).value_or(0)
                                    : layouts.sizeOf(info(buffer).declared
                                                         ? info(buffer).type
                                                         : clang::QualType());
  llvm::SmallVector<Cell> candidates;
  bool exact = true;
  if (bytes / stride <= kMaxTableEntries)
    for (Bits place = (first % stride + stride) % stride; place < bytes;
         place += stride) {
      candidates.push_back({place, loadFrom(contents, buffer, place, type)});
      exact &= terms[candidates.back().value].nameScope != kAnonymous &&
               type != Scalar::Pointer;
    }
  blurredAccesses += !exact || candidates.empty();
  return candidates.empty() ? terms.unknown(type) : pick(offset, candidates);
}

/// Says whether a cell reached beyond the range.
bool Memory::erase(Object &object, Bits begin, Bits end) {
  bool spilled = false;
  auto *first =
      std::ranges::lower_bound(object.cells, begin, {}, &Cell::offset);
  const auto endOf = [&](const Cell &cell) {
    return cell.offset + byteSize(terms[cell.value].type);
  };
  if (first != object.cells.begin() && endOf(first[-1]) > begin)
    --first;
  auto *last = first;
  for (; last != object.cells.end() && last->offset < end; ++last)
    spilled |= last->offset < begin || endOf(*last) > end;
  object.cells.erase(first, last);
  return spilled;
}

void Memory::store(Term address, Term value) {
  if (Observer *const paused = std::exchange(observer, nullptr)) {
    store(address, value);
    return (observer = paused)->accessed(address, value, /*writes=*/true);
  }
  const Node &node = terms[address];
  const Scalar type = terms[value].type;
  if (node.operation == Select) {
    const Term a = node.operands[1], b = node.operands[2];
    if (terms.constantOf(a) || terms.constantOf(b))
      return store(terms.constantOf(a) ? b : a, value);
    store(a, terms.select(node.operands[0], value, load(a, type)));
    return store(b, terms.select(node.operands[0], load(b, type), value));
  }
  const auto [buffer, offset] = terms.split(address);
  if (!buffer)
    return;
  const MaybeBits place = placeOf(terms, offset);
  // A pointer of unknown origin may lead into a container, or back out of one.
  if (!terms[buffer].allocated && type == Scalar::Pointer)
    escape(value);
  else if (!terms[buffer].allocated)
    forgetEscaped(type);
  if (!place) {
    const Term bytes = object(buffer).bytes;
    const bool table = !bytes || !terms[bytes].hasUnknown;
    blurredAccesses += table && terms[value].nameScope != kAnonymous &&
                       (!bytes || terms.constantOf(bytes) <=
                                      kMaxTableEntries * byteSize(type));
    return fill(address, terms.constant(1), value);
  }
  value = nameInCell(buffer, *place, value);
  Object &contents = edit(buffer);
  if (erase(contents, *place, *place + byteSize(type))) {
    contents.zeroed = false;
    contents.version = terms.nextSerial();
  }
  contents.region.reset();
  contents.cells.insert(
      std::ranges::lower_bound(contents.cells, *place, {}, &Cell::offset),
      {*place, value});
}

void Memory::copy(Term to, Term from, clang::QualType type) {
  const Layout &layout = layouts.layoutOf(type);
  llvm::SmallVector<Term, 8> values;
  for (const Field &field : layout.fields)
    values.push_back(load(terms.advanceBy(from, field.offset), field.type));
  if (!layout.complete)
    forget(to, terms.constant(layout.bytes));
  for (const auto [field, value] : llvm::zip(layout.fields, values))
    store(terms.advanceBy(to, field.offset), value);
}

void Memory::zero(Term address, clang::QualType type) {
  const Layout &layout = layouts.layoutOf(type);
  if (!layout.complete)
    return fill(address, terms.constant(layout.bytes),
                terms.constant(0, Scalar::U8));
  for (const Field &field : layout.fields)
    store(terms.advanceBy(address, field.offset),
          terms.constant(0, field.type));
}

void Memory::forget(Term address, Term bytes) {
  forEachTarget(address, [&](Term buffer, Term offset) {
    const Object &before = object(buffer);
    // The host never reads such a buffer, so there is nothing left to forget.
    if (info(buffer).onDevice && !before.region && before.cells.empty() &&
        !before.zeroed)
      return;
    const MaybeBits begin = placeOf(terms, offset);
    const MaybeBits length = bytes ? placeOf(terms, bytes) : std::nullopt;
    Bits low = begin.value_or(0);
    Bits high = begin && length ? low + *length : kFarthestOffset;
    // An unknown index into an array in a struct spares the plain members.
    llvm::SmallVector<Cell> spared;
    const clang::QualType type = info(buffer).type;
    if (!length || !begin)
      if (!type.isNull() && type->isRecordType() && (!begin || *begin > 0))
        for (const Cell &cell : before.cells)
          if (const Field *field = layouts.layoutOf(type).at(cell.offset);
              field && info(buffer).declared && cell.offset > low - 1 &&
              cell.offset != begin &&
              field->path.find('[') == std::string::npos)
            spared.push_back(cell);
    Object &contents = edit(buffer);
    erase(contents, low, high);
    contents.cells.append(spared);
    contents.zeroed = false;
    contents.version = terms.nextSerial();
    contents.region.reset();
    ++contents.bulkWrites;
  });
}

void Memory::forgetPointees(Term address, Term bytes) {
  llvm::SmallDenseSet<Term> seen;
  llvm::SmallVector<Term> found;
  const auto collect = [&](Term buffer, Bits begin, Bits end) {
    for (const Cell &cell : object(buffer).cells)
      if (cell.offset >= begin && cell.offset < end &&
          terms[cell.value].type == Scalar::Pointer)
        forEachTarget(cell.value, [&](Term target, Term) {
          if (seen.insert(target).second)
            found.push_back(target);
        });
  };
  forEachTarget(address, [&](Term buffer, Term offset) {
    const MaybeBits begin = placeOf(terms, offset);
    const MaybeBits length = bytes ? placeOf(terms, bytes) : std::nullopt;
    collect(buffer, begin.value_or(0),
            begin && length ? *begin + *length : kFarthestOffset);
  });
  while (!found.empty()) {
    const Term buffer = found.pop_back_val();
    collect(buffer, 0, kFarthestOffset);
    const clang::QualType type = info(buffer).type;
    if (!info(buffer).declared || !type.isConstQualified())
      forget(buffer);
  }
}

void Memory::fill(Term address, Term elements, Term element) {
  elements = terms.convert(elements, Scalar::I64);
  const Term bytes = terms.binary(
      Multiply, elements, terms.constant(byteSize(terms[element].type)));
  const auto [buffer, offset] = terms.split(address);
  const unsigned writes = buffer ? object(buffer).bulkWrites : 0;
  const bool wasZeroed = buffer && object(buffer).zeroed;
  forget(address, bytes);
  if (!buffer)
    return;
  Object &contents = edit(buffer);
  contents.bulkWrites = writes + 1;
  contents.region = {offset, elements, element, terms.truth(true), here};
  const BufferInfo &about = info(buffer);
  const Term whole = about.declared && !contents.bytes
                         ? terms.constant(layouts.sizeOf(about.type))
                         : contents.bytes;
  contents.zeroed =
      terms.constantOf(element) == 0 &&
      (wasZeroed || (terms.constantOf(offset) == 0 && bytes == whole));
}

std::optional<Region> Memory::regionOf(Term buffer) {
  const Object &contents = object(buffer);
  if (contents.cells.empty())
    return contents.region;
  const Scalar type = terms[contents.cells[0].value].type;
  llvm::SmallVector<Cell> entries;
  for (const Cell &cell : contents.cells) {
    const auto position = std::ssize(entries);
    if (terms[cell.value].type != type || type == Scalar::Pointer ||
        cell.offset != position * byteSize(type))
      return std::nullopt;
    entries.push_back({position, cell.value});
  }
  return Region{terms.constant(0), terms.constant(std::ssize(entries)),
                pick(index, entries), terms.truth(true), here};
}

void Memory::copyBytes(Term to, Term from, Term bytes) {
  bytes = terms.convert(bytes, Scalar::I64);
  const auto [source, sourceOffset] = terms.split(from);
  const Term target = terms.split(to).first;
  // A kernel may have written through a pointer that the host code hides.
  if (!source || !target || (info(source).onDevice && !info(target).onDevice))
    return forget(to, bytes);
  const Object contents = object(source);
  const MaybeBits begin = placeOf(terms, sourceOffset);
  const MaybeBits length = placeOf(terms, bytes);
  if (const auto &region = contents.region;
      region && begin == 0 && terms.constantOf(region->offset) == 0) {
    const Term elements = terms.binary(
        Divide, bytes, terms.constant(byteSize(terms[region->element].type)));
    fill(to, elements, region->element);
    Region &copied = *edit(target).region;
    copied.origin = region->origin;
    copied.valid = terms.binary(
        And, region->valid,
        terms.negation(terms.binary(Less, region->elements, elements)));
    edit(target).zeroed &= terms.constantOf(copied.valid) == 1;
    return;
  }
  forget(to, bytes);
  if (begin && length)
    for (const Cell &cell : contents.cells)
      if (cell.offset >= *begin &&
          cell.offset + byteSize(terms[cell.value].type) <= *begin + *length)
        store(terms.advanceBy(to, cell.offset - *begin), cell.value);
}

} // namespace gpufeat::sites
