// Copies a kernel's arguments out of a launch call.
#pragma once

#include "models/formats/launch/TensorMap.h"

#include <cuda.h>

#include <memory>
#include <mutex>
#include <span>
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
  /// Arguments that hold the bytes of `encoded` get `map` in their place.
  void addTensorMap(const CUtensorMap &encoded, const TensorMap &map);

private:
  struct Parameter {
    std::size_t offset, bytes;
  };
  using Layout = std::vector<Parameter>;

  std::shared_ptr<const Layout> layoutOf(CUfunction function);
  void describeTensorMaps(std::span<char> argument);

  std::mutex mutex;
  std::unordered_map<CUfunction, std::shared_ptr<const Layout>> layouts;
  std::unordered_map<std::string, TensorMap> tensorMaps;
};

} // namespace gpufeat::recorder
