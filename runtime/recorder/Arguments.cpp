// Asks the driver for a kernel's parameters, which takes one of CUDA 12.4 or
// later. With an older one the arguments are recorded as unknown.
#include "runtime/recorder/Arguments.h"

#include "models/formats/launch/Pointer.h"
#include "runtime/log/Log.h"
#include "runtime/recorder/Driver.h"

namespace gpufeat::recorder {
namespace {

/// Room for most kernels' arguments in one allocation.
constexpr std::size_t kUsualBytes = 256;
/// A program that makes more of them makes them anew for each launch.
constexpr std::size_t kMaxTensorMaps = 1 << 16;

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

/// Appends a `Pointee` for an address that needs one.
void describePointee(std::string &out, std::uint32_t parameter,
                     const void *value) {
  // Most numbers are far from any address, and asking the driver takes time.
  constexpr CUdeviceptr kLowest = 1ULL << 32, kHighest = 1ULL << 56;
  CUdeviceptr address = 0, start = 0;
  std::memcpy(&address, value, sizeof address);
  unsigned type = 0, managed = 0;
  std::array asked{CU_POINTER_ATTRIBUTE_RANGE_START_ADDR,
                   CU_POINTER_ATTRIBUTE_MEMORY_TYPE,
                   CU_POINTER_ATTRIBUTE_IS_MANAGED};
  std::array<void *, asked.size()> answers{&start, &type, &managed};
  if (address < kLowest || address >= kHighest ||
      !GPUFEAT_DRIVER(cuPointerGetAttributes, asked.size(), asked.data(),
                      answers.data(), address) ||
      start == 0)
    return;
  const Placement placement = managed != 0                 ? Placement::Managed
                              : type == CU_MEMORYTYPE_HOST ? Placement::Host
                                                           : Placement::Device;
  if (start != address || placement != Placement::Device)
    appendBytes(out, file::Pointee{start, parameter,
                                   static_cast<std::uint32_t>(placement)});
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
  std::string out, pointees;
  out.reserve(kUsualBytes);
  const std::string_view packed = packedArguments(launch.extra);
  void **pointer = launch.pointers;
  for (std::uint32_t index = 0; index < layout->size(); ++index) {
    const auto [offset, bytes] = (*layout)[index];
    const void *value = pointer                           ? *pointer++
                        : offset + bytes <= packed.size() ? &packed[offset]
                                                          : nullptr;
    if (!value)
      return std::string(file::kUnknownArguments);
    appendBytes(out, static_cast<std::uint16_t>(bytes));
    out.append(static_cast<const char *>(value), bytes);
    if (bytes == sizeof(CUdeviceptr))
      describePointee(pointees, index, value);
    else if (bytes >= TensorMap::kBytes)
      describeTensorMaps(std::span(out).last(bytes));
  }
  if (!pointees.empty()) {
    appendBytes(out, std::uint16_t{0});
    out += pointees;
  }
  return out;
}

void ArgumentReader::addTensorMap(const CUtensorMap &encoded,
                                  const TensorMap &map) {
  const std::lock_guard lock(mutex);
  if (tensorMaps.size() >= kMaxTensorMaps)
    tensorMaps.clear();
  if (map.tileBytes != 0)
    tensorMaps[{reinterpret_cast<const char *>(&encoded), sizeof encoded}] =
        map;
}

void ArgumentReader::describeTensorMaps(std::span<char> argument) {
  const std::lock_guard lock(mutex);
  for (std::size_t at = 0;
       !tensorMaps.empty() && at + TensorMap::kBytes <= argument.size();
       at += TensorMap::kAlignment)
    if (const auto map = tensorMaps.find({&argument[at], TensorMap::kBytes});
        map != tensorMaps.end()) {
      std::memset(&argument[at], 0, TensorMap::kBytes);
      std::memcpy(&argument[at], &map->second, sizeof(TensorMap));
    }
}

void ArgumentReader::forgetKernels() {
  const std::lock_guard lock(mutex);
  layouts.clear();
}

} // namespace gpufeat::recorder
