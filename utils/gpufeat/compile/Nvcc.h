// Has nvcc compile a file's device code, and reads the kernels that it makes.
#pragma once

#include "models/formats/report/Report.h"
#include "utils/gpufeat/compile/Flags.h"
#include "utils/gpufeat/compile/Toolchain.h"

#include <set>

namespace gpufeat {

/// Without the source and the outputs.
std::vector<std::string> nvccCommand(const Translation &translation,
                                     const CudaToolkit &toolkit);

/// A report without launch sites and names. Adds the headers to `inputs`.
/// Throws with nvcc's words where it fails.
Report compileWithNvcc(const CompileCommand &command,
                       const Translation &translation,
                       const CudaToolkit &toolkit,
                       const std::filesystem::path &scratch,
                       std::set<std::string> &inputs,
                       std::vector<std::string> &warnings);

} // namespace gpufeat
