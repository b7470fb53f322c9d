// One kernel, compiled for one architecture.
#pragma once

#include "models/formats/program/Program.h"
#include "models/formats/program/SourceLocation.h"

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace gpufeat {

struct Parameter {
  enum class Kind : std::uint8_t { Integer, Float, Pointer, Aggregate };

  std::string name; ///< As in the source; empty where it has none.
  Kind kind = Kind::Integer;
  unsigned bytes = 0;
  /// Where an aggregate holds pointers.
  std::vector<unsigned> pointerOffsets;
};

/// Memory that a hint can name: what a parameter points to, or a variable.
struct NamedBuffer {
  std::string name; ///< "rows", "matrix.rows" or "tables::sbox".
  unsigned parameter = 0, offset = 0;
  std::string variable; ///< Mangled; empty for a parameter.
  std::string element;  ///< As NumPy spells it, "i4"; empty if not a number.
};

/// What the real cubin says about a kernel.
struct Resources {
  unsigned registers = 0;
  unsigned staticSharedBytes = 0; ///< Without the driver's reserved bytes.
  unsigned stackBytes = 0;
  unsigned codeInstructions = 0;
};

struct Kernel {
  std::string mangledName;
  std::string name; ///< Readable, without parameter types: `axpy<float>`.
  SourceLocation location;
  unsigned architecture = 0; ///< 90 for sm_90.
  std::vector<Parameter> parameters;
  std::vector<NamedBuffer> buffers;
  /// The numbers in the parameters, each with its own type as `element`.
  std::vector<NamedBuffer> scalars;
  unsigned maxThreadsPerBlock = 0; ///< From __launch_bounds__; 0 without.
  /// From __cluster_dims__; zeros without.
  std::array<unsigned, 3> cluster{};
  bool debugBuild = false; ///< Compiled with -G, which the program shows.
  /// False where Clang built it without optimisation. The program is then that
  /// of the optimised kernel, which the resources do not describe.
  bool optimised = true;
  /// What a report of version 1 lacks, and one made anew would have.
  enum class Outdated : std::uint8_t {
    No,
    Instructions, ///< Some inline assembly may have been taken for free.
    Compiler      ///< The program is Clang's, of a kernel that nvcc builds.
  } outdated = Outdated::No;
  std::optional<Resources> resources;
  std::optional<Program> program;
  std::string failure; ///< Why there is no program.
};

} // namespace gpufeat
