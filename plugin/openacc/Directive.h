// One `#pragma acc`, as far as it bears on time. Its expressions stay tokens,
// for Clang to parse in their scope.
#pragma once

#include "models/formats/report/OpenAccFunction.h"

#include <clang/Lex/Token.h>
#include <llvm/ADT/ArrayRef.h>

namespace gpufeat::openacc {

/// An index into `Directive::operands`.
using Operand = unsigned;

enum Level : std::uint8_t { Gang = 1, Worker = 2, Vector = 4 };

enum class DataClause : std::uint8_t {
  Copy,
  CopyIn,
  CopyOut,
  Create,
  Present, ///< Also `deviceptr`, `no_create` and `attach`.
  Delete,
  UpdateHost,
  UpdateDevice,
  Private,
  FirstPrivate,
  Reduction
};

/// `base[lower:length]…`
struct ListItem {
  struct Section {
    std::optional<Operand> lower, length;
  };

  DataClause clause;
  std::string name;
  Operand base = 0;
  std::vector<Section> sections;
  /// It is copied that way even where the GPU has it before, or keeps it after.
  bool alwaysIn = false, alwaysOut = false;
};

struct Directive {
  enum class Kind : std::uint8_t {
    Parallel,
    Kernels,
    Serial,
    Data,
    Loop,
    Atomic,
    HostData,
    EnterData,
    ExitData,
    Update,
    Wait,
    Declare, ///< Outside a function. Inside, it is a data region.
    Routine,
    Other ///< All that costs nothing itself.
  };

  Kind kind = Kind::Other;
  bool hasLoop = false; ///< `loop`, alone or combined.
  unsigned levels = 0;
  bool sequential = false, independent = false, automatic = false;
  bool async = false, finalize = false, defaultPresent = false;
  bool waits = false; ///< For earlier work, on the host unless it is `async`.
  bool lastsToEndOfBlock = false;
  std::string routine; ///< Where it names one; else the next function is meant.
  clang::SourceLocation end;
  std::optional<Operand> condition, collapse;
  std::vector<Operand> tiles; ///< Innermost first.
  /// Factors of the number of gangs, workers and lanes.
  std::array<std::vector<Operand>, 3> sizes;
  std::vector<ListItem> items;
  std::vector<std::vector<clang::Token>> operands;

  /// Its text is empty where a macro made it.
  offload::Pragma source;

  bool isCompute() const { return kind <= Kind::Serial; }
  bool hasBody() const { return kind <= Kind::HostData && !lastsToEndOfBlock; }
  bool isConstant(Operand operand) const;
};

/// `tokens` follow `acc`. What is not understood is passed over.
Directive parseDirective(llvm::ArrayRef<clang::Token> tokens);

/// The same directive without any expression, for when Clang rejects one.
void dropOperands(Directive &directive);

} // namespace gpufeat::openacc
