// Asks the driver for a kernel's parameters, which takes one of CUDA 12.4 or
// later. With an older one the arguments are recorded as unknown.
#include "runtime/recorder/Arguments.h"

#include "runtime/log/Log.h"
#include "runtime/recorder/Driver.h"

namespace gpufeat::recorder {
namespace {

/// Room for most kernels' arguments in one allocation.
constexpr std::size_t kUsualBytes = 256;

using GetParameter = CUresult(CUfunction, std::size_t, std::size_t *,
                              std::size_t *);

/// The block of arguments that a launch's `extra` options name.
std::string_view packedArguments(void **extra) {
  const char *block = nullptr;
  std::size_t bytes = 0;
  for (; extra && extra[0] != CU_LAUNCH_PARAM_END; extra += 2) {
    if (extra[0] == CU_LAUNCH_PARAM_BUFFER_POINTER)
      block = static_cast<const char *>(extra[1]);
    else if (extra[0] == CU_LAUNCH_PARAM_BUFFER_SIZE && extra[1])
      bytes = *static_cast<const std::size_t *>(extra[1]);
  }
  return {block, block ? bytes : 0};
}

} // namespace

std::shared_ptr<const ArgumentReader::Layout>
ArgumentReader::layoutOf(CUfunction function) {
  {
    const std::lock_guard lock(mutex);
    if (const auto known = layouts.find(function); known != layouts.end())
      return known->second;
  }
  // Unlocked: the driver may load or unload code here, and call back.
  static GetParameter *const queries[] = {
      findInDriver<GetParameter>("cuFuncGetParamInfo"),
      findInDriver<GetParameter>("cuKernelGetParamInfo")};
  if (!queries[0] || !queries[1] || !function)
    return nullptr;
  Layout layout;
  for (GetParameter *query : queries) {
    for (Parameter next{}; query(function, layout.size(), &next.offset,
                                 &next.bytes) == CUDA_SUCCESS;)
      layout.push_back(next);
    if (!layout.empty())
      break;
  }
  const std::lock_guard lock(mutex);
  return layouts[function] = std::make_shared<const Layout>(std::move(layout));
}

std::string ArgumentReader::read(const LaunchArguments &launch) {
  const std::shared_ptr<const Layout> layout = layoutOf(launch.function);
  if (!layout)
    return std::string(file::kUnknownArguments);
  std::string out;
  out.reserve(kUsualBytes);
  const std::string_view packed = packedArguments(launch.extra);
  void **pointer = launch.pointers;
  for (const auto [offset, bytes] : *layout) {
    const void *value = pointer                           ? *pointer++
                        : offset + bytes <= packed.size() ? &packed[offset]
                                                          : nullptr;
    if (!value)
      return std::string(file::kUnknownArguments);
    appendBytes(out, static_cast<std::uint16_t>(bytes));
    out.append(static_cast<const char *>(value), bytes);
  }
  return out;
}

void ArgumentReader::forgetKernels() {
  const std::lock_guard lock(mutex);
  layouts.clear();
}

} // namespace gpufeat::recorder
