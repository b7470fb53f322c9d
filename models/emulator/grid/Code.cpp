#include "models/emulator/grid/Code.h"

#include "models/base/Demangle.h"
#include "models/base/Lookup.h"
#include "models/code/semantics/PtxOperation.h"

namespace gpufeat::emulator {
namespace {

/// Unlike a prediction's slice, it has all that reaches memory too.
std::vector<bool> findNeeded(const Dataflow &data) {
  std::vector<bool> needed(data.code.size());
  std::vector<ValueId> pending;
  for (ValueId id = 0; id < data.code.size(); ++id) {
    const Instruction &each = data.code[id];
    const bool onlyPlace =
        each.has(TimingOnly) && each.op != Op::Texture && !each.has(Sized);
    if (isAccess(each.op) && onlyPlace)
      pending.push_back(each.operands[0]);
    else if (each.op >= Op::Load || each.op == Op::Exact ||
             each.isWork(WorkKind::Sleep))
      pending.insert(pending.end(), each.operands.begin(), each.operands.end());
    // Only what is needed keeps its operands' slots until it runs.
    if (each.op == Op::Branch)
      pending.push_back(id);
    // A load that nothing uses may still be out of bounds.
    if (const ValueId load = data.loadOf(id);
        load != kNone && !data.code[load].has(TimingOnly) &&
        each.type.bits != 0)
      pending.push_back(id);
  }
  while (!pending.empty()) {
    const ValueId id = pending.back();
    pending.pop_back();
    const Instruction &each = data.code[id];
    if (needed[id])
      continue;
    needed[id] = true;
    if (each.exactResult == 0 && each.op != Op::Part && each.op < Op::Load)
      pending.insert(pending.end(), each.operands.begin(), each.operands.end());
  }
  return needed;
}

Word alignUp(Word value, Word alignment) {
  return (value + alignment - 1) / alignment * alignment;
}

} // namespace

Code::Code(const Program &program, const Plan &plan,
           std::vector<Word> addresses, Word reservedSharedBytes)
    : program(program), plan(plan), data(program, Purpose::Compute),
      isNeeded(findNeeded(data)), layout(data, isNeeded),
      blocks(data.flow.blocks.size()), functions(program.functions.size()),
      addresses(std::move(addresses)) {
  placeVariables(reservedSharedBytes);
  for (const auto &[function, symbol] : program.addressed)
    functionsByAddress[functionAddress(symbol)] = function;
  for (ValueId id = 0; id < data.code.size(); ++id)
    addSteps(id, blocks[data.flow.blockOf[id]]);
  findPolling();
}

void Code::placeVariables(Word reservedSharedBytes) {
  addresses.resize(program.variables.size());
  const auto alignmentOf = [](const Variable &variable) {
    return std::max(variable.alignment, kWidestAccessBytes);
  };
  dynamicSharedOffset = reservedSharedBytes;
  for (const bool isDynamic : {false, true})
    for (std::size_t index = 0; index < addresses.size(); ++index)
      if (const Variable &each = program.variables[index];
          each.space == Space::Shared && (each.bytes == 0) == isDynamic) {
        dynamicSharedOffset = alignUp(dynamicSharedOffset, alignmentOf(each));
        addresses[index] = kSharedAddressBit | dynamicSharedOffset;
        dynamicSharedOffset += each.bytes;
      }
  for (std::size_t index = 0; index < addresses.size(); ++index)
    if (program.variables[index].space == Space::Shared &&
        program.variables[index].bytes == 0)
      addresses[index] = kSharedAddressBit | dynamicSharedOffset;
  std::vector<bool> isPlaced(addresses.size());
  for (std::size_t function = 0; function < functions.size(); ++function)
    for (const Instruction &each : program.functions[function]) {
      if (each.op == Op::Exact)
        functions[function].mostResults =
            std::max(functions[function].mostResults,
                     program.exact[each.immediate].results);
      if (each.op != Op::Variable || isPlaced[each.immediate] ||
          program.variables[each.immediate].space != Space::Local)
        continue;
      const Variable &variable = program.variables[each.immediate];
      Word &top = functions[function].stackBytes;
      top = alignUp(top, alignmentOf(variable));
      addresses[each.immediate] = kLocalAddressBit | top;
      top += variable.bytes;
      isPlaced[each.immediate] = true;
    }
}

Step Code::refusal(ValueId id, std::string what) {
  refusals.push_back(std::move(what));
  return {.kind = Step::Unsupported,
          .id = id,
          .first = static_cast<std::uint32_t>(refusals.size() - 1)};
}

void Code::addSteps(ValueId id, std::vector<Step> &steps) {
  const Instruction &each = data.code[id];
  const std::uint32_t result = layout.slots[id];
  const auto add = [&](Step::Kind kind) -> Step & {
    return steps.emplace_back(Step{.kind = kind, .id = id, .result = result});
  };
  if (isAccess(each.op))
    addAccess(id, steps);
  if (each.exactResult != 0) {
    if (isNeeded[id])
      add(Step::Take);
  } else if (each.op == Op::Exact) {
    addExact(id, steps);
  } else if (each.op == Op::Barrier && !each.has(TimingOnly)) {
    add(Step::Arrive);
    if (isNeeded[id])
      add(Step::Collect);
  } else if (each.op == Op::Call) {
    add(Step::Call);
  } else if (each.op == Op::Fence) {
    add(Step::Fence);
  } else if (each.isWork(WorkKind::Sleep)) {
    add(Step::Sleep);
  } else if (!isNeeded[id] || isPreset(each) || each.op == Op::Phi ||
             each.op == Op::Part || each.op >= Op::Load) {
    return;
  } else if (each.op == Op::Register) {
    add(Step::Clock);
  } else if (each.op == Op::Work ||
             (each.op >= Op::Compare && each.op <= Op::Convert &&
              each.op != Op::Select &&
              (each.type == Type::real(16) ||
               data.code[each.operands[0]].type == Type::real(16)))) {
    steps.push_back(refusal(id, "an instruction whose result is not known"));
  } else {
    // `activemask` votes on a constant, and waits for nobody.
    if (each.op == Op::Shuffle ||
        (each.op == Op::Ballot &&
         data.code[each.operands[0]].op != Op::Constant))
      add(Step::Gather);
    Step &step = add(Step::Compute);
    for (std::size_t at = 0; at < step.operands.size(); ++at) {
      const ValueId operand = each.operands[at < each.operands.size() ? at : 0];
      step.operands[at] = layout.slots[operand];
      if (at < step.types.size())
        step.types[at] = data.code[operand].type;
    }
  }
}

/// A vector's parts are loaded by the step of the whole.
void Code::addAccess(ValueId id, std::vector<Step> &steps) {
  const Instruction &each = data.code[id];
  Step step{.kind = Step::Observe,
            .id = id,
            .operands = {layout.slots[each.operands[0]]},
            .first = static_cast<std::uint32_t>(scalars.size())};
  if (each.has(TimingOnly))
    return steps.push_back(step);
  if (each.op > Op::Store || each.has(Sized) || each.has(Async))
    return steps.push_back(refusal(id, "an access whose data is not known"));
  bool isPlain = true;
  const auto addScalar = [&](ValueId value, Word offset) {
    const unsigned bytes = bytesOf(data.code[value].type);
    isPlain &= std::has_single_bit(bytes);
    scalars.push_back(
        {{offset + each.immediate, bytes,
          offset == 0 && std::has_single_bit(each.size) ? each.size : bytes,
          each.has(InShared)},
         layout.slots[value]});
    return bytes;
  };
  Word offset = 0;
  for (const ValueId stored : std::span(each.operands).subspan(1))
    offset += addScalar(stored, offset);
  if (each.op == Op::Load && each.type.bits != 0)
    addScalar(id, 0);
  for (const ValueId user : data.users[id])
    if (each.op == Op::Load && data.code[user].op == Op::Part)
      addScalar(user, data.code[user].immediate);
  step.kind = each.op == Op::Load ? Step::Load : Step::Store;
  step.count = scalars.size() - step.first;
  steps.push_back(isPlain ? step : refusal(id, "an access of an odd width"));
}

void Code::addExact(ValueId id, std::vector<Step> &steps) {
  const Instruction &each = data.code[id];
  const Program::ExactForm &form = program.exact[each.immediate];
  const Mnemonic name(form.name);
  const auto add = [&](Step::Kind kind) -> Step & {
    return steps.emplace_back(Step{.kind = kind, .id = id});
  };
  if (form.name == "call" && !each.operands.empty()) {
    add(Step::CallByPointer);
  } else if (name.is({"alloca", "stacksave", "stackrestore"})) {
    add(Step::Stack);
  } else if (name.is({"bar", "barrier"}) && name.has("cluster")) {
    add(name.has("arrive") ? Step::ClusterArrive : Step::ClusterWait);
  } else if (name.is({"bar", "barrier"}) && !each.operands.empty()) {
    add(name.has("warp") ? Step::WarpBarrier : Step::Arrive);
    if (name.has("red"))
      add(Step::Collect);
  } else {
    std::vector<Type> types;
    for (const ValueId operand : each.operands)
      types.push_back(data.code[operand].type);
    Decoded found = decode(form, types);
    if (!found.run)
      return steps.push_back(refusal(
          id,
          name.is({"call"})
              ? fmt::format("a call of {}, whose code is not at hand",
                            demangle(form.name.substr(form.name.find('.') + 1)))
              : "the instruction " + form.name));
    if (name.has("sync") || name.is({"wgmma"}))
      add(Step::Gather);
    Step &step = add(Step::Exact);
    step.polls = found.polls && form.results > 0;
    step.first = decoded.size();
    decoded.push_back(std::move(found));
  }
}

/// A loop may poll with an atomic, with a volatile load, or with any load
/// beside a fence or a pause. Only what decides the loop's end can keep it
/// waiting.
void Code::findPolling() {
  constexpr std::size_t kMostStepsOfWaiting = 48;
  const ControlFlow &flow = data.flow;
  std::vector<bool> pauses(flow.loops.size()), stores(flow.loops.size());
  std::vector<std::size_t> sizes(flow.loops.size());
  for (BlockId block = 0; block < blocks.size(); ++block)
    for (std::uint32_t loop = flow.blocks[block].loop; loop != kNone;
         loop = flow.loops[loop].parent)
      for (const Step &step : blocks[block]) {
        ++sizes[loop];
        pauses[loop] = pauses[loop] || step.kind == Step::Fence ||
                       step.kind == Step::Sleep;
        stores[loop] = stores[loop] || step.kind == Step::Store;
      }
  for (std::size_t loop = 0; loop < sizes.size(); ++loop)
    onlyWaits.push_back(sizes[loop] <= kMostStepsOfWaiting && !stores[loop]);
  for (BlockId block = 0; block < blocks.size(); ++block)
    for (Step &step : blocks[block]) {
      const std::uint32_t loop = flow.blocks[block].loop;
      const bool mayRepeat = loop != kNone || block >= data.entries[1];
      if (step.kind == Step::Load)
        step.polls =
            (data.code[step.id].has(BypassL1) ||
             (loop != kNone && pauses[loop])) &&
            (plan.dependence.inSlice[step.id] ||
             std::ranges::any_of(data.users[step.id], [&](ValueId part) {
               return plan.dependence.inSlice[part];
             }));
      step.polls &= mayRepeat;
    }
}

} // namespace gpufeat::emulator
