// What the lanes of a warp do together: shuffles, votes and reductions.
#include "models/code/semantics/Meanings.h"

#include <algorithm>

namespace gpufeat::meaning {
namespace {

constexpr unsigned kLastLane = 31;

ValueId laneNumber(Builder &b) {
  return b.emit(Op::Register, kWord, {},
                static_cast<int>(SpecialRegister::Lane), 0, Free);
}

ValueId activeLanes(Builder &b, std::uint16_t flags) {
  return b.emit(Op::Ballot, kWord, {b.constant(kBit, 1)}, 0, 0, flags);
}

/// The lanes that hold the same value as this one. It costs one exchange.
ValueId peersOf(Builder &b, ValueId value) {
  ValueId peers = b.word(0);
  for (unsigned lane = 0; lane <= kLastLane; ++lane) {
    const ValueId source = b.word(lane);
    const ValueId other = b.apply(
        Op::Shuffle, {value, source, b.word(kLastLane)}, lane == 0 ? 0 : Free);
    const ValueId same = b.cast(b.compare(value, Equal, other, Free), kWord);
    peers = b.spell(Op::Or, {peers, b.spell(Op::Shl, {same, source})});
  }
  return peers;
}

/// Whether the lane that a shuffle names is in range. `control` has the last
/// lane of a segment, and above that the bits that number the segments.
ValueId isInRange(Builder &b, ShuffleMode mode, ValueId operand,
                  ValueId control) {
  const ValueId lane = laneNumber(b), all = b.word(kLastLane);
  const ValueId offset = b.spell(Op::And, {operand, all});
  const ValueId segment = b.spell(Op::LShr, {control, b.word(8)});
  const auto inSegment = [&](ValueId place) {
    const ValueId changed = b.spell(Op::Xor, {lane, place});
    const ValueId kept = b.spell(Op::And, {changed, segment});
    return b.spell(Op::And, {b.spell(Op::Xor, {place, kept}), all});
  };
  const ValueId source = mode == ShuffleMode::Index
                             ? inSegment(offset)
                             : b.spell(mode == ShuffleMode::Up     ? Op::Sub
                                       : mode == ShuffleMode::Down ? Op::Add
                                                                   : Op::Xor,
                                       {lane, offset});
  return b.compare(source, Equal | (mode == ShuffleMode::Up ? Greater : Less),
                   inSegment(control), Signed | Free);
}

} // namespace

Result shuffle(Builder &b, const PtxOperation &op) {
  const Mnemonic &name = op.name;
  // The intrinsic has the member mask first, the instruction last.
  const unsigned first = name.has("sync") && op.isIntrinsic() ? 1 : 0;
  if (op.operands.size() < first + 3)
    return std::nullopt;
  const Values in(op.operands.begin() + first, op.operands.begin() + first + 3);
  const ShuffleMode mode = name.has("up")     ? ShuffleMode::Up
                           : name.has("down") ? ShuffleMode::Down
                           : name.has("bfly") ? ShuffleMode::Butterfly
                                              : ShuffleMode::Index;
  Values results{
      b.emit(Op::Shuffle, op.results[0], in, static_cast<int>(mode))};
  if (op.results.size() > 1)
    results.push_back(isInRange(b, mode, in[1], in[2]));
  return results;
}

Result vote(Builder &b, const PtxOperation &op) {
  const auto predicate = std::ranges::find(
      op.operands, kBit, [&](ValueId value) { return b.typeOf(value); });
  if (predicate == op.operands.end())
    return just(activeLanes(b, 0));
  const auto ofMembers = [&](ValueId lanes) {
    if (op.operands.size() < 2)
      return lanes;
    const ValueId members =
        op.operands[predicate == op.operands.begin() ? 1 : 0];
    return b.constantOf(members) == ~0U ? lanes
                                        : b.spell(Op::And, {lanes, members});
  };
  const ValueId votes = ofMembers(b.emit(Op::Ballot, kWord, {*predicate}));
  if (op.results[0] != kBit)
    return just(votes);
  if (op.name.has("any"))
    return just(b.compare(votes, Greater, b.word(0), Free));
  const ValueId all =
      b.compare(votes, Equal, ofMembers(activeLanes(b, Free)), Free);
  return just(
      op.name.has("uni")
          ? b.spell(Op::Or, {all, b.compare(votes, Equal, b.word(0), Free)})
          : all);
}

/// The lowest of the members is elected.
Result elect(Builder &b, const PtxOperation &op) {
  const ValueId members = b.spell(Op::And, {activeLanes(b, 0), op.operands[0]});
  const ValueId leader =
      b.spell(Op::LeadingZeros, {b.spell(Op::Reverse, {members})});
  return Values{leader, b.compare(laneNumber(b), Equal, leader, Free)};
}

Result match(Builder &b, const PtxOperation &op) {
  const unsigned mask = op.isIntrinsic() ? 0 : 1;
  const ValueId members =
      b.spell(Op::And, {op.operands[mask], activeLanes(b, Free)});
  const ValueId peers =
      b.spell(Op::And, {peersOf(b, op.operands[1 - mask]), members});
  if (op.name.has("any"))
    return just(peers);
  const ValueId all = b.compare(peers, Equal, members, Free);
  return Values{b.select(all, members, b.word(0), Free), all};
}

/// Right where the members are an aligned group of 2, 4, ... 32 lanes.
Result reduction(Builder &b, const PtxOperation &op) {
  const Mnemonic &name = op.name;
  const bool real = op.results[0].kind == Type::Float,
             plain = name.hasAny({"u32", "umin", "umax"});
  const Op combine = name.has("add")   ? Op::Add
                     : name.has("and") ? Op::And
                     : name.has("or")  ? Op::Or
                     : name.has("xor") ? Op::Xor
                     : name.hasAny({"min", "umin", "fmin"})
                         ? (real    ? Op::FMin
                            : plain ? Op::UMin
                                    : Op::SMin)
                         : (real    ? Op::FMax
                            : plain ? Op::UMax
                                    : Op::SMax);
  const ValueId lane = laneNumber(b);
  ValueId value = op.operands[0];
  for (unsigned distance = 16; distance > 0; distance /= 2) {
    const ValueId partner = b.spell(Op::Xor, {lane, b.word(distance)});
    const ValueId other =
        b.apply(Op::Shuffle, {value, partner, b.word(kLastLane)},
                distance == 1 ? 0 : Free);
    const ValueId member =
        b.cast(b.spell(Op::LShr, {op.operands[1], partner}), kBit);
    value = b.select(member, b.spell(combine, {value, other}), value, Free);
  }
  return just(value);
}

} // namespace gpufeat::meaning
