#include "utils/gpufeat/compile/Executable.h"

#include "models/base/Error.h"
#include "models/base/Files.h"
#include "models/code/binary/DeviceCode.h"
#include "models/code/binary/ElfFile.h"

namespace gpufeat {

CudaUse findCudaUse(const std::filesystem::path &executable) {
  constexpr std::uint64_t kMaxExecutableBytes = 1 << 30;
  CudaUse use;
  try {
    const std::string bytes = readFile(executable, kMaxExecutableBytes);
    if (!isElf(bytes))
      return use;
    const ElfFile file(bytes);
    if (file.section(".nvFatBinSegment").bytes == 0)
      return use;
    // Device code has to be handed to the runtime or to the driver. A file that
    // imports neither way of doing so has the runtime inside it.
    const std::string_view imports = file.section(".dynstr").contents;
    use.hasStaticRuntime =
        imports.find("__cudaRegisterFatBinary") == imports.npos &&
        imports.find("cuModuleLoad") == imports.npos &&
        imports.find("cuLibraryLoad") == imports.npos;
    for (const DeviceUnit &unit : findDeviceCode(bytes))
      for (const auto *images : {&unit.ptx, &unit.cubins})
        for (const DeviceImage &image : *images)
          use.architecture = std::max(use.architecture, image.architecture);
  } catch (const Error &) {
    return use; // Running it will tell what is wrong.
  }
  return use;
}

} // namespace gpufeat
