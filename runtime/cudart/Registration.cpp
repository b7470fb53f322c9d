// What nvcc's and Clang's host code calls to register its device code, and to
// launch with <<<>>>. The toolkit's crt/host_runtime.h declares these.
#include "runtime/session/Call.h"

namespace gpufeat::standin {
namespace {

/// A stack, as the arguments of one launch may make another.
thread_local std::array<cudaLaunchConfig_t, 16> pushed;
thread_local std::size_t pushedCount;

void withModule(void **handle, const std::function<void(Module &)> &work) {
  withRegistry([&](Registry &) {
    if (Module *module = Module::find(handle))
      work(*module);
  });
}

} // namespace

extern "C" {

GPUFEAT_EXPORT void **__cudaRegisterFatBinary(void *wrapper) {
  void **handle = nullptr;
  std::string source = fileHolding(wrapper);
  withRegistry([&](Registry &all) {
    Module &module = all.addModule(std::move(source));
    module.addImage(wrapper);
    handle = reinterpret_cast<void **>(module.handle());
  });
  return handle;
}

GPUFEAT_EXPORT void __cudaRegisterFatBinaryEnd(void **) {}

GPUFEAT_EXPORT void __cudaUnregisterFatBinary(void **handle) {
  withModule(handle, [](Module &module) { registry().forget(module); });
}

GPUFEAT_EXPORT void __cudaRegisterFunction(void **handle, const char *stub,
                                           char *, const char *name, int,
                                           uint3 *, uint3 *, dim3 *, dim3 *,
                                           int *) {
  // A template's stub is registered by each unit that has its kernel.
  withModule(handle, [&](Module &module) {
    registry().functions.try_emplace(stub, &module.function(name));
  });
}

GPUFEAT_EXPORT void __cudaRegisterVar(void **handle, char *twin, char *,
                                      const char *name, int, size_t bytes, int,
                                      int) {
  withModule(handle, [&](Module &module) {
    module.declared.try_emplace(name, Module::Declared{bytes});
    registry().variables.try_emplace(twin, &module, name);
  });
}

GPUFEAT_EXPORT void __cudaRegisterManagedVar(void **handle, void **pointer,
                                             char *, const char *name, int,
                                             size_t bytes, int, int) {
  withModule(handle,
             [&](Module &module) { module.declared[name] = {bytes, pointer}; });
}

/// Host code calls this before it first uses a managed variable.
GPUFEAT_EXPORT char __cudaInitModule(void **handle) {
  const cudaError_t result = query([&](Session &session) {
    Module &module = Module::of(handle);
    for (const auto &[name, host] : module.declared)
      if (host.managedPointer)
        *host.managedPointer = module.variable(session.loader, name)->data();
  });
  return result == cudaSuccess ? 1 : 0;
}

/// Nothing here needs what these two tell.
GPUFEAT_EXPORT void __cudaRegisterHostVar(void **, const char *, char *,
                                          size_t) {}
GPUFEAT_EXPORT void __cudaRegisterUnifiedTable(void **, void *, size_t, void *,
                                               size_t) {}

GPUFEAT_EXPORT unsigned __cudaPushCallConfiguration(dim3 grid, dim3 block,
                                                    size_t sharedBytes,
                                                    cudaStream_t stream) {
  if (pushedCount == pushed.size())
    return lastError = cudaErrorInvalidConfiguration;
  pushed[pushedCount++] = {grid, block, sharedBytes, stream};
  return cudaSuccess;
}

GPUFEAT_EXPORT cudaError_t __cudaPopCallConfiguration(dim3 *grid, dim3 *block,
                                                      size_t *sharedBytes,
                                                      void *stream) {
  if (pushedCount == 0)
    return lastError = cudaErrorMissingConfiguration;
  const cudaLaunchConfig_t &config = pushed[--pushedCount];
  *grid = config.gridDim;
  *block = config.blockDim;
  *sharedBytes = config.dynamicSmemBytes;
  *static_cast<cudaStream_t *>(stream) = config.stream;
  return cudaSuccess;
}

GPUFEAT_EXPORT cudaError_t __cudaGetKernel(cudaKernel_t *kernel,
                                           const void *stub) {
  return cudaGetKernel(kernel, stub);
}

GPUFEAT_EXPORT cudaError_t __cudaLaunchKernel(cudaKernel_t kernel, dim3 grid,
                                              dim3 block, void **arguments,
                                              size_t sharedBytes,
                                              cudaStream_t stream) {
  return cudaLaunchKernel(kernel, grid, block, arguments, sharedBytes, stream);
}

GPUFEAT_EXPORT cudaError_t __cudaLaunchKernel_ptsz(cudaKernel_t kernel,
                                                   dim3 grid, dim3 block,
                                                   void **arguments,
                                                   size_t sharedBytes,
                                                   cudaStream_t stream) {
  return cudaLaunchKernel(kernel, grid, block, arguments, sharedBytes,
                          stream ? stream : cudaStreamPerThread);
}

} // extern "C"

} // namespace gpufeat::standin
