#include "models/code/ptx/LibraryFiles.h"

namespace gpufeat {

bool isLibraryFile(const std::filesystem::path &path) {
  for (const std::string_view part :
       {"/lib/clang/", "/include/c++/", "/site-packages/triton/"})
    if (path.native().find(part) != std::string::npos)
      return true;
  std::error_code unreadable;
  for (std::filesystem::path folder = path.parent_path();
       folder.has_relative_path(); folder = folder.parent_path())
    if (exists(folder / "cuda_runtime_api.h", unreadable))
      return true;
  return false;
}

} // namespace gpufeat
