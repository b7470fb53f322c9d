// Watches the executor's accesses. It runs a block's warps in step, which hides
// races, so those are looked for apart.
#include "models/analyses/tune/ShapeTrial.h"

#include "models/base/Error.h"

namespace gpufeat {
namespace {

/// More than any GPU's shared memory.
constexpr Word kSharedSpan = 1 << 18;
/// About half a second, and a million results.
constexpr std::uint64_t kBudget = 40'000'000;
/// Stands for several warps.
constexpr std::uint32_t kAnyWarp = kMaxWarps;

double numberOf(Word bits, Type type) {
  return type.kind == Type::Float && type.bits >= 32
             ? toReal(bits, type.bits)
             : static_cast<double>(signExtend(bits, type.bits));
}

} // namespace

Plan planForTrials(const Program &program) {
  Plan plan(program);
  plan.dependence.inSlice.assign(plan.data.nodes, true);
  plan.steps = Steps(plan.data, plan.dependence.inSlice);
  return plan;
}

ShapeTrial::ShapeTrial(const Kernel &kernel, const Plan &plan,
                       const ShapeUse &use, const Launch &launch,
                       const std::array<bool, 3> &regridded)
    : reached(plan.data.flow.blocks.size()),
      executor(kernel, plan, launch, {.maxSteps = kBudget, .exhaustive = true}),
      plan(plan), use(use), regridded(regridded),
      arrayBytes(executor.memory.regionCount()),
      isWritten(executor.memory.regionCount()) {
  executor.observer = [this](ValueId id, const Mask &mask) {
    observe(id, mask);
  };
  const Memory &memory = executor.memory;
  const Dataflow &data = plan.data;
  for (const Instruction &each : data.code)
    if (each.op == Op::Variable)
      if (const Variable &variable = kernel.program->variables[each.immediate];
          variable.space == Space::Shared || variable.space == Space::Local)
        arrayBytes[memory.regionOf(memory.preset(each))] = variable.bytes;
  for (const ValueId id : plan.steps.accesses) {
    const Instruction &each = data.code[id];
    unitBytes = std::clamp(each.size, 1U, unitBytes);
    if (each.op != Op::Store && each.op != Op::Atomic)
      continue;
    if (const ValueId root = data.rootOf(id); root != kNone)
      isWritten[memory.regionOf(memory.preset(data.code[root]))] = true;
    else
      isWritten.assign(isWritten.size(), true);
  }
}

void ShapeTrial::spend(std::uint64_t accesses) {
  spent += accesses;
  if (spent > kBudget)
    throw Error("its blocks run too long to compare; try a smaller size");
}

TrialOutcome ShapeTrial::run(const Window &window) {
  outcome = {.read = std::vector<Extent>(isWritten.size())};
  globalPlaces.clear();
  std::uint64_t blocksLeft = 1;
  for (unsigned axis = 0; axis < 3; ++axis)
    blocksLeft *=
        (window.end[axis] - window.first[axis] - 1) / window.step[axis] + 1;
  for (std::uint64_t z = window.first[2]; z < window.end[2];
       z += window.step[2])
    for (std::uint64_t y = window.first[1]; y < window.end[1];
         y += window.step[1])
      for (std::uint64_t x = window.first[0]; x < window.end[0];
           x += window.step[0]) {
        ++block;
        sharedPlaces.clear();
        const std::uint64_t steps = executor.steps, spentBefore = spent;
        const Trace trace = executor.run({x, y, z});
        spend(executor.steps - steps);
        // The blocks that are left will take as long each.
        if (trace.truncated ||
            (spent - spentBefore) * --blocksLeft > kBudget - spent)
          spend(kBudget);
        for (std::size_t region = 0; region < trace.read.size(); ++region)
          outcome.read[region].add(trace.read[region]);
        for (BlockId basic = 0; basic < reached.size(); ++basic)
          reached[basic] = reached[basic] || trace.lanes[basic] > 0;
        for (const Place &place : sharedPlaces)
          if (place.store != kNone && !place.used)
            outcome.hazards.emplace(Hazard::Unread, place.store);
      }
  return std::move(outcome);
}

void ShapeTrial::observe(ValueId id, const Mask &mask) {
  const Instruction &each = plan.data.code[id];
  phase += each.op == Op::Barrier ? 1 : 0;
  if (each.isWork(WorkKind::External))
    outcome.hazards.emplace(Hazard::Asserts, id);
  if (!isAccess(each.op) || each.op == Op::Texture)
    return followRounded(id, mask);
  const Memory &memory = executor.memory;
  const Lanes &addresses = executor.value(each.operands[0]);
  for (const unsigned warp : SetBits{mask.warps})
    for (const unsigned lane : SetBits{mask.lanes[warp]}) {
      const Word address = addresses.warp(warp)[lane] + each.immediate;
      const std::uint32_t region = memory.regionOf(address);
      const Space space = memory.region(region).space;
      if (space == Space::Shared || each.has(InShared)) {
        visitShared(id, address, region, warp);
      } else if (space == Space::Local) {
        spend(1);
        if (address - memory.region(region).base >=
            arrayBytes[region].value_or(0))
          outcome.hazards.emplace(Hazard::Overrun, id);
      } else if (space == Space::Global && isWritten[region]) {
        // A map is this many times slower than shared memory's array.
        constexpr unsigned kMapCost = 40;
        spend(kMapCost);
        visit(globalPlaces[address], id, warp, false);
        if (each.op != Op::Load)
          keep(id, address, warp, lane);
      } else {
        break;
      }
    }
}

void ShapeTrial::followRounded(ValueId id, const Mask &mask) {
  const Function &code = plan.data.code;
  const Instruction &each = code[id];
  const auto isWide = [](Type type) {
    return type.kind == Type::Float && type.bits >= 32;
  };
  const bool rounds = each.op == Op::Work || each.type == Type::real(16);
  if (isWide(each.type) || each.type.bits < 16 || isAccess(each.op) ||
      std::ranges::none_of(
          each.operands,
          [&](ValueId operand) {
            return unrounded.contains(operand) ||
                   (rounds && isWide(code[operand].type));
          }))
    return;
  std::vector<double> &sums = unrounded[id];
  sums.resize(std::size_t{kMaxWarps} * kWarpSize);
  for (const unsigned warp : SetBits{mask.warps})
    for (const unsigned lane : SetBits{mask.lanes[warp]}) {
      double &sum = sums[warp * kWarpSize + lane] = 0;
      for (const ValueId operand : each.operands) {
        const Word bits = executor.value(operand).warp(warp)[lane];
        const auto known = unrounded.find(operand);
        sum = 2 * sum + (known != unrounded.end()
                             ? known->second[warp * kWarpSize + lane]
                         : isWide(code[operand].type)
                             ? toReal(bits, code[operand].type.bits)
                             : unitInterval(scramble(bits)));
      }
    }
}

void ShapeTrial::visitShared(ValueId id, Word address, std::uint32_t region,
                             unsigned warp) {
  const Memory &memory = executor.memory;
  const unsigned bytes = plan.data.code[id].size;
  // An address of 32 bits has lost its array, but not its offset.
  const Word offset = address % (2 * kSharedSpan);
  if (const auto array = arrayBytes[region]) {
    const Word inArray = address - memory.region(region).base;
    if (inArray >= kSharedSpan || (*array != 0 && inArray + bytes > *array)) {
      outcome.hazards.emplace(Hazard::Overrun, id);
      return;
    }
    if (*array == 0)
      outcome.dynamicSharedBytes =
          std::max(outcome.dynamicSharedBytes, inArray + bytes);
  } else {
    outcome.hazards.emplace(Hazard::Untraced, id);
  }
  spend(1);
  const std::size_t end = (offset + bytes) / unitBytes;
  if (sharedPlaces.size() < end)
    sharedPlaces.resize(end);
  for (std::size_t unit = offset / unitBytes; unit < end; ++unit)
    visit(sharedPlaces[unit], id, warp, true);
}

void ShapeTrial::visit(Place &place, ValueId id, unsigned warp, bool shared) {
  const Op op = plan.data.code[id].op;
  const auto races = [&](const Visit &other) {
    return other.block != 0 && (other.block != block ||
                                (other.phase == phase && other.warp != warp));
  };
  if ((races(place.writer) && !(place.atomic && op == Op::Atomic)) ||
      (op != Op::Load && races(place.reader)))
    outcome.hazards.emplace(Hazard::Race, id);
  if (shared && op != Op::Store && place.store == kNone)
    outcome.hazards.emplace(Hazard::Unwritten, id);
  Visit &last = op == Op::Load ? place.reader : place.writer;
  if (last.block == 0 || last.block == block)
    last = {block, phase, races(last) ? kAnyWarp : warp};
  place.used = op == Op::Load;
  if (op != Op::Load) {
    place.store = id;
    place.atomic = op == Op::Atomic;
  }
}

bool ShapeTrial::isOfBlock(ValueId store) const {
  const ValueId address = plan.data.code[store].operands[0];
  for (unsigned axis = 0; axis < regridded.size(); ++axis)
    if (regridded[axis] && use.reads(address, SpecialRegister::BlockX, axis) &&
        !use.reads(address, SpecialRegister::BlockSizeX, axis) &&
        !use.reads(address, SpecialRegister::ThreadX, axis))
      return true;
  return false;
}

void ShapeTrial::keep(ValueId id, Word address, unsigned warp, unsigned lane) {
  const Instruction &each = plan.data.code[id];
  const bool ofBlock = each.op == Op::Store && isOfBlock(id);
  // Of a compare-and-swap, only the new value counts.
  const std::size_t first =
      each.op == Op::Atomic ? each.operands.size() - 1 : 1;
  for (std::size_t i = std::max<std::size_t>(first, 1);
       i < each.operands.size(); ++i) {
    const Type type = plan.data.code[each.operands[i]].type;
    if (type.bits == 0)
      continue;
    const Word bits = executor.value(each.operands[i]).warp(warp)[lane];
    if (each.op == Op::Store && !ofBlock) {
      const auto known = unrounded.find(each.operands[i]);
      outcome.stored[address] =
          known == unrounded.end()
              ? TrialOutcome::Stored{bits, type}
              : TrialOutcome::Stored{
                    fromReal(known->second[warp * kWarpSize + lane], 64),
                    Type::real(64)};
    } else {
      TrialOutcome::Pool &pool =
          outcome.pools[ofBlock ? Word{id} << 8 | i : address];
      const double number = numberOf(bits, type);
      pool = {pool.sum + number, std::min(pool.least, number),
              std::max(pool.most, number), each.has(Counting)};
      if (ofBlock)
        outcome.storesOfBlocks.insert(id);
    }
    address += (type.bits + 7) / 8;
  }
}

} // namespace gpufeat
