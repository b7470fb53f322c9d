// A loop retries where its end depends on what a swap finds, at an address that
// stays the same. A probe of a hash table moves on instead. A minimum or a
// maximum seldom changes the value, and then spoils no other attempt.
#include "models/kernel/plan/Retries.h"

#include <algorithm>
#include <set>

namespace gpufeat {
namespace {

/// What `pending` is computed from within one iteration, as far as an access.
std::set<ValueId> inputsInIteration(const Dataflow &data,
                                    const ControlFlow::Loop &loop,
                                    std::vector<ValueId> pending) {
  constexpr std::size_t kMostInstructions = 256;
  std::set<ValueId> found;
  while (!pending.empty() && found.size() < kMostInstructions) {
    const ValueId id = pending.back();
    pending.pop_back();
    const Instruction &each = data.code[id];
    if (data.inLoop(id, loop) && found.insert(id).second &&
        !isAccess(each.op) &&
        (each.op != Op::Phi || data.flow.blockOf[id] != loop.header))
      pending.insert(pending.end(), each.operands.begin(), each.operands.end());
  }
  return found;
}

bool choosesByOrder(const Instruction &each) {
  return each.op == Op::FMin || each.op == Op::FMax ||
         (each.op >= Op::UMin && each.op <= Op::SMax) ||
         (each.op == Op::Compare &&
          ((each.immediate & Less) != 0) != ((each.immediate & Greater) != 0));
}

/// The counting atomic that a value is the result of, if any.
ValueId ticketBehind(const Dataflow &data, ValueId id) {
  const auto passesOn = [&](const Instruction &each) {
    return each.op == Op::Copy || each.op == Op::SignExtend ||
           each.op == Op::And || each.op == Op::LShr;
  };
  while (passesOn(data.code[id]))
    id = data.code[id].operands[0];
  return data.code[id].op == Op::Atomic && data.code[id].has(Counting) ? id
                                                                       : kNone;
}

/// At a ticket lock, a thread draws a number and polls one place until that
/// shows it. Nothing is retried, but the holders follow each other all the
/// same.
void addTicketLocks(const Dataflow &data, const std::vector<LoopShape> &loops,
                    std::vector<Retry> &retries) {
  for (std::size_t number = 0; number < loops.size(); ++number) {
    const ControlFlow::Loop &loop = data.flow.loops[number];
    if (!loop.innermost)
      continue;
    const std::set ends = inputsInIteration(data, loop, loops[number].exits);
    const bool polls = std::ranges::any_of(ends, [&](ValueId id) {
      return isAccess(data.code[id].op) &&
             !data.inLoop(data.code[id].operands[0], loop);
    });
    for (const ValueId id : ends)
      for (const ValueId operand : data.code[id].operands)
        if (const ValueId ticket = polls ? ticketBehind(data, operand) : kNone;
            ticket != kNone && !data.inLoop(ticket, loop))
          retries.push_back({ticket, kNone, true});
  }
}

} // namespace

std::vector<Retry> findRetries(const Dataflow &data,
                               const std::vector<LoopShape> &loops) {
  std::vector<Retry> retries;
  for (ValueId id = 0; id < data.code.size(); ++id) {
    const Instruction &each = data.code[id];
    const std::uint32_t number = data.flow.blocks[data.flow.blockOf[id]].loop;
    if (each.op != Op::Atomic || each.has(Counting) ||
        each.operands.size() < 2 || number == kNone ||
        !loops[number].limits.empty())
      continue;
    const ControlFlow::Loop &loop = data.flow.loops[number];
    const auto any = [&](const std::set<ValueId> &values, auto holds) {
      return std::ranges::any_of(
          values, [&](ValueId value) { return holds(data.code[value]); });
    };
    const auto changes = [](const Instruction &part) {
      return part.op == Op::Phi || isAccess(part.op);
    };
    const std::set ends = inputsInIteration(data, loop, loops[number].exits),
                   address = inputsInIteration(data, loop, {each.operands[0]}),
                   stored =
                       inputsInIteration(data, loop, {each.operands.back()});
    const bool isLock = !any(stored, changes);
    if (ends.contains(id) && !any(address, changes) &&
        !any(ends, choosesByOrder) && !any(stored, choosesByOrder) &&
        (!isLock || each.operands.size() == 2 ||
         !any(inputsInIteration(data, loop, {each.operands[1]}), changes)))
      retries.push_back({id, number, isLock});
  }
  for (std::size_t index = 0, inLoops = retries.size(); index < inLoops;
       ++index) {
    const auto [atomic, loop, isLock] = retries[index];
    const Instruction &again = data.code[atomic];
    for (const ValueId user : data.users[again.operands[0]])
      if (user < atomic && data.code[user].op == Op::Atomic &&
          !data.inLoop(user, data.flow.loops[loop]) &&
          data.code[user].location == again.location &&
          data.code[user].immediate == again.immediate)
        retries.push_back({user, kNone, isLock});
  }
  addTicketLocks(data, loops, retries);
  return retries;
}

} // namespace gpufeat
