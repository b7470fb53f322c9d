// The driver's functions, looked up at run time: the recorder is built on
// machines without a driver, and older drivers lack some of them.
#pragma once

#include <cuda.h>
#include <dlfcn.h>

namespace gpufeat::recorder {

template <class Function> Function *findInDriver(const char *name) {
  static void *const driver = dlopen("libcuda.so.1", RTLD_LAZY);
  return driver ? reinterpret_cast<Function *>(dlsym(driver, name)) : nullptr;
}

} // namespace gpufeat::recorder

#define GPUFEAT_QUOTE(name) #name

/// Calls a function of cuda.h, under the versioned name that the header gives
/// it, and tells whether it exists and succeeded.
#define GPUFEAT_DRIVER(name, ...)                                              \
  [&] {                                                                        \
    static const auto found =                                                  \
        gpufeat::recorder::findInDriver<decltype(name)>(GPUFEAT_QUOTE(name));  \
    return found && found(__VA_ARGS__) == CUDA_SUCCESS;                        \
  }()
