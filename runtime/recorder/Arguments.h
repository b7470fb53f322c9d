// Copies a kernel's arguments out of a launch call.
#pragma once

#include <cuda.h>

#include <memory>
#include <mutex>
#include <string>
#include <unordered_map>
#include <vector>

namespace gpufeat::recorder {

/// The two ways in which the driver takes arguments; one of them is null.
struct LaunchArguments {
  CUfunction function; ///< Or a CUkernel.
  void **pointers, **extra;
};

/// Remembers each kernel's layout. Safe to use from several threads.
class ArgumentReader {
public:
  /// The tail of a `process_file::Arguments` record.
  std::string read(const LaunchArguments &launch);
  /// To be called when code is unloaded: its handles may be used again.
  void forgetKernels();

private:
  struct Parameter {
    std::size_t offset, bytes;
  };
  using Layout = std::vector<Parameter>;

  std::shared_ptr<const Layout> layoutOf(CUfunction function);

  std::mutex mutex;
  std::unordered_map<CUfunction, std::shared_ptr<const Layout>> layouts;
};

} // namespace gpufeat::recorder
