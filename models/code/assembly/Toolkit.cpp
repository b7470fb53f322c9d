#include "models/code/assembly/Toolkit.h"

#include "models/base/Text.h"

#include <fstream>

namespace gpufeat {

CudaToolkit CudaToolkit::at(const std::filesystem::path &folder) {
  constexpr std::string_view kDefinition = "#define CUDART_VERSION";
  std::ifstream header(folder / "include/cuda_runtime_api.h");
  for (std::string line; !folder.empty() && std::getline(header, line);)
    if (line.starts_with(kDefinition))
      if (const auto version = parseNumber(line.substr(kDefinition.size())))
        return {absolute(folder), static_cast<unsigned>(*version)};
  return {};
}

} // namespace gpufeat
