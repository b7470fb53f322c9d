// A value is a float if any that it is merely copied to or from is one.
//
// A pointer is found from its use: an access's address is one, and so is what
// it was made from. Of a sum's two operands only one is. An operand that is
// known to be a pointer settles it; else the first that is not plainly an
// offset, such as a product or a widened index, since compilers put the base
// first.
#include "models/code/ptx/Typing.h"

#include <numeric>

namespace gpufeat::ptx {
namespace {

class Typer {
public:
  explicit Typer(Program &program) {
    for (Function &function : program.functions) {
      starts.push_back(all.size());
      for (Instruction &each : function)
        all.push_back({&each, starts.back()});
    }
    findSources();
  }

  void findFloats() {
    std::vector<ValueId> leaders(all.size());
    std::iota(leaders.begin(), leaders.end(), 0);
    const auto leaderOf = [&](ValueId id) {
      while (leaders[id] != id)
        id = leaders[id] = leaders[leaders[id]];
      return id;
    };
    std::vector<bool> real(all.size()), staysInteger(all.size());
    for (ValueId id = 0; id < all.size(); ++id) {
      for (const ValueId source : all[id].sources)
        if (code(source).op != Op::Constant)
          leaders[leaderOf(source)] = leaderOf(id);
      // These read their operands by the operands' types.
      if (const Op op = code(id).op;
          op == Op::Compare || op == Op::Convert || op == Op::Texture)
        for (std::size_t at = 0; at < code(id).operands.size(); ++at)
          staysInteger[operand(id, at)] = true;
    }
    for (ValueId id = 0; id < all.size(); ++id)
      if (code(id).type.kind == Type::Float)
        real[leaderOf(id)] = true;
    for (ValueId id = 0; id < all.size(); ++id)
      if (Instruction &each = code(id);
          real[leaderOf(id)] && !staysInteger[id] &&
          each.type.kind == Type::Integer &&
          (isRead(each) || !all[id].sources.empty()))
        each.type.kind = Type::Float;
  }

  void findPointers(const std::vector<bool> &isPointer,
                    const std::vector<bool> &isNumber) {
    std::vector<ValueId> pending;
    for (ValueId id = 0; id < all.size(); ++id) {
      const Instruction &each = code(id);
      const auto index = static_cast<std::size_t>(each.immediate);
      const bool isArgument =
          each.op == Op::Argument && index < isPointer.size();
      all[id].isOffset = isArgument && isNumber[index];
      if ((isArgument && isPointer[index]) ||
          (each.op == Op::Copy && each.type == Type::pointer()))
        pending.push_back(id);
    }
    // What the compiler marked comes first, so that it settles the sums.
    classify();
    markPointers(pending);
    classify();
    for (ValueId id = 0; id < all.size(); ++id)
      if (isAccess(code(id).op) && code(id).op != Op::Texture &&
          !code(id).has(InShared))
        pending.push_back(operand(id, 0));
    markPointers(pending);
  }

private:
  struct Value {
    Instruction *instruction;
    ValueId first; ///< Of its function.
    /// Those whose bits it passes on unchanged.
    std::vector<ValueId> sources;
    bool isOffset = false, hasBase = false, isVisited = false;
  };

  Instruction &code(ValueId id) const { return *all[id].instruction; }
  ValueId operand(ValueId id, std::size_t at) const {
    return all[id].first + code(id).operands[at];
  }
  static bool isRead(const Instruction &each) {
    return each.op == Op::Argument || each.op == Op::Load ||
           each.op == Op::Part || each.op == Op::Parameter;
  }

  void findSources() {
    std::vector<std::vector<ValueId>> calls(starts.size()),
        returns(starts.size());
    const auto functionOf = [&](ValueId id) {
      return std::ranges::upper_bound(starts, id) - starts.begin() - 1;
    };
    for (ValueId id = 0; id < all.size(); ++id)
      if (code(id).op == Op::Call)
        calls[code(id).immediate].push_back(id);
      else if (code(id).op == Op::Return)
        returns[functionOf(id)].push_back(id);
    for (ValueId id = 0; id < all.size(); ++id) {
      const Instruction &each = code(id);
      const auto add = [&](ValueId user, std::size_t at) {
        if (at < code(user).operands.size() &&
            code(operand(user, at)).type.bits == each.type.bits)
          all[id].sources.push_back(operand(user, at));
      };
      if (each.op == Op::Copy || each.op == Op::Shuffle)
        add(id, 0);
      for (std::size_t at = each.op == Op::Select ? 1 : 0;
           (each.op == Op::Phi || each.op == Op::Select) &&
           at < each.operands.size();
           ++at)
        add(id, at);
      if (each.op == Op::Parameter)
        for (const ValueId call : calls[functionOf(id)])
          add(call, each.immediate);
      if (each.op == Op::Part && code(operand(id, 0)).op == Op::Call)
        for (const ValueId end : returns[code(operand(id, 0)).immediate])
          add(end, each.immediate);
    }
  }

  static bool combines(Op op) {
    return op == Op::Add || op == Op::Or || op == Op::And || op == Op::Xor ||
           op == Op::Sub || op == Op::Index;
  }

  /// One pass in order: a loop's phi goes by the value that it starts with.
  void classify() {
    for (ValueId id = 0; id < all.size(); ++id) {
      Value &value = all[id];
      const Instruction &each = code(id);
      std::vector<ValueId> parts = value.sources;
      if (combines(each.op))
        parts = {operand(id, 0), operand(id, 1)};
      std::erase_if(parts, [&](ValueId part) { return part >= id; });
      if (parts.empty()) {
        value.hasBase = each.type == Type::pointer();
        value.isOffset |=
            !value.hasBase && (each.type.bits != 64 || !isRead(each));
        continue;
      }
      const auto hasBase = [&](ValueId part) { return all[part].hasBase; };
      const bool difference = each.op == Op::Sub && hasBase(parts[1]);
      value.hasBase = !difference &&
                      (std::ranges::any_of(parts, hasBase) ||
                       (each.op == Op::Copy && each.type == Type::pointer()));
      value.isOffset =
          !value.hasBase &&
          (difference || std::ranges::all_of(parts, [&](ValueId part) {
             return all[part].isOffset;
           }));
    }
  }

  void markPointers(std::vector<ValueId> &pending) {
    while (!pending.empty()) {
      const ValueId id = pending.back();
      pending.pop_back();
      Value &value = all[id];
      Instruction &each = code(id);
      if (std::exchange(value.isVisited, true) || each.type.bits != 64 ||
          each.type.kind == Type::Float || each.op == Op::Constant ||
          (value.isOffset && each.op != Op::Argument))
        continue;
      pending.insert(pending.end(), value.sources.begin(), value.sources.end());
      if (isRead(each) || !value.sources.empty())
        each.type = Type::pointer();
      if (!combines(each.op))
        continue;
      const Value &left = all[operand(id, 0)], &right = all[operand(id, 1)];
      const bool second = each.op != Op::Sub && each.op != Op::Index &&
                          !left.hasBase && (right.hasBase || left.isOffset);
      if (!(second ? right : left).isOffset)
        pending.push_back(operand(id, second ? 1 : 0));
    }
  }

  std::vector<Value> all;
  std::vector<ValueId> starts; ///< By function.
};

} // namespace

void inferTypes(Program &program, const std::vector<bool> &isPointer,
                const std::vector<bool> &isNumber) {
  Typer typer(program);
  typer.findFloats();
  typer.findPointers(isPointer, isNumber);
}

} // namespace gpufeat::ptx
