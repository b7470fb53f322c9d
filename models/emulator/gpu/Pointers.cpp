#include "models/emulator/gpu/Pointers.h"

#include <cstring>

namespace gpufeat::emulator {

Pointers::Pointers(const Kernel &kernel, const Code &code, const Launch &launch,
                   const DeviceMemory &memory)
    : code(code), launch(launch), memory(memory) {
  for (unsigned index = 0; index < launch.arguments.size(); ++index) {
    const Parameter &parameter = kernel.parameters[index];
    const std::vector<std::uint8_t> &bytes = launch.arguments[index].bytes;
    for (unsigned offset = 0; offset + sizeof(Word) <= bytes.size();
         offset += sizeof(Word)) {
      Word address = 0;
      std::memcpy(&address, &bytes[offset], sizeof address);
      // A pointer may stand at a buffer's end, or before it, to count from 1.
      Allocation *found =
          address == 0 ? nullptr : memory.findBelow(address + sizeof(Word));
      if (!found || address > found->address + found->bytes)
        continue;
      const std::size_t allocation = add(found);
      if (parameter.kind == Parameter::Kind::Pointer ||
          std::ranges::binary_search(parameter.pointerOffsets, offset))
        places.push_back(
            {index, offset, std::max(address, found->address), allocation});
    }
  }
  for (std::size_t index = 0; index < code.addresses.size(); ++index)
    if (const Space space = code.program.variables[index].space;
        space == Space::Global || space == Space::Constant)
      if (Allocation *found = memory.find(code.addresses[index]))
        add(found);
}

std::size_t Pointers::add(Allocation *allocation) {
  const std::size_t index =
      std::ranges::find(named, allocation) - named.begin();
  if (index == named.size())
    named.push_back(allocation);
  return index;
}

Launch Pointers::translated(bool fromLowest) const {
  Launch result = launch;
  for (const Place &place : places) {
    const Allocation &allocation = *named[place.allocation];
    Word start = fromLowest ? place.address : allocation.address;
    for (const Place &other : places)
      if (other.allocation == place.allocation)
        start = std::min(start, other.address);
    const Word bits =
        Pointer{place.allocation % Pointer::kBuffers,
                place.address -
                    (fromLowest ? start & -Word{kLineBytes} : start),
                allocation.placement}
            .bits();
    std::memcpy(&result.arguments[place.parameter].bytes[place.offset], &bits,
                sizeof bits);
  }
  return result;
}

Launch Pointers::withoutAddresses() const { return translated(true); }

Launch Pointers::withContents() const {
  Launch result = translated(false);
  const auto addHint = [&](BufferHint hint, const Allocation *allocation) {
    if (!allocation || allocation->isStale)
      return;
    hint.contents = {.pattern = Contents::Pattern::Bytes,
                     .borrowed = {allocation->data(), allocation->bytes}};
    hint.ofAllocation = true;
    result.hints.buffers.push_back(std::move(hint));
  };
  for (const Place &place : places)
    addHint({place.parameter, place.offset}, named[place.allocation]);
  for (std::size_t index = 0; index < code.addresses.size(); ++index)
    addHint({.variable = code.program.variables[index].name},
            memory.find(code.addresses[index]));
  return result;
}

std::vector<Allocation *> Pointers::writable() const {
  const Dataflow &data = code.plan.data;
  const bool followsPointers =
      !code.refusals.empty() || !code.program.addressed.empty() ||
      std::ranges::any_of(data.code, [](const Instruction &each) {
        return ((each.op == Op::Load || each.op == Op::Part) &&
                each.type == Type::pointer()) ||
               (each.op == Op::Texture && !each.has(ReadOnly));
      });
  if (!code.refusals.empty() && !code.program.unseenCallees.empty())
    return memory.all();
  std::vector<Allocation *> found;
  for (const ValueId id : code.plan.steps.accesses) {
    const Instruction &each = data.code[id];
    const Space space = data.spaceOf(id);
    if (each.op == Op::Load || each.has(ReadOnly) || space == Space::Shared ||
        space == Space::Local)
      continue;
    const ValueId root =
        each.op == Op::Texture || each.has(Tiled) ? kNone : data.rootOf(id);
    const Instruction *start = root == kNone ? nullptr : &data.code[root];
    const auto place = std::ranges::find_if(places, [&](const Place &given) {
      return start && start->op == Op::Argument &&
             given.parameter == start->immediate && given.offset == start->size;
    });
    if (place != places.end())
      found.push_back(named[place->allocation]);
    else if (start && start->op == Op::Variable)
      found.push_back(memory.find(code.addresses[start->immediate]));
    else if (!data.isDriversMemory(id))
      return followsPointers ? memory.all() : named;
  }
  std::erase(found, nullptr);
  return found;
}

} // namespace gpufeat::emulator
