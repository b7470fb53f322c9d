// From the device code of one translation unit to its kernels, with the machine
// code that ptxas makes of them.
#pragma once

#include "models/code/binary/DeviceCode.h"
#include "models/formats/report/Report.h"
#include "utils/gpufeat/compile/Toolchain.h"

namespace gpufeat {

/// A module of PTX, and a GPU to assemble it for.
struct Target {
  const DeviceImage *ptx = nullptr;
  std::string architecture;           ///< "sm_90a"; empty for the module's own.
  const DeviceImage *built = nullptr; ///< The cubin that will really run.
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
