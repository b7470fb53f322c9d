// Looks in the environment, then where the build found things, then on the
// path.
#include "utils/gpufeat/compile/Toolchain.h"

#include "models/base/Text.h"
#include "utils/gpufeat/console/Console.h"

#include <cstdlib>
#include <unistd.h>

namespace gpufeat {
namespace {

namespace fs = std::filesystem;

std::string environment(const char *name) {
  const char *value = std::getenv(name);
  return value ? value : "";
}

} // namespace

fs::path findProgram(const std::string &name) {
  if (name.find('/') != std::string::npos)
    return access(name.c_str(), X_OK) == 0 ? fs::absolute(name) : "";
  const std::string folders = environment("PATH");
  for (const fs::path folder : splitWords(folders, ":"))
    if (access((folder / name).c_str(), X_OK) == 0)
      return fs::absolute(folder / name);
  return {};
}

fs::path recorderPath() {
  return executableFolder().parent_path() / "lib/libgpufeat-recorder.so";
}

fs::path standInPath() {
  return executableFolder().parent_path() / "lib/libgpufeat-cudart.so";
}

fs::path standInFolder() {
  return executableFolder().parent_path() / "lib/gpufeat/stand-in";
}

fs::path findClang() {
  if (const std::string named = environment("GPUFEAT_CLANG"); !named.empty())
    return findProgram(named);
  for (const char *name :
       {GPUFEAT_CLANG_DIR "/clang++", "clang++-22", "clang++"})
    if (fs::path found = findProgram(name); !found.empty())
      return found;
  return {};
}

fs::path pluginPath() {
  return executableFolder().parent_path() / "lib/libgpufeat.so";
}

fs::path nvccDialectFolder() {
  return executableFolder().parent_path() / "lib/gpufeat/nvcc";
}

fs::path toolkitOfNvcc(const std::string &program) {
  std::error_code error;
  return fs::canonical(findProgram(program), error).parent_path().parent_path();
}

CudaToolkit findCudaToolkit(const fs::path &preferred) {
  for (const fs::path &folder :
       {preferred, fs::path(environment("CUDA_PATH")),
        fs::path(environment("CUDA_HOME")), fs::path(GPUFEAT_CUDA_DIR),
        toolkitOfNvcc("nvcc"), fs::path("/usr/local/cuda")})
    if (CudaToolkit toolkit = CudaToolkit::at(folder); !toolkit.folder.empty())
      return toolkit;
  return {};
}

} // namespace gpufeat
