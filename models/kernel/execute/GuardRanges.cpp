#include "models/kernel/execute/GuardRanges.h"

namespace gpufeat {

GuardRanges::GuardRanges(const Dataflow &data, const Guards &guards,
                         const Memory &memory, LeafRange leafRange)
    : guards(guards), values(guards.nodes.size()), axes(guards.nodes.size()),
      data(data), memory(memory), leafRange(std::move(leafRange)) {
  for (std::uint32_t node = 0; node < values.size(); ++node) {
    const Type type = data.code[guards.nodes[node].value].type;
    values[node] = {guards.nodes[node].kind == Guards::Node::Fixed
                        ? this->leafRange(node, {})
                        : Interval::all(type),
                    type};
  }
}

Interval GuardRanges::lookUp(const Instruction &load,
                             const Interval &address) const {
  constexpr unsigned kMostElements = 64;
  const unsigned bytes = (load.type.bits + 7) / 8;
  if (address.low < 0 || address.high - address.low >= kMostElements * bytes)
    return Interval::all(load.type);
  std::optional<Interval> range;
  for (auto at = static_cast<Word>(address.low);
       at <= static_cast<Word>(address.high); at += bytes) {
    const auto bits = memory.givenAt(at + load.immediate);
    if (!bits)
      return Interval::all(load.type);
    const Interval element = Interval::of(*bits, load.type);
    range = range.value_or(element).hull(element);
  }
  return range.value_or(Interval::all(load.type));
}

void GuardRanges::evaluate(std::uint32_t number, const Cuboid &place) {
  const Guards::Node &node = guards.nodes[number];
  const Instruction &each = data.code[node.value];
  Interval &value = values[number];
  std::uint32_t &along = axes[number] = 0;
  if (node.kind == Guards::Node::Moving) {
    value = leafRange(number, place);
    const unsigned axis = each.op == Op::Register ? each.immediate % 3 : 0;
    along = place.size(axis) > 1 ? 1U << axis : 0;
  } else if (node.kind == Guards::Node::Lookup) {
    value = lookUp(each, values[node.operands[0]]);
    along = axes[node.operands[0]];
  } else if (node.kind == Guards::Node::Computed) {
    operands.clear();
    for (const std::uint32_t operand : node.operands) {
      operands.push_back(values[operand]);
      along |= axes[operand];
    }
    value = each.op == Op::Phi ? operands[0] : rangeOf(each, operands);
    for (std::size_t at = 1; each.op == Op::Phi && at < operands.size(); ++at)
      value = value.hull(operands[at]);
  }
  along = value.isPoint() ? 0 : along;
}

void GuardRanges::judge(const Cuboid &place) {
  ++judged;
  for (std::uint32_t node = 0; node < values.size(); ++node)
    evaluate(node, place);
  outcomes = openAxes = 0;
  for (std::size_t number = 0; number < guards.guards.size(); ++number) {
    const Guards::Guard &guard = guards.guards[number];
    if (!mayReach(outcomes, guard.outer))
      continue;
    const Interval &truth = values[guard.condition];
    outcomes |= ((truth.low == 0 ? 1ULL : 0) | (truth.high != 0 ? 2 : 0))
                << 2 * number;
    openAxes |= axes[guard.condition];
  }
}

Interval GuardRanges::iterationsOf(const Guards::Length &length) const {
  const Interval &from = values[length.from], &to = values[length.to];
  const Interval gap =
      Interval{to.low - from.high, to.high - from.low}.magnitude();
  const Interval step =
      length.step == kNone ? Interval{1, 1} : values[length.step].magnitude();
  return {step.high > 0 ? gap.low / step.high : gap.low,
          step.low > 0 ? gap.high / step.low : gap.high};
}

} // namespace gpufeat
