// Looking up the driver's functions by name, and the end of the road for code
// that wants its private ones.
#include "runtime/driver/Forward.h"

#include <dlfcn.h>

namespace gpufeat::standin {
namespace {

/// The header's name for each function that has had several forms.
constexpr std::pair<std::string_view, std::string_view> kLatestForms[] = {
#define GPUFEAT_RENAMED(name, symbol) {#name, #symbol},
#include "CudaRenamed.inc"
#undef GPUFEAT_RENAMED
};

std::string symbolFor(std::string_view name, int version) {
  if (name == "cuCtxCreate" && version < 12050)
    return version < 11040 ? "cuCtxCreate_v2" : "cuCtxCreate_v3";
  if (name == "cuGetProcAddress" && version < 12000)
    return std::string(name);
  const auto *found = std::ranges::find(
      kLatestForms, name, [](const auto &entry) { return entry.first; });
  return std::string(found == std::end(kLatestForms) ? name : found->second);
}

void *findOwn(const std::string &symbol) {
  static void *const library =
      dlopen(fileHolding(&kLatestForms).c_str(), RTLD_LAZY | RTLD_NOLOAD);
  return library && symbol.starts_with("cu") ? dlsym(library, symbol.c_str())
                                             : nullptr;
}

/// NVIDIA's own runtime and libraries cannot work without these tables, and few
/// programs would notice that they had done nothing.
cudaError_t refusePrivateTable(const void *caller) {
  const std::string file =
      std::filesystem::path(fileHolding(caller)).filename();
  const auto isOneOf = [&](std::initializer_list<std::string_view> starts) {
    return std::ranges::any_of(starts, [&](std::string_view start) {
      return file.starts_with(start);
    });
  };
  // The compilers want them only for their cache.
  if (isOneOf({"libnvrtc", "libnvJitLink"}))
    return cudaErrorNotSupported;
  return query([&](Session &) {
    if (isOneOf({"libcublas", "libcudnn", "libcufft", "libcufile", "libcupti",
                 "libcurand", "libcusolver", "libcusparse", "libcudss",
                 "libcutensor", "libnccl", "libnpp", "libnvjpeg"}))
      throw CannotRun("the program calls {}, whose kernels are closed and run "
                      "only on a GPU: call a kernel of your own instead, or "
                      "use 'gpufeat record' on a GPU",
                      file);
    throw CannotRun("{} has the static CUDA runtime, which needs a GPU: link "
                    "it with nvcc's -cudart shared, Clang's -lcudart, or "
                    "CMake's CMAKE_CUDA_RUNTIME_LIBRARY=Shared",
                    file);
  });
}

} // namespace

extern "C" {

CUresult cuGetProcAddress(const char *name, void **function, int version,
                          cuuint64_t flags,
                          CUdriverProcAddressQueryResult *status) {
  if (!name || !function)
    return CUDA_ERROR_INVALID_VALUE;
  const bool perThread =
      flags == CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM ||
      (flags == CU_GET_PROC_ADDRESS_DEFAULT && nullStreamIsPerThread);
  const std::string symbol = symbolFor(name, version);
  *function = nullptr;
  for (const char *suffix : {"_ptsz", "_ptds", ""})
    if (!*function && (perThread || *suffix == '\0'))
      *function = findOwn(symbol + suffix);
  offer(status, *function ? CU_GET_PROC_ADDRESS_SUCCESS
                          : CU_GET_PROC_ADDRESS_SYMBOL_NOT_FOUND);
  return CUDA_SUCCESS;
}

cudaError_t
cudaGetDriverEntryPointByVersion(const char *name, void **function,
                                 unsigned version, unsigned long long flags,
                                 cudaDriverEntryPointQueryResult *status) {
  return static_cast<cudaError_t>(
      cuGetProcAddress(name, function, version, flags,
                       as<CUdriverProcAddressQueryResult>(status)));
}

cudaError_t cudaGetDriverEntryPoint(const char *name, void **function,
                                    unsigned long long flags,
                                    cudaDriverEntryPointQueryResult *status) {
  return cudaGetDriverEntryPointByVersion(name, function, CUDA_VERSION, flags,
                                          status);
}

CUresult cuGetExportTable(const void **, const CUuuid *) {
  return static_cast<CUresult>(refusePrivateTable(__builtin_return_address(0)));
}

cudaError_t cudaGetExportTable(const void **, const cudaUUID_t *) {
  return refusePrivateTable(__builtin_return_address(0));
}

// Its form in CUDA 11, which the header hides.
#undef cuGetProcAddress
GPUFEAT_EXPORT CUresult cuGetProcAddress(const char *name, void **function,
                                         int version, cuuint64_t flags) {
  const CUresult result =
      cuGetProcAddress_v2(name, function, version, flags, nullptr);
  return result == CUDA_SUCCESS && !*function ? CUDA_ERROR_NOT_FOUND : result;
}

} // extern "C"

} // namespace gpufeat::standin
