// A CUDA toolkit on this machine.
#pragma once

#include <filesystem>

namespace gpufeat {

struct CudaToolkit {
  std::filesystem::path folder; ///< Empty where none was found.
  unsigned version = 0;         ///< 13000 for 13.0.

  /// Empty where `folder` holds none.
  static CudaToolkit at(const std::filesystem::path &folder);

  unsigned oldestArchitecture() const { return version >= 13000 ? 75 : 50; }
};

/// The GPU that the model is trained on.
constexpr std::string_view kDefaultArchitecture = "sm_90";

} // namespace gpufeat
