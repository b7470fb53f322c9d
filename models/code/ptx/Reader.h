// From a module of PTX to kernel programs.
#pragma once

#include "models/code/ptx/PtxVariable.h"
#include "models/formats/program/Kernel.h"

#include <memory>

namespace gpufeat {

namespace ptx {
struct Module;
} // namespace ptx

/// A kernel or a device function, without its resources and machine code.
struct PtxKernel {
  Kernel kernel;
  bool isDeviceFunction = false;
  /// By line of the PTX, ascending: the instruction that stands for it.
  std::vector<std::pair<std::uint32_t, ProgramPlace>> lines;
};

/// A kernel as it is declared.
struct PtxEntry {
  std::string name;
  std::vector<unsigned> parameterAlignments;
};

class PtxReader {
public:
  /// Throws, naming the line, for text that is not PTX.
  explicit PtxReader(std::string_view text);
  ~PtxReader();

  /// What to give ptxas: the lines of `PtxKernel` are this text's.
  const std::string &text() const { return normalised; }
  std::string_view target() const; ///< "sm_90a"
  bool hasKernels() const;
  std::vector<PtxEntry> entries() const;
  bool isDebug() const; ///< Compiled with -G.

  /// Each kernel, and each device function that another module can call. One
  /// that cannot be lowered says why.
  std::vector<PtxKernel> lower() const;
  /// The one of this mangled name, if the module defines it.
  std::optional<PtxKernel> lower(std::string_view name) const;

  /// All its variables in global and constant memory. Their names are unique,
  /// and are those that its programs have.
  std::vector<PtxVariable> globals() const;

  /// Its own variables in global and constant memory, by their readable names.
  std::vector<NamedBuffer> variables() const;

private:
  std::string normalised;
  std::unique_ptr<ptx::Module> module;
  std::vector<SourceLocation> places; ///< By the module's places.
};

} // namespace gpufeat
