// Seeded kernels of nested loops, branches and accesses, and launches for them.
#pragma once

#include "models/formats/launch/Launch.h"
#include "models/formats/program/Kernel.h"

#include <random>

namespace gpufeat {

/// In a regular kernel every loop has one length, and every block and every
/// iteration does the same. In a guarded one, ids and counters decide where the
/// costly work is.
enum class Regularity : std::uint8_t { Regular, Irregular, Guarded };

class GeneratedKernel {
public:
  GeneratedKernel(unsigned seed, Regularity regularity)
      : random(seed), regular(regularity == Regularity::Regular) {
    buffer = emit(Op::Argument, Type::pointer());
    thread = special(SpecialRegister::ThreadX);
    const ValueId block = special(SpecialRegister::BlockX);
    const ValueId first =
        apply(Op::Mul, block, special(SpecialRegister::BlockSizeX));
    counters = {apply(Op::Add, first, thread), block};
    launch.grid.x = 1 + below(150);
    launch.block.x = 32 * (1 + below(2));
    if (regularity == Regularity::Guarded) {
      addGuardedBody(block);
    } else {
      addStatement(0);
      addLoop(0);
    }
    emit(Op::Return);
    kernel.name = "generated";
    kernel.architecture = 90;
    kernel.parameters = {{"buffer", Parameter::Kind::Pointer, 8}};
    kernel.program.emplace().functions = {code};
    for (unsigned each = 1; each <= line; ++each)
      kernel.program->locations.push_back({"generated.cu", each});
    launch.arguments = {{{1, 0, 0, 0, 0, 0, 0, 0}}};
  }

  Kernel kernel;
  Launch launch;

private:
  static constexpr Type kWord = Type::integer(32);
  static constexpr unsigned kMaxDepth = 2;

  unsigned below(std::size_t end) { return random() % end; }

  ValueId emit(Op op, Type type = {}, std::vector<ValueId> operands = {},
               std::int64_t immediate = 0, std::uint32_t size = 0) {
    code.push_back({op, type, 0, size, immediate, std::move(operands), line});
    blocks += isTerminator(op) ? 1 : 0;
    return code.size() - 1;
  }
  ValueId number(int value) {
    return emit(Op::Constant, kWord, {}, static_cast<unsigned>(value));
  }
  ValueId special(SpecialRegister name) {
    return emit(Op::Register, kWord, {}, static_cast<int>(name));
  }
  ValueId apply(Op op, ValueId left, ValueId right) {
    return emit(op, kWord, {left, right});
  }
  ValueId compare(ValueId left, unsigned relation, ValueId right) {
    const ValueId id =
        emit(Op::Compare, Type::integer(1), {left, right}, relation);
    code[id].flags = Signed;
    return id;
  }
  ValueId anyCounter() { return counters[below(counters.size())]; }

  void addWork() {
    // A regular access moves by whole sectors.
    const ValueId moving = anyCounter();
    const ValueId base = emit(Op::Index, Type::pointer(), {buffer, moving},
                              regular ? 32 * below(5) : 8 * below(9));
    const ValueId address =
        emit(Op::Index, Type::pointer(), {base, thread}, 8 * below(6));
    const ValueId value = emit(Op::Load, Type::real(64), {address}, 0, 8);
    const ValueId sum = emit(Op::FAdd, Type::real(64), {value, value});
    emit(Op::Store, {}, {address, sum}, 0, 8);
  }

  void addBranch(unsigned depth) {
    const ValueId tested = regular ? thread : anyCounter();
    const ValueId condition = compare(tested, below(2) != 0 ? Less : Greater,
                                      number(static_cast<int>(below(64))));
    const ValueId branch = emit(Op::Branch, {}, {condition}, blocks + 1);
    addStatement(depth);
    emit(Op::Jump, {}, {}, blocks + 1);
    code[branch].size = blocks;
  }

  void addLoop(unsigned depth) {
    const int direction = below(3) == 0 ? -1 : 1;
    const int stride = static_cast<int>(1 + below(3));
    const int length = static_cast<int>(1 + below(depth == 0 ? 60 : 30));
    const ValueId start = below(2) != 0 || regular ? number(0) : thread;
    const ValueId step = number(direction * stride);
    const bool counted = below(3) == 0;
    ValueId end = apply(Op::Add, start, number(direction * stride * length));
    if (!regular && !counted) {
      const ValueId counter = anyCounter();
      end = apply(Op::Add, end, apply(Op::And, counter, number(63)));
    }
    emit(Op::Jump, {}, {}, blocks + 1);
    const std::uint32_t header = blocks;
    const ValueId phi = emit(Op::Phi, kWord, {start});
    counters.push_back(phi);
    addWork();
    addStatement(depth + 1);
    counters.pop_back();
    const ValueId next = apply(Op::Add, phi, step);
    code[phi].operands.push_back(next);
    const unsigned stay = counted ? Less | Greater
                                  : (direction > 0 ? Less : Greater) |
                                        (below(2) != 0 ? Equal : 0);
    if (below(2) != 0)
      emit(Op::Branch, {}, {compare(next, stay, end)}, header, blocks + 1);
    else
      emit(Op::Branch, {}, {compare(next, stay ^ 7, end)}, blocks + 1, header);
  }

