#include "models/kernel/plan/Dependence.h"

#include <algorithm>
#include <set>

namespace gpufeat {
namespace {

/// Marks what `pending` is computed from, passing only where `through` allows.
template <class Through>
std::vector<bool> markInputs(const Dataflow &data, std::vector<ValueId> pending,
                             Through through) {
  std::vector<bool> marked(data.nodes);
  while (!pending.empty()) {
    const ValueId id = pending.back();
    pending.pop_back();
    if (marked[id])
      continue;
    marked[id] = true;
    for (const ValueId input : data.inputs[id])
      if (!marked[input] && through(id, input))
        pending.push_back(input);
  }
  return marked;
}

/// The same values in ascending order, but no more than a fixed number of them:
/// this is asked once for each loop.
template <class Through>
std::vector<ValueId> nearInputs(const Dataflow &data,
                                std::vector<ValueId> pending, Through through) {
  constexpr std::size_t kMostVisits = 1024;
  std::set<ValueId> found;
  for (std::size_t at = 0; at < pending.size(); ++at)
    if (const ValueId id = pending[at]; found.insert(id).second)
      for (const ValueId input : data.inputs[id]) {
        if (pending.size() >= kMostVisits)
          break;
        if (through(id, input))
          pending.push_back(input);
      }
  return {found.begin(), found.end()};
}

std::vector<bool> findSlice(const Dataflow &data) {
  std::vector<ValueId> seeds;
  for (const Instruction &each : data.code)
    if (each.op == Op::Texture || each.has(Sized) ||
        each.isWork(WorkKind::Sleep))
      seeds.insert(seeds.end(), each.operands.begin(), each.operands.end());
    else if (isAccess(each.op) || each.op == Op::Branch)
      seeds.push_back(each.operands[0]);
  return markInputs(data, std::move(seeds), [&](ValueId id, ValueId input) {
    // A made-up result needs no more than one input to differ by.
    return id >= data.code.size() || data.code[id].op != Op::Work ||
           input == data.code[id].operands[0] ||
           data.code[id].operands.size() <= 4;
  });
}

std::vector<bool> findBounds(const Dataflow &data,
                             const std::vector<LoopShape> &loops) {
  std::vector<ValueId> limits;
  for (const LoopShape &loop : loops)
    for (const LoopShape::Limit &limit : loop.limits)
      limits.push_back(limit.compare);
  return markInputs(data, std::move(limits),
                    [](ValueId, ValueId) { return true; });
}

std::vector<bool> findPerThread(const Dataflow &data) {
  std::vector<bool> marked(data.nodes);
  std::vector<ValueId> pending;
  for (ValueId id = 0; id < data.code.size(); ++id) {
    const Instruction &each = data.code[id];
    const auto name = static_cast<SpecialRegister>(each.immediate);
    if (each.op == Op::Atomic ||
        (each.op == Op::Register &&
         (name <= SpecialRegister::ThreadZ || name == SpecialRegister::Lane)))
      pending.push_back(id);
  }
  while (!pending.empty()) {
    const ValueId id = pending.back();
    pending.pop_back();
    if (!marked[id])
      pending.insert(pending.end(), data.users[id].begin(),
                     data.users[id].end());
    marked[id] = true;
  }
  return marked;
}

std::vector<BlockId> findJoins(const ControlFlow &flow) {
  const BlockId end = flow.blocks.size();
  std::vector<BlockId> joins(end, end);
  for (BlockId block = end; block-- > 0;) {
    BlockId join = kNone;
    for (BlockId next : flow.blocks[block].successors) {
      if (next <= block)
        continue;
      while (join != kNone && next != join)
        next < join ? next = joins[next] : join = joins[join];
      join = next;
    }
    joins[block] = join == kNone ? end : join;
  }
  return joins;
}

/// Whether the program itself fixes or writes what an access reads.
bool hasOwnContents(const Program &program, const Dataflow &data, ValueId id) {
  const ValueId root = data.rootOf(id);
  if (root == kNone || data.code[id].op == Op::Texture)
    return false;
  if (data.code[root].op != Op::Variable)
    return data.code[root].op == Op::ArgumentAddress;
  return data.contentsOf(id) != kNone ||
         !program.variables[data.code[root].immediate].contents.empty();
}

void spreadTaint(const Program &program, const Dataflow &data,
                 Dependence &out) {
  out.taint.resize(data.nodes);
  std::vector<ValueId> changed, stores;
  const auto add = [&](ValueId id, SourceSet sources) {
    if ((sources & ~out.taint[id]) != 0 && out.inSlice[id]) {
      out.taint[id] |= sources;
      changed.push_back(id);
    }
  };
  for (ValueId id = 0; id < data.code.size(); ++id) {
    const Instruction &each = data.code[id];
    if (each.op == Op::Store && out.inSlice[id])
      stores.push_back(id);
    const bool copied = each.op == Op::Store && each.has(Async);
    const bool reads = isAccess(each.op) && each.op != Op::Store &&
                       !hasOwnContents(program, data, id) &&
                       !data.isDriversMemory(id);
    if (!out.inSlice[id] || (!reads && !copied))
      continue;
    const ValueId root = copied ? kNone : data.rootOf(id);
    const std::size_t source =
        std::ranges::find(out.sources, root) - out.sources.begin();
    if (source == out.sources.size())
      out.sources.push_back(root);
    add(id, SourceSet{1} << std::min<std::size_t>(source, 63));
  }
  // By store: what a branch has spread from here on, and up to which block.
  std::vector<std::pair<SourceSet, BlockId>> spread(stores.size());
  while (!changed.empty()) {
    const ValueId id = changed.back();
    changed.pop_back();
    for (const ValueId user : data.users[id])
      add(user, out.taint[id]);
    if (id >= data.code.size() || data.code[id].op != Op::Branch)
      continue;
    // The path taken decides what is stored on it, and the value that arrives
    // where the paths meet.
    const BlockId join = out.joins[data.flow.blockOf[id]];
    for (auto store = std::ranges::upper_bound(stores, id);
         store != stores.end() && data.flow.blockOf[*store] < join &&
         join < data.flow.blocks.size();
         ++store) {
      auto &[sources, until] = spread[store - stores.begin()];
      if ((out.taint[id] & ~sources) == 0 && until >= join)
        break;
      sources = out.taint[id] | (until >= join ? sources : 0);
      until = join;
      add(*store, out.taint[id]);
    }
    if (join < data.flow.blocks.size() && !data.flow.isHeader(join))
      for (ValueId phi = data.flow.blocks[join].begin;
           data.code[phi].op == Op::Phi; ++phi)
        add(phi, out.taint[id]);
  }
}

/// Integer arithmetic only: a value that is compared or converted on the way
/// does not itself become a position or a count.
bool passesInteger(const Dataflow &data, ValueId id, ValueId input) {
  if (id >= data.code.size() || input >= data.code.size())
    return true;
  const Instruction &each = data.code[id];
  if (each.op == Op::Store || each.op == Op::Select)
    return input != each.operands[0];
  return !isAccess(each.op) && each.op != Op::Compare &&
         each.op != Op::Convert && each.op != Op::Work &&
         each.op != Op::PopCount;
}

/// For a value that is only compared with small constants, as a flag or an
/// enumerator is: how many values it seems to have. Otherwise 0.
std::uint8_t countChoices(const Dataflow &data, ValueId id) {
  constexpr std::int64_t kLargestEnumerator = 7;
  std::int64_t largest = 1;
  bool compared = false;
  const Type type = data.code[id].type;
  // PTX has no registers for bytes, so it widens one before it compares.
  const auto widens = [&](const Instruction &each) {
    const Instruction &last = data.code[each.operands.back()];
    return type.bits < 32 &&
           (each.op == Op::And
                ? last.op == Op::Constant &&
                      static_cast<std::uint64_t>(last.immediate) == type.mask()
                : (each.op == Op::Copy || each.op == Op::SignExtend) &&
                      each.type.bits > last.type.bits);
  };
  for (std::vector<ValueId> pending{id}; !pending.empty();) {
    const ValueId value = pending.back();
    pending.pop_back();
    for (const ValueId user : data.users[value]) {
      if (user >= data.code.size())
        continue;
      const Instruction &each = data.code[user];
      compared |= each.type.bits == 1;
      if (each.op == Op::Store || each.op == Op::Phi ||
          (each.op == Op::Copy && each.type.bits == 1))
        continue;
      if (!each.operands.empty() && widens(each)) {
        pending.push_back(user);
        continue;
      }
      if (each.op != Op::Compare)
        return 0;
      const Instruction &other = data.code[each.operands[1]];
      if (other.op != Op::Constant || other.immediate < 0 ||
          other.immediate > kLargestEnumerator)
        return 0;
      largest = std::max(largest, other.immediate);
    }
  }
  return compared ? largest + 1 : 0;
}

bool takesBits(const Instruction &each) {
  return each.op == Op::And || each.op == Op::LShr || each.op == Op::Xor ||
         each.op == Op::URem;
}

bool isSize(const Dataflow &data, const Dependence &known, ValueId id) {
  if (!isPreset(data.code[data.code[data.loadOf(id)].operands[0]]) ||
      known.taint[id] == 0 || data.spaceOf(data.loadOf(id)) == Space::Shared)
    return false;
  return std::ranges::any_of(data.users[id], [&](ValueId user) {
    if (user >= data.code.size() || data.code[user].op != Op::Compare)
      return false;
    const ValueId other =
        data.code[user].operands[data.code[user].operands[0] == id ? 1 : 0];
    return known.perThread[other] && known.taint[other] == 0;
  });
}

bool orders(const Instruction &each) {
  return each.op == Op::Compare &&
         ((each.immediate & Less) != 0) != ((each.immediate & Greater) != 0);
}

/// An array is taken for sorted where the order of one element decides which is
/// read next.
void findSorted(const Dataflow &data, Dependence &out) {
  const auto ordering = [&](ValueId user) {
    return user < data.code.size() && orders(data.code[user]);
  };
  const auto sourceOf = [&](ValueId id) -> SourceSet {
    const ValueId load = data.loadOf(id);
    if (load == kNone || !out.inSlice[id] || out.roles[id] != Role::Data ||
        data.rootOf(load) == kNone)
      return 0;
    const auto index =
        std::ranges::find(out.sources, data.rootOf(load)) - out.sources.begin();
    return index < std::min<std::ptrdiff_t>(std::ssize(out.sources), 63)
               ? SourceSet{1} << index
               : 0;
  };
  SourceSet sorted = 0;
  for (ValueId id = 0; id < data.code.size(); ++id)
    if (const SourceSet source = sourceOf(id);
        source != 0 && std::ranges::any_of(data.users[id], ordering))
      sorted |= source & out.taint[data.code[data.loadOf(id)].operands[0]];
  for (ValueId id = 0; sorted != 0 && id < data.code.size(); ++id)
    if ((sourceOf(id) & sorted) != 0)
      out.roles[id] = Role::Sorted;
}

/// Whether a branch to another line tests the sign of a value or of a multiple.
bool isSignTested(const Dataflow &data, ValueId id, bool orMultiple) {
  const auto leadsElsewhere = [&](ValueId user) {
    return user < data.code.size() && data.code[user].op == Op::Branch &&
           std::ranges::any_of(
               data.flow.blocks[data.flow.blockOf[user]].successors,
               [&](BlockId side) {
                 return data.flow.blocks[side].predecessors.size() == 1 &&
                        data.code[data.flow.blocks[side].end - 1].location !=
                            data.code[user].location;
               });
  };
  return std::ranges::any_of(data.users[id], [&](ValueId user) {
    if (user >= data.code.size() || data.code[user].operands.size() != 2)
      return false;
    const Instruction &each = data.code[user],
                      &other = data.code[each.operands[1]];
    if (other.op != Op::Constant)
      return false;
    if (each.op == Op::FMul)
      return orMultiple && isSignTested(data, user, false);
    return orders(each) && other.immediate == 0 &&
           std::ranges::any_of(data.users[user], leadsElsewhere);
  });
}

void guessRoles(const Dataflow &data, const std::vector<LoopShape> &loops,
                Dependence &out) {
  out.roles.resize(data.code.size(), Role::Data);
  out.choices.resize(data.code.size());
  out.governs.resize(data.code.size(), kNone);
  std::vector<ValueId> loaded, addresses;
  for (ValueId id = 0; id < data.code.size(); ++id) {
    const Instruction &each = data.code[id];
    if (out.inSlice[id] && data.loadOf(id) != kNone && each.type.bits != 0 &&
        each.type.kind == Type::Integer)
      loaded.push_back(id);
    if (isAccess(each.op) && out.taint[each.operands[0]] != 0)
      addresses.push_back(each.operands[0]);
  }
  if (loaded.empty())
    return;
  const auto integers = [&](ValueId id, ValueId input) {
    return out.taint[input] != 0 && passesInteger(data, id, input);
  };
  const std::vector<bool> inAddress = markInputs(data, addresses, integers);
  const std::vector<bool> whole =
      markInputs(data, addresses, [&](ValueId id, ValueId input) {
        return integers(id, input) &&
               (id >= data.code.size() || !takesBits(data.code[id]));
      });
  for (const ValueId id : loaded)
    out.choices[id] = countChoices(data, id);
  for (const ValueId id : loaded)
    out.roles[id] = isSize(data, out, id)  ? Role::Size
                    : whole[id]            ? Role::Index
                    : inAddress[id]        ? Role::Bits
                    : out.choices[id] != 0 ? Role::Flag
                                           : Role::Data;

  for (std::uint32_t loop = 0; loop < loops.size(); ++loop) {
    std::vector<ValueId> sides;
    for (const LoopShape::Limit &limit : loops[loop].limits)
      if (out.taint[limit.compare] != 0)
        sides.insert(sides.end(), data.code[limit.compare].operands.begin(),
                     data.code[limit.compare].operands.end());
    if (sides.empty())
      continue;
    std::vector<ValueId> ends = nearInputs(data, std::move(sides), integers);
    std::erase_if(ends, [&](ValueId id) {
      return !std::ranges::binary_search(loaded, id) ||
             out.roles[id] == Role::Size;
    });
    const auto start =
        std::ranges::find_if(ends, [&](ValueId id) { return inAddress[id]; });
    for (const ValueId id : ends) {
      const auto sameArray = [&](ValueId other) {
        return data.rootOf(data.loadOf(other)) == data.rootOf(data.loadOf(id));
      };
      out.governs[id] = loop;
      out.roles[id] = std::ranges::count_if(ends, sameArray) > 1
                          ? Role::RowStart
                      : start == ends.end() || ends.size() == 1 ? Role::Count
                      : id == *start                            ? Role::RowStart
                                                                : Role::RowEnd;
    }
  }
}

} // namespace

Dependence::Dependence(const Program &program, const Dataflow &data,
                       const std::vector<LoopShape> &loops)
    : inSlice(findSlice(data)), bounds(findBounds(data, loops)),
      perThread(findPerThread(data)), joins(findJoins(data.flow)) {
  for (ValueId id = 0; id < data.code.size(); ++id)
    if (data.code[id].op == Op::Branch)
      inSlice[id] = true;
  spreadTaint(program, data, *this);
  guessRoles(data, loops, *this);
  findSorted(data, *this);
  for (ValueId id = 0; id < data.code.size(); ++id)
    if (inSlice[id] && data.code[id].type.kind == Type::Float &&
        data.loadOf(id) != kNone && roles[id] == Role::Data &&
        isSignTested(data, id, true))
      roles[id] = Role::EitherSign;
}

} // namespace gpufeat
