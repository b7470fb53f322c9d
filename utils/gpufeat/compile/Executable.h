// What an executable's own file tells about its use of CUDA.
#pragma once

#include <filesystem>

namespace gpufeat {

struct CudaUse {
  /// The runtime is linked in, so nothing can stand in for it.
  bool hasStaticRuntime = false;
  unsigned architecture = 0; ///< Of its newest code; 0 where it has none.
};

/// Finds nothing in a file that is unreadable, damaged or no ELF file.
CudaUse findCudaUse(const std::filesystem::path &executable);

} // namespace gpufeat
