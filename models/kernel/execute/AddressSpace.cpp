// Gives each buffer and variable its region, and turns the launch's pointers
// into addresses there.
#include "models/base/Error.h"
#include "models/formats/launch/Arguments.h"
#include "models/kernel/execute/Memory.h"

#include <cstring>

namespace gpufeat {
namespace {

constexpr Word kVariableAlignment = 16;

/// Whether the kernel picks pointers from a parameter by a computed index.
bool holdsPointerArray(const Plan &plan, unsigned parameter) {
  const Dataflow &data = plan.data;
  return std::ranges::any_of(plan.steps.accesses, [&](ValueId id) {
    const ValueId root = data.rootOf(id);
    return data.code[id].op == Op::Load && data.code[id].type.bits == 64 &&
           plan.dependence.inSlice[id] && root != kNone &&
           data.code[root].op == Op::ArgumentAddress &&
           data.code[root].immediate == parameter;
  });
}

} // namespace

std::uint32_t Memory::addRegion(Space space, Word offset) {
  const Word base = (space == Space::Shared  ? kSharedAddressBit
                     : space == Space::Local ? kLocalAddressBit
                                             : 0) |
                    baseOfRegion(regions.size());
  regions.push_back({space, base + offset});
  return regions.size() - 1;
}

/// An access is followed through the caches in one region, so the buffers that
/// it takes turns with lie in one, far apart.
std::uint32_t Memory::placePointer(std::uint8_t *bytes, bool known,
                                   Neighbours *array) {
  Word bits = 0;
  std::memcpy(&bits, bytes, sizeof bits);
  if (known && bits == 0)
    return 0;
  Pointer pointer = Pointer::from(known ? bits : 0).value_or(Pointer());
  const bool apart = hintedPointers.contains(bits);
  pointer.offset = apart ? 0 : pointer.offset;
  Word fresh = 0;
  Word &start =
      known ? bufferStarts[apart ? ~bits : Pointer::startOf(bits)] : fresh;
  if (start == 0 && array && array->last != 0) {
    start = array->last += array->spacing;
  } else if (start == 0) {
    start = regions[addRegion(Space::Global)].base;
    regions.back().placement = pointer.placement;
    if (array)
      array->last = start;
  }
  const Word address = start + pointer.offset;
  std::memcpy(bytes, &address, sizeof address);
  return regionOf(start);
}

void Memory::placeArguments(const Kernel &kernel, const Launch &launch) {
  if (launch.arguments.size() != kernel.parameters.size())
    throw Error("{} takes {} arguments, not {}", kernel.name,
                kernel.parameters.size(), launch.arguments.size());
  for (const BufferHint &hint : launch.hints.buffers)
    if (Word bits = 0; !hint.ofAllocation && hint.variable.empty() &&
                       hint.parameter < launch.arguments.size() &&
                       hint.offset + sizeof bits <=
                           launch.arguments[hint.parameter].bytes.size()) {
      std::memcpy(&bits, &launch.arguments[hint.parameter].bytes[hint.offset],
                  sizeof bits);
      hintedPointers.insert(bits);
    }
  arguments.reserve(kernel.parameters.size());
  for (unsigned index = 0; index < kernel.parameters.size(); ++index) {
    const Parameter &parameter = kernel.parameters[index];
    const Argument &given = launch.arguments[index];
    std::vector<std::uint8_t> &bytes = arguments.emplace_back(given.bytes);
    bytes.resize(std::max<std::size_t>(bytes.size(), sizeof(Word)));
    const std::vector<unsigned> itself{0};
    const std::vector<unsigned> &offsets =
        parameter.kind == Parameter::Kind::Pointer ? itself
                                                   : parameter.pointerOffsets;
    Neighbours array{.spacing = (Pointer::kMaxOffset + 1) /
                                std::bit_ceil(offsets.size())};
    const bool isArray = offsets.size() > 1 && holdsPointerArray(plan, index);
    for (const unsigned offset : offsets) {
      if (std::size_t{offset} + sizeof(Word) > bytes.size())
        continue;
      const std::uint32_t region =
          placePointer(&bytes[offset],
                       offset >= given.unknown.size() || !given.unknown[offset],
                       isArray ? &array : nullptr);
      for (const BufferHint &hint : launch.hints.buffers)
        if (region != 0 && hint.variable.empty() && hint.parameter == index &&
            hint.offset == offset)
          regions[region].hint = &hint;
    }
    parameterRegions.push_back(addRegion(Space::Constant));
    regions.back().bytes = bytes;
  }
}

void Memory::placeVariables(const Program &program, const Launch &launch) {
  std::array<Word, static_cast<int>(Space::Unknown) + 1> used{};
  for (const Variable &variable : program.variables) {
    const bool packed =
        variable.space == Space::Shared || variable.space == Space::Local;
    Word &offset = used[static_cast<int>(variable.space)];
    variableRegions.push_back(
        addRegion(variable.space, packed && variable.bytes != 0 ? offset : 0));
    offset +=
        (variable.bytes + kVariableAlignment - 1) & ~(kVariableAlignment - 1);
    regions.back().bytes = variable.contents;
    for (const BufferHint &hint : launch.hints.buffers)
      if (!hint.variable.empty() && hint.variable == variable.name)
        regions.back().hint = &hint;
  }
  for (std::size_t index = 0; index < program.variables.size(); ++index)
    if (const Variable &variable = program.variables[index];
        variable.space == Space::Shared && variable.bytes == 0)
      regions[variableRegions[index]].base +=
          used[static_cast<int>(Space::Shared)];
}

void Memory::placeContents() {
  // A struct's pointers add regions.
  for (std::size_t index = 0, hinted = regions.size(); index < hinted;
       ++index) {
    if (!regions[index].hint)
      continue;
    const Contents &contents = regions[index].hint->contents;
    regions[index].bytes = contents.bytes ? *contents.bytes : contents.borrowed;
    if (contents.known.empty())
      continue;
    std::vector<std::uint8_t> &bytes = structs.emplace_back(*contents.bytes);
    regions[index].bytes = bytes;
    for (std::size_t at = 0; at + sizeof(Word) <= bytes.size();
         at += sizeof(Word)) {
      Word bits = 0;
      std::memcpy(&bits, &bytes[at], sizeof bits);
      if (contents.known[at] && Pointer::from(bits))
        placePointer(&bytes[at], /*known=*/true, nullptr);
    }
  }
}

void Memory::checkSpans(const Kernel &kernel) const {
  const Dataflow &data = plan.data;
  for (ValueId id = 0; id < data.code.size(); ++id) {
    const Instruction &each = data.code[id];
    if (!plan.dependence.bounds[id] || each.operands.size() != 2 ||
        (each.op != Op::Compare && each.op != Op::Sub))
      continue;
    const ValueId a = data.origins[each.operands[0]].root,
                  b = data.origins[each.operands[1]].root;
    if (a == kNone || b == kNone || data.code[a].op != Op::Argument ||
        data.code[b].op != Op::Argument)
      continue;
    if (const Word one = regionOf(preset(data.code[a])),
        other = regionOf(preset(data.code[b]));
        one != other && one != 0 && other != 0)
      throw UnknownSpan(
          "a loop runs between the pointers '{}' and '{}', and how far apart "
          "they are "
          "is not known: give them as @0 and @0+BYTES, or hint its trips",
          parameterName(kernel, data.code[a].immediate),
          parameterName(kernel, data.code[b].immediate));
  }
}

} // namespace gpufeat
