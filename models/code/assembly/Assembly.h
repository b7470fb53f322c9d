// From the device code of one translation unit to its kernels, with the machine
// code that ptxas makes of them.
#pragma once

#include "models/code/assembly/Toolkit.h"
#include "models/code/binary/Cubin.h"
#include "models/code/binary/DeviceCode.h"
#include "models/code/ptx/Reader.h"
#include "models/formats/report/Report.h"

namespace gpufeat {

/// A module of PTX, and a GPU to assemble it for.
struct Target {
  const DeviceImage *ptx = nullptr;
  std::string architecture;           ///< "sm_90a"; empty for the module's own.
  const DeviceImage *built = nullptr; ///< The cubin that will really run.
};

class Assembler {
public:
  /// Throws for PTX that cannot be read.
  Assembler(const Target &target, CudaToolkit toolkit);

  /// Of one kernel, or of the whole module where `entry` is empty. Throws with
  /// ptxas's words. It makes files that begin with `scratch`.
  CompiledFunctions assemble(const std::filesystem::path &scratch,
                             const std::string &entry = {}) const;
  /// Gives a kernel of `reader` its architecture, resources and machine code.
  void complete(PtxKernel &read, const CompiledFunctions &assembled) const;

  const PtxReader reader;
  const std::string architecture; ///< "sm_90a"
  const CompiledFunctions built;  ///< Those of `Target::built`.

private:
  CudaToolkit toolkit;
  std::vector<std::string> options;
};

/// Adds the kernels, device functions and variables of `target` to `report`.
/// Where ptxas fails they lack their machine code, and `warnings` says why.
/// Throws for PTX that cannot be read. It makes files that begin with
/// `scratch`.
void addKernels(Report &report, const Target &target,
                const CudaToolkit &toolkit,
                const std::filesystem::path &scratch,
                std::vector<std::string> &warnings);

} // namespace gpufeat
