// Accesses can be joined where they have one base address and lie side by side
// in an aligned 8 or 16 bytes, with nothing between them that could change the
// data or see it. The wide load stands where the first of its parts did, and
// the wide store where the last did.
#include "models/code/ptx/SharedMerging.h"

#include "models/code/semantics/Builder.h"

#include <algorithm>
#include <utility>

namespace gpufeat::ptx {
namespace {

bool isMergeable(const Instruction &each) {
  return (each.op == Op::Load ||
          (each.op == Op::Store && each.operands.size() == 2)) &&
         each.flags == InShared && (each.size == 4 || each.size == 8) &&
         (each.op == Op::Store || bytesOf(each.type) == each.size);
}

/// What an address may point into, if not a shared variable of that number.
enum Target : std::int64_t {
  NoTarget = -1, ///< It is an offset, for all that is known so far.
  AnyMemory = -2,
  OtherMemory = -3,
  DynamicShared = -4
};

/// By value: the number of a variable, or a `Target`.
std::vector<std::int64_t> findTargets(const Function &code,
                                      std::span<const Variable> variables) {
  std::vector<std::int64_t> targets(code.size(), NoTarget);
  const auto targetOf = [&](const Instruction &each) -> std::int64_t {
    if (each.op == Op::Variable) {
      const Variable &variable = variables[each.immediate];
      return variable.space != Space::Shared ? OtherMemory
             : variable.bytes == 0           ? DynamicShared
                                             : each.immediate;
    }
    if (each.op == Op::Argument)
      return each.type == Type::pointer() ? OtherMemory : NoTarget;
    if (each.op == Op::Load || each.op == Op::Part || each.op == Op::Parameter)
      return each.type == Type::pointer() ? AnyMemory : NoTarget;
    const bool chooses = each.op == Op::Phi || each.op == Op::Select;
    if (!chooses && each.op != Op::Copy && each.op != Op::Add &&
        each.op != Op::Index && each.op != Op::Or && each.op != Op::Xor)
      return NoTarget;
    std::int64_t found = NoTarget;
    for (const ValueId operand : each.operands)
      if (const std::int64_t own = targets[operand]; own != NoTarget)
        found = found == NoTarget || found == own ? own : AnyMemory;
    return found;
  };
  for (bool changed = true; std::exchange(changed, false);)
    for (ValueId id = 0; id < code.size(); ++id)
      if (const std::int64_t found = targetOf(code[id]); found != targets[id]) {
        targets[id] = found;
        changed = true;
      }
  return targets;
}

bool mayOverlap(std::int64_t left, std::int64_t right) {
  return left == right || left == NoTarget || left == AnyMemory ||
         right == NoTarget || right == AnyMemory;
}

/// Each group of accesses that become one, in the order of their offsets.
std::vector<Values> findGroups(const Function &code,
                               const std::vector<std::int64_t> &targets,
                               const std::vector<std::uint8_t> &zeros) {
  std::vector<Values> groups;
  std::map<ValueId, std::map<std::int64_t, ValueId>>
      open; // By base and offset.
  const auto close = [&] {
    for (auto &[base, accesses] : open)
      for (unsigned width = kWidestAccessBytes; width >= 8; width /= 2)
        for (auto first = accesses.begin();
             zeros[base] >= std::countr_zero(width) &&
             first != accesses.end();) {
          Values group;
          std::int64_t end = first->first;
          auto next = first;
          for (; first->first % width == 0 && next != accesses.end() &&
                 next->first == end &&
                 end + code[next->second].size - first->first <= width;
               ++next) {
            group.push_back(next->second);
            end += code[next->second].size;
          }
          if (group.size() < 2 || end - first->first != width) {
            ++first;
            continue;
          }
          groups.push_back(std::move(group));
          first = accesses.erase(first, next);
        }
    open.clear();
  };
  Op kind = Op::Load;
  for (ValueId id = 0; id < code.size(); ++id) {
    const Instruction &each = code[id];
    const bool mergeable = isMergeable(each);
    // A store that moves down must not pass an access to its own bytes.
    const auto meetsOpenStore = [&] {
      const ValueId base = each.operands[0];
      return kind == Op::Store &&
             std::ranges::any_of(open, [&](const auto &entry) {
               if (entry.first != base)
                 return mayOverlap(targets[entry.first], targets[base]);
               return std::ranges::any_of(entry.second, [&](const auto &store) {
                 return store.first < each.immediate + each.size &&
                        each.immediate < store.first + code[store.second].size;
               });
             });
    };
    const bool apart =
        each.op == Op::Texture ||
        (each.op == Op::Load && !each.has(BypassL1) &&
         (kind == Op::Load ||
          (!each.has(InShared) && (each.has(ReadOnly) || !meetsOpenStore()))));
    if (mergeable              ? each.op != kind || meetsOpenStore()
        : each.op == Op::Exact ? each.size != 0
                               : each.op >= Op::Load && !apart)
      close();
    if (mergeable) {
      kind = each.op;
      open[each.operands[0]].try_emplace(each.immediate, id);
    }
  }
  return groups;
}

} // namespace

void mergeSharedAccesses(Function &code, std::span<const Variable> variables,
                         std::vector<std::uint32_t> &lines,
                         const std::vector<std::uint8_t> &zeros) {
  const std::vector<Values> groups =
      findGroups(code, findTargets(code, variables), zeros);
  std::vector<const Values *> groupOf(code.size());
  for (const Values &group : groups)
    for (const ValueId id : group)
      groupOf[id] = &group;
  Function merged;
  std::vector<std::uint32_t> mergedLines;
  Values numbers(code.size());
  std::vector<bool> isPart;
  const auto add = [&](Instruction each, ValueId original, bool part = false) {
    numbers[original] = merged.size();
    merged.push_back(std::move(each));
    mergedLines.push_back(lines[original]);
    isPart.push_back(part);
  };
  for (ValueId id = 0; id < code.size(); ++id) {
    if (!groupOf[id]) {
      add(code[id], id);
      continue;
    }
    const Values &group = *groupOf[id];
    const bool loads = code[id].op == Op::Load;
    if (id != (loads ? std::ranges::min(group) : std::ranges::max(group)))
      continue;
    Instruction wide = code[group[0]];
    wide.type = {};
    for (const ValueId other : std::span(group).subspan(1)) {
      wide.size += code[other].size;
      if (!loads)
        wide.operands.push_back(code[other].operands[1]);
    }
    const ValueId whole = merged.size();
    add(wide, id);
    for (const ValueId part : loads ? group : Values{})
      add({Op::Part,
           code[part].type,
           0,
           0,
           code[part].immediate - wide.immediate,
           {whole},
           code[part].location},
          part, true);
  }
  for (ValueId id = 0; id < merged.size(); ++id)
    for (ValueId &operand : merged[id].operands)
      operand = isPart[id] ? operand : numbers[operand];
  code = std::move(merged);
  lines = std::move(mergedLines);
}

} // namespace gpufeat::ptx
