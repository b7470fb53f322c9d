// The driver's linker, modules, functions and launches.
#include "runtime/driver/Forward.h"
#include "runtime/session/Checks.h"

namespace gpufeat::standin {
namespace {

/// It only gathers PTX. A kernel is linked when it is first used.
struct Link : Object<Link, CUlinkState> {
  Link() = default;

  void add(const Session &session, std::string_view input) {
    require(isDeviceCodeContainer(input), cudaErrorInvalidKernelImage);
    for (DeviceUnit &unit : findDeviceCode(input))
      if (!unit.ptx.empty())
        (image += kLinkedMark) += choosePtx(unit, session.gpu.device).bytes;
  }

  std::string image{kLinkedMark};
};

} // namespace

extern "C" {

CUresult cuLinkCreate(unsigned count, CUjit_option *options, void **values,
                      CUlinkState *link) {
  return driverCall([&](Session &session) {
    for (unsigned index = 0; index < count; ++index)
      if (options[index] == CU_JIT_INFO_LOG_BUFFER ||
          options[index] == CU_JIT_ERROR_LOG_BUFFER)
        offer(static_cast<char *>(values[index]), '\0');
    given(link) = session.keep(std::make_shared<Link>());
  });
}

CUresult cuLinkAddData(CUlinkState link, CUjitInputType, void *data,
                       size_t bytes, const char *, unsigned, CUjit_option *,
                       void **) {
  return driverCall([&](Session &session) {
    Link::of(link).add(session,
                       {&given(static_cast<const char *>(data)), bytes});
  });
}

CUresult cuLinkAddFile(CUlinkState link, CUjitInputType, const char *path,
                       unsigned, CUjit_option *, void **) {
  return driverCall([&](Session &session) {
    Link::of(link).add(session, readImageFile(&given(path)));
  });
}

CUresult cuLinkComplete(CUlinkState link, void **image, size_t *bytes) {
  return driverCall([&](Session &) {
    given(image) = Link::of(link).image.data();
    offer(bytes, Link::of(link).image.size() + 1);
  });
}

CUresult cuLinkDestroy(CUlinkState link) {
  return driverCall([&](Session &session) { session.destroy<Link>(link); });
}

// A module is a library here, and a function is a kernel.
CUresult cuLibraryLoadData(CUlibrary *library, const void *image,
                           CUjit_option *, void **, unsigned, CUlibraryOption *,
                           void **, unsigned) {
  return viaRuntime(cudaLibraryLoadData, library, image, nullptr, nullptr, 0,
                    nullptr, nullptr, 0);
}

CUresult cuLibraryLoadFromFile(CUlibrary *library, const char *path,
                               CUjit_option *, void **, unsigned,
                               CUlibraryOption *, void **, unsigned) {
  return viaRuntime(cudaLibraryLoadFromFile, library, path, nullptr, nullptr, 0,
                    nullptr, nullptr, 0);
}

CUresult cuLibraryUnload(CUlibrary library) {
  return viaRuntime(cudaLibraryUnload, library);
}

CUresult cuLibraryGetKernel(CUkernel *kernel, CUlibrary library,
                            const char *name) {
  return viaRuntime(cudaLibraryGetKernel, kernel, library, name);
}

CUresult cuLibraryGetGlobal(CUdeviceptr *address, size_t *bytes,
                            CUlibrary library, const char *name) {
  return viaRuntime(cudaLibraryGetGlobal, as<void *>(address), bytes, library,
                    name);
}

CUresult cuKernelGetFunction(CUfunction *function, CUkernel kernel) {
  return viaRuntime(cudaGetFuncBySymbol, function, kernel);
}

CUresult cuFuncGetName(const char **name, CUfunction function) {
  return viaRuntime(cudaFuncGetName, name, function);
}

CUresult cuFuncGetParamInfo(CUfunction function, size_t index, size_t *offset,
                            size_t *bytes) {
  return viaRuntime(cudaFuncGetParamInfo, function, index, offset, bytes);
}

CUresult cuFuncSetAttribute(CUfunction function, CUfunction_attribute attribute,
                            int value) {
  return viaRuntime(cudaFuncSetAttribute, function,
                    static_cast<cudaFuncAttribute>(attribute), value);
}

CUresult cuFuncSetCacheConfig(CUfunction function, CUfunc_cache config) {
  return viaRuntime(cudaFuncSetCacheConfig, function,
                    static_cast<cudaFuncCache>(config));
}

CUresult cuOccupancyMaxActiveBlocksPerMultiprocessor(int *blocks,
                                                     CUfunction function,
                                                     int threads,
                                                     size_t sharedBytes) {
  return viaRuntime(cudaOccupancyMaxActiveBlocksPerMultiprocessor, blocks,
                    function, threads, sharedBytes);
}

CUresult cuLaunchCooperativeKernel(CUfunction function, unsigned gridX,
                                   unsigned gridY, unsigned gridZ,
                                   unsigned blockX, unsigned blockY,
                                   unsigned blockZ, unsigned sharedBytes,
                                   CUstream stream, void **arguments) {
  return viaRuntime(cudaLaunchCooperativeKernel, function,
                    {gridX, gridY, gridZ}, {blockX, blockY, blockZ}, arguments,
                    sharedBytes, stream);
}

CUresult cuModuleLoadData(CUmodule *module, const void *image) {
  return cuLibraryLoadData(as<CUlibrary>(module), image, nullptr, nullptr, 0,
                           nullptr, nullptr, 0);
}

CUresult cuModuleLoadDataEx(CUmodule *module, const void *image, unsigned,
                            CUjit_option *, void **) {
  return cuModuleLoadData(module, image);
}

CUresult cuModuleLoadFatBinary(CUmodule *module, const void *image) {
  return cuModuleLoadData(module, image);
}

CUresult cuModuleLoad(CUmodule *module, const char *path) {
  return cuLibraryLoadFromFile(as<CUlibrary>(module), path, nullptr, nullptr, 0,
                               nullptr, nullptr, 0);
}

CUresult cuModuleUnload(CUmodule module) {
  return cuLibraryUnload(as<CUlib_st>(module));
}

CUresult cuModuleGetFunction(CUfunction *function, CUmodule module,
                             const char *name) {
  return cuLibraryGetKernel(as<CUkernel>(function), as<CUlib_st>(module), name);
}

CUresult cuModuleGetGlobal(CUdeviceptr *address, size_t *bytes, CUmodule module,
                           const char *name) {
  return cuLibraryGetGlobal(address, bytes, as<CUlib_st>(module), name);
}

CUresult cuFuncGetAttribute(int *value, CUfunction_attribute attribute,
                            CUfunction function) {
  cudaFuncAttributes all{};
  if (const CUresult result = viaRuntime(cudaFuncGetAttributes, &all, function))
    return result;
  // By CUfunction_attribute.
  const std::array values{all.maxThreadsPerBlock,
                          int(all.sharedSizeBytes),
                          int(all.constSizeBytes),
                          int(all.localSizeBytes),
                          all.numRegs,
                          all.ptxVersion,
                          all.binaryVersion,
                          all.cacheModeCA,
                          all.maxDynamicSharedSizeBytes,
                          all.preferredShmemCarveout,
                          all.clusterDimMustBeSet,
                          all.requiredClusterWidth,
                          all.requiredClusterHeight,
                          all.requiredClusterDepth,
                          all.nonPortableClusterSizeAllowed,
                          all.clusterSchedulingPolicyPreference};
  if (!value || size_t(attribute) >= values.size())
    return CUDA_ERROR_INVALID_VALUE;
  *value = values[attribute];
  return CUDA_SUCCESS;
}

/// The largest block that gives the most threads a multiprocessor.
CUresult cuOccupancyMaxPotentialBlockSize(int *blocks, int *threads,
                                          CUfunction named,
                                          CUoccupancyB2DSize sharedBytesFor,
                                          size_t sharedBytes, int limit) {
  return driverCall([&](Session &session) {
    const Device &device = session.gpu.device;
    const CudaFunction &function = findFunction(session, named);
    const int most = std::min<int>(function.mostThreadsPerBlock(device),
                                   limit > 0 ? limit : INT_MAX);
    given(blocks) = given(threads) = 0;
    for (int size = most; size > 0; size = (size - 1) / 32 * 32)
      if (const int fit =
              device.multiprocessors *
              function.blocksPerSm(device, size,
                                   sharedBytesFor ? sharedBytesFor(size)
                                                  : sharedBytes);
          fit * size > *blocks * *threads) {
        *blocks = fit;
        *threads = size;
      }
  });
}

CUresult cuLaunchKernelEx(const CUlaunchConfig *asked, CUfunction function,
                          void **arguments, void **extra) {
  return driverCall([&](Session &session) {
    const CUlaunchConfig &from = given(asked);
    const cudaLaunchConfig_t config{
        {from.gridDimX, from.gridDimY, from.gridDimZ},
        {from.blockDimX, from.blockDimY, from.blockDimZ},
        from.sharedMemBytes,
        from.hStream,
        as<cudaLaunchAttribute>(from.attrs),
        from.numAttrs};
    submitKernel(session, function, config, arguments, extra);
  });
}

CUresult cuLaunchKernel(CUfunction function, unsigned gridX, unsigned gridY,
                        unsigned gridZ, unsigned blockX, unsigned blockY,
                        unsigned blockZ, unsigned sharedBytes, CUstream stream,
                        void **arguments, void **extra) {
  const CUlaunchConfig config{gridX,  gridY,  gridZ,       blockX,
                              blockY, blockZ, sharedBytes, stream};
  return cuLaunchKernelEx(&config, function, arguments, extra);
}

} // extern "C"

} // namespace gpufeat::standin
