// Finds what an analysis runs: Clang, the plugin and the CUDA toolkit.
#pragma once

#include "models/code/assembly/Toolkit.h"

#include <filesystem>
#include <string>

namespace gpufeat {

/// By path, or by name on the path. Empty where there is none.
std::filesystem::path findProgram(const std::string &name);

/// GPUFEAT_CLANG, else the Clang that gpufeat was built for, else one on the
/// path. Empty where there is none.
std::filesystem::path findClang();

/// These lie beside the executable, in a build tree as in an installed one.
std::filesystem::path pluginPath();
std::filesystem::path recorderPath();
std::filesystem::path standInPath();
/// It holds the stand-in under the names of CUDA's own libraries.
std::filesystem::path standInFolder();
std::filesystem::path nvccDialectFolder();

/// `preferred` if it is a toolkit, else CUDA_PATH, CUDA_HOME, the one that
/// gpufeat was built with, that of the nvcc on the path, or /usr/local/cuda.
CudaToolkit findCudaToolkit(const std::filesystem::path &preferred);

/// The toolkit's folder for its `bin/nvcc`, given by path or by name.
std::filesystem::path toolkitOfNvcc(const std::string &program);

} // namespace gpufeat
