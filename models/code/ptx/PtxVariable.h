// A variable as a module of PTX declares it.
#pragma once

#include "models/formats/program/Program.h"

namespace gpufeat {

/// A place in an initialiser that holds an address, or some bytes of one.
struct Relocation {
  std::uint64_t offset = 0;
  std::string symbol; ///< A variable, or a function: see `functionAddress`.
  std::int64_t addend = 0;
  unsigned firstByte = 0, bytes = 8; ///< Of the address with its addend.
};

struct PtxVariable {
  std::string name;
  Space space = Space::Global;
  std::uint64_t bytes = 0;
  unsigned alignment = 1;
  bool isExtern = false, isManaged = false;
  bool isVisible = false; ///< Other modules can name it.
  /// The initialiser, without the zeros at its end.
  std::vector<std::uint8_t> contents;
  std::vector<Relocation> relocations;

  /// As a kernel program has it.
  Variable inProgram() const;
};

} // namespace gpufeat
