// A module of PTX as it was written, with every name resolved.
#pragma once

#include "models/code/ptx/PtxVariable.h"
#include "models/code/ptx/Tokens.h"
#include "models/code/semantics/PtxOperation.h"
#include "models/formats/program/ControlFlow.h"

#include <deque>
#include <set>
#include <unordered_map>

namespace gpufeat::ptx {

/// A function's registers are numbered from 0.
using RegisterId = std::uint32_t;

/// A literal's bits, as an operand of this type has them.
std::uint64_t bitsAs(Number number, Type type);

/// One scalar operand.
struct Term {
  enum Kind : std::uint8_t {
    Register,
    Literal,
    Special,  ///< `name`, such as "tid.x".
    Variable, ///< `index` into the module's.
    Argument, ///< `index` into the kernel's parameters.
    /// A parameter or result of a call. It is kept in `count` registers of one
    /// width, from `index` on.
    Slots,
    Symbol, ///< `name`: a function, a label or a prototype.
    Sink    ///< `_`
  };

  Kind kind = Literal;
  bool negated = false;
  std::uint32_t index = 0, count = 0;
  Number number; ///< For all but a literal, an offset that is added.
  std::string_view
      name; ///< For a register, the part of it that is meant: "b0".
};

/// What stands between two commas of an instruction.
struct Operand {
  std::vector<Term> terms;
  bool isAddress = false; ///< In square brackets.
  bool isList = false;    ///< In parentheses, as a call has them.
};

struct Statement {
  const Mnemonic *name = nullptr; ///< Null for a label or a declaration.
  std::uint32_t label = kNone;    ///< That it defines.
  /// For a branch, its labels.
  std::vector<std::uint32_t> targets;
  std::optional<Term> guard;
  /// For the declaration of a call's parameter, that parameter.
  std::vector<Operand> operands;
  std::uint32_t line = 0;        ///< In the PTX.
  std::uint32_t place = 0;       ///< Into Module::places.
  bool forbidsUnrolling = false; ///< It is that pragma.
};

struct Body {
  std::vector<Statement> statements;
  Types registers;
  std::uint32_t labels = 0;
};

/// A parameter or a result, as it is declared.
struct Formal {
  std::string_view name;
  Type type; ///< Of an element, for an array.
  unsigned bytes = 0, alignment = 1;
  bool isArray = false;
  bool isPointer = false; ///< It is marked `.ptr`.
  Term term;              ///< What its name stands for in the body.
};

/// The scalars that a call passes such a parameter in.
Types slotsOf(const Formal &formal);

struct Routine {
  std::string_view name;
  bool isKernel = false, isVisible = false;
  std::vector<Formal> parameters, results;
  unsigned maxThreads = 0;           ///< 0 where it states none.
  std::array<unsigned, 3> cluster{}; ///< Likewise.
  std::optional<Body> body;
};

/// A place in the source, from a `.loc` directive.
struct Place {
  std::uint32_t file = 0, line = 0;
  std::uint32_t caller = 0; ///< The place that it was inlined at, or 0.
};

/// It borrows the text that it was read from.
struct Module {
  std::string_view target; ///< "sm_90a"
  bool isDebug = false;    ///< Compiled with -G.
  std::vector<PtxVariable> variables;
  std::deque<Routine> routines;
  std::unordered_map<std::string_view, Routine *> routinesByName;
  /// The functions whose address an instruction or an initialiser takes.
  std::set<std::string, std::less<>> addressed;
  std::map<std::uint32_t, std::string> files;
  std::vector<Place> places{1}; ///< The first is "unknown".
  std::unordered_map<std::string_view, Mnemonic> mnemonics;
};

/// Throws, naming the line, for text that is not PTX.
void parseModule(std::string_view text, Module &module);

/// Reads the statements of an `asm` string. `body` starts with the registers
/// that
/// `%operand0` and so on stand for. It may use names that another string
/// declares, which `undeclared` then lists, and need not close its braces.
void parseFragment(std::string_view text, Module &module, Body &body,
                   std::map<RegisterId, std::string_view> &undeclared);

} // namespace gpufeat::ptx