  /// An id or a counter, and how many values it has.
  struct Quantity {
    ValueId value;
    int size;
  };

  ValueId both(ValueId left, ValueId right) {
    return emit(Op::And, Type::integer(1), {left, right});
  }
  int within(int size) { return static_cast<int>(below(size)); }

  ValueId inRange(const Quantity &of) {
    const int first = within(of.size),
              length = 1 + within(1 + of.size / (1 + within(20)));
    const ValueId from = compare(of.value, Greater | Equal, number(first));
    return both(from, compare(of.value, Less, number(first + length)));
  }

  ValueId anyGuard(const std::vector<Quantity> &quantities) {
    const Quantity a = quantities[below(quantities.size())],
                   b = quantities[below(quantities.size())];
    switch (below(7)) {
    case 0:
      return inRange(a);
    case 1: {
      const ValueId first = inRange(a);
      return both(first, inRange(b));
    }
    case 2:
      return compare(a.value, Equal, number(within(a.size)));
    case 3:
      return compare(a.value, below(2) != 0 ? Less : Greater,
                     number(within(1 + a.size / (1 + within(10)))));
    case 4:
      return compare(a.value, below(2) != 0 ? Equal : Less, b.value);
    default: {
      const int period = 2 + within(below(2) != 0 ? 10 : 200);
      const ValueId phase = apply(Op::SRem, a.value, number(period));
      return compare(phase, Equal, number(within(period)));
    }
    }
  }

  template <class Body> void addCountedLoop(int length, Body body) {
    const ValueId start = number(0), step = number(1), end = number(length);
    emit(Op::Jump, {}, {}, blocks + 1);
    const std::uint32_t header = blocks;
    const ValueId phi = emit(Op::Phi, kWord, {start});
    body(phi);
    const ValueId next = apply(Op::Add, phi, step);
    code[phi].operands.push_back(next);
    emit(Op::Branch, {}, {compare(next, Less, end)}, header, blocks + 1);
  }

  void addGuardedWork(const std::vector<Quantity> &quantities) {
    const ValueId branch =
        emit(Op::Branch, {}, {anyGuard(quantities)}, blocks + 1);
    ++line;
    addCountedLoop(2 + within(60), [&](ValueId) { addWork(); });
    ++line;
    emit(Op::Jump, {}, {}, blocks + 1);
    code[branch].size = blocks;
  }

  /// The guards are of the grid, of a loop's counter, or of both together.
  void addGuardedBody(ValueId block) {
    regular = true;
    const unsigned kind = below(3);
    launch.grid = kind == 0   ? Dim3{4 + below(60), 1 + below(40)}
                  : kind == 1 ? Dim3{1 + below(2)}
                              : Dim3{4 + below(40)};
    const auto [x, y, z] = launch.grid;
    std::vector<Quantity> quantities;
    if (kind != 1)
      quantities = {{counters[0], static_cast<int>(x * launch.block.x)},
                    {block, static_cast<int>(x)}};
    if (kind == 0)
      quantities.push_back(
          {special(SpecialRegister::BlockY), static_cast<int>(y)});
    const auto addGuards = [&] {
      addWork();
      for (unsigned guards = 1 + below(2); guards > 0; --guards)
        addGuardedWork(quantities);
    };
    if (kind == 0)
      return addGuards();
    const int length = 20 + within(kind == 1 ? 3000 : 150);
    addCountedLoop(length, [&](ValueId counter) {
      quantities.push_back({counter, length});
      addGuards();
    });
  }

  void addStatement(unsigned depth) {
    const unsigned choice = below(3);
    if (choice == 0)
      addBranch(depth);
    else if (choice == 1 && depth < kMaxDepth)
      addLoop(depth);
    else
      addWork();
  }

  std::mt19937 random;
  bool regular;
  Function code;
  std::uint32_t blocks = 0, line = 0;
  ValueId buffer = 0, thread = 0;
  std::vector<ValueId> counters; ///< Ids, and those of the loops around.
};

} // namespace gpufeat
