// Asks the driver for a kernel's parameters, which takes one of CUDA 12.4 or
// later. With an older one the arguments are recorded as unknown.
#include "runtime/recorder/Arguments.h"

#include "runtime/log/LaunchArguments.h"
#include "runtime/recorder/Driver.h"

namespace gpufeat::recorder {
namespace {

/// A program that makes more of them makes them anew for each launch.
constexpr std::size_t kMaxTensorMaps = 1 << 16;

using GetParameter = CUresult(CUfunction, std::size_t, std::size_t *,
                              std::size_t *);

/// Says what the last argument points into, should it be a pointer.
void describePointee(ArgumentTail &tail, const void *value) {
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
  tail.addPointee(address, start, placement);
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
  ArgumentTail tail;
  const std::string_view packed = packedArguments(launch.extra);
  void **pointer = launch.pointers;
  for (const auto [offset, bytes] : *layout) {
    const void *value = pointer                           ? *pointer++
                        : offset + bytes <= packed.size() ? &packed[offset]
                                                          : nullptr;
    if (!value)
      return std::string(file::kUnknownArguments);
    const std::span<char> copy = tail.add(value, bytes);
    if (bytes == sizeof(CUdeviceptr))
      describePointee(tail, value);
    else if (bytes >= TensorMap::kBytes)
      describeTensorMaps(copy);
  }
  return tail.finish();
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
