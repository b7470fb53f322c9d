// From a device module to kernel programs.
#pragma once

#include "models/formats/report/Report.h"

#include <vector>

namespace llvm {
class Module;
} // namespace llvm

namespace gpufeat {

/// Describes each kernel that `module` defines, all but its resources and its
/// parameters' names. `module` is the device module at the optimiser's end and
/// is left untouched. Never throws: a kernel that cannot be lowered says why.
std::vector<Kernel> lowerKernels(const llvm::Module &module, bool optimised);

/// The same as a report, with the device functions that other files can call if
/// `exported` asks for them.
Report lowerModule(const llvm::Module &module, bool optimised, bool exported);

} // namespace gpufeat
