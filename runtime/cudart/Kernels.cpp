// Launching kernels, their attributes and occupancy, and loading libraries.
#include "models/base/Files.h"
#include "runtime/session/Call.h"
#include "runtime/session/Checks.h"

namespace gpufeat::standin {
namespace {

Module &loadedModule(cudaLibrary_t library) {
  Module &module = Module::of(library);
  require(!module.isUnloaded, cudaErrorInvalidResourceHandle);
  return module;
}

cudaLibrary_t loadLibrary(Session &session, std::string source,
                          std::string image) {
  require(isDeviceCodeContainer(image) || image.starts_with(kLinkedMark),
          cudaErrorInvalidKernelImage);
  Module &module = registry().addModule(std::move(source));
  module.addCopy(std::move(image));
  // A loaded module's errors belong to this call.
  module.units(session.loader);
  return reinterpret_cast<cudaLibrary_t>(module.handle());
}

} // namespace

extern "C" {

cudaError_t cudaLaunchKernelExC(const cudaLaunchConfig_t *config,
                                const void *function, void **arguments) {
  return call([&](Session &session) {
    submitKernel(session, function, given(config), arguments);
  });
}

cudaError_t cudaLaunchKernel(const void *function, dim3 grid, dim3 block,
                             void **arguments, size_t sharedBytes,
                             cudaStream_t stream) {
  const cudaLaunchConfig_t config{grid, block, sharedBytes, stream};
  return cudaLaunchKernelExC(&config, function, arguments);
}

cudaError_t cudaLaunchCooperativeKernel(const void *function, dim3 grid,
                                        dim3 block, void **arguments,
                                        size_t sharedBytes,
                                        cudaStream_t stream) {
  cudaLaunchAttribute attribute{cudaLaunchAttributeCooperative};
  attribute.val.cooperative = 1;
  const cudaLaunchConfig_t config{grid,   block,      sharedBytes,
                                  stream, &attribute, 1};
  return cudaLaunchKernelExC(&config, function, arguments);
}

cudaError_t cudaGetKernel(cudaKernel_t *kernel, const void *stub) {
  return query(
      [&](Session &) { given(kernel) = registry().functionOf(stub).handle(); });
}

cudaError_t cudaGetFuncBySymbol(cudaFunction_t *function, const void *stub) {
  return cudaGetKernel(reinterpret_cast<cudaKernel_t *>(function), stub);
}

cudaError_t cudaFuncGetName(const char **name, const void *function) {
  return call([&](Session &) {
    given(name) = registry().functionOf(function).name.c_str();
  });
}

cudaError_t cudaFuncGetParamInfo(const void *named, size_t index,
                                 size_t *offset, size_t *bytes) {
  return call([&](Session &session) {
    const CudaFunction &function = findFunction(session, named);
    require(index < function.parameterOffsets.size());
    offer(offset, function.parameterOffsets[index]);
    offer(bytes, function.kernel().parameters[index].bytes);
  });
}

cudaError_t cudaFuncGetAttributes(cudaFuncAttributes *attributes,
                                  const void *named) {
  return call([&](Session &session) {
    const CudaFunction &function = findFunction(session, named);
    const Kernel &kernel = function.kernel();
    const CudaFunction::Settings &settings = function.settings;
    const auto [x, y, z] =
        kernel.cluster[0] != 0 ? kernel.cluster : settings.cluster;
    std::size_t constantBytes = 0;
    for (const Variable &variable : kernel.program->variables)
      constantBytes += variable.space == Space::Constant ? variable.bytes : 0;
    given(attributes) = {
        .sharedSizeBytes = function.uses.staticSharedBytes,
        .constSizeBytes = constantBytes,
        .localSizeBytes = function.uses.stackBytes,
        .maxThreadsPerBlock =
            int(function.mostThreadsPerBlock(session.gpu.device)),
        .numRegs = int(function.uses.registers),
        .ptxVersion = int(function.ptxArchitecture),
        .binaryVersion = int(kernel.architecture),
        .maxDynamicSharedSizeBytes = int(function.mostDynamicSharedBytes()),
        .preferredShmemCarveout = settings.carveOut,
        .clusterDimMustBeSet = kernel.cluster[0] != 0,
        .requiredClusterWidth = int(x),
        .requiredClusterHeight = int(y),
        .requiredClusterDepth = int(z),
        .clusterSchedulingPolicyPreference = settings.clusterPolicy,
        .nonPortableClusterSizeAllowed = settings.allowsLargeClusters};
  });
}

cudaError_t cudaFuncSetAttribute(const void *named, cudaFuncAttribute attribute,
                                 int value) {
  return call([&](Session &session) {
    CudaFunction &function = findFunction(session, named);
    CudaFunction::Settings &settings = function.settings;
    switch (attribute) {
    case cudaFuncAttributeMaxDynamicSharedMemorySize:
      require(value >= 0 && unsigned(value) + function.uses.staticSharedBytes <=
                                session.gpu.device.maxSharedBytesPerBlock);
      settings.dynamicSharedBytes = value;
      break;
    case cudaFuncAttributePreferredSharedMemoryCarveout:
      require(value >= cudaSharedmemCarveoutDefault &&
              value <= cudaSharedmemCarveoutMaxShared);
      settings.carveOut = value;
      break;
    case cudaFuncAttributeRequiredClusterWidth:
    case cudaFuncAttributeRequiredClusterHeight:
    case cudaFuncAttributeRequiredClusterDepth:
      require(value >= 0);
      require(function.kernel().cluster[0] == 0, cudaErrorNotPermitted);
      settings.cluster[attribute - cudaFuncAttributeRequiredClusterWidth] =
          value;
      break;
    case cudaFuncAttributeNonPortableClusterSizeAllowed:
      settings.allowsLargeClusters = value != 0;
      break;
    case cudaFuncAttributeClusterSchedulingPolicyPreference:
      settings.clusterPolicy = value;
      break;
    default:
      require(false);
    }
  });
}

cudaError_t cudaKernelSetAttributeForDevice(cudaKernel_t kernel,
                                            cudaFuncAttribute attribute,
                                            int value, int device) {
  return device == 0 ? cudaFuncSetAttribute(kernel, attribute, value)
                     : lastError = cudaErrorInvalidDevice;
}

/// These two are only hints to a GPU.
cudaError_t cudaFuncSetCacheConfig(const void *function, cudaFuncCache) {
  return call([&](Session &) { registry().functionOf(function); });
}

cudaError_t cudaFuncSetSharedMemConfig(const void *function,
                                       cudaSharedMemConfig) {
  return cudaFuncSetCacheConfig(function, cudaFuncCachePreferNone);
}

cudaError_t cudaOccupancyMaxActiveBlocksPerMultiprocessor(int *blocks,
                                                          const void *named,
                                                          int threads,
                                                          size_t sharedBytes) {
  return call([&](Session &session) {
    require(threads > 0);
    const CudaFunction &function = findFunction(session, named);
    given(blocks) =
        sharedBytes > function.mostDynamicSharedBytes()
            ? 0
            : function.blocksPerSm(session.gpu.device, threads, sharedBytes);
  });
}

cudaError_t cudaOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(
    int *blocks, const void *function, int threads, size_t sharedBytes,
    unsigned) {
  return cudaOccupancyMaxActiveBlocksPerMultiprocessor(blocks, function,
                                                       threads, sharedBytes);
}

cudaError_t cudaOccupancyAvailableDynamicSMemPerBlock(size_t *sharedBytes,
                                                      const void *named,
                                                      int blocks, int threads) {
  return call([&](Session &session) {
    const CudaFunction &function = findFunction(session, named);
    const auto fits = [&](std::uint64_t bytes) {
      return int(function.blocksPerSm(session.gpu.device, threads, bytes)) >=
             blocks;
    };
    require(blocks > 0 && threads > 0 && fits(0));
    std::uint64_t most = 0;
    for (std::uint64_t step = 1 << 20; step > 0; step /= 2)
      if (most + step <= function.mostDynamicSharedBytes() && fits(most + step))
        most += step;
    given(sharedBytes) = most;
  });
}

cudaError_t cudaOccupancyMaxPotentialClusterSize(int *blocks, const void *named,
                                                 const cudaLaunchConfig_t *) {
  return call([&](Session &session) {
    const CudaFunction &function = findFunction(session, named);
    const std::uint64_t fixed = clusterOf(function.kernel(), {}).volume();
    given(blocks) =
        fixed > 1 ? fixed : function.largestCluster(session.gpu.device);
  });
}

/// A GPU may hold a few less: a cluster must lie within one group of
/// multiprocessors, and a device's file does not list those.
cudaError_t cudaOccupancyMaxActiveClusters(int *clusters, const void *named,
                                           const cudaLaunchConfig_t *config) {
  return call([&](Session &session) {
    const Device &device = session.gpu.device;
    const CudaFunction &function = findFunction(session, named);
    const Launch launch = shapeOf(function, given(config));
    const std::uint64_t blocks = clusterOf(function.kernel(), launch).volume();
    require(blocks > 0 && blocks <= function.largestCluster(device),
            cudaErrorInvalidClusterSize);
    given(clusters) = device.multiprocessors / blocks *
                      function.blocksPerSm(device, launch.block.volume(),
                                           launch.dynamicSharedBytes);
  });
}

cudaError_t cudaLibraryLoadData(cudaLibrary_t *library, const void *image,
                                cudaJitOption *, void **, unsigned,
                                cudaLibraryOption *, void **, unsigned) {
  return call([&](Session &session) {
    require(library && image);
    *library = loadLibrary(session, fileHolding(image),
                           std::string(bytesOfImage(image)));
  });
}

cudaError_t cudaLibraryLoadFromFile(cudaLibrary_t *library, const char *path,
                                    cudaJitOption *, void **, unsigned,
                                    cudaLibraryOption *, void **, unsigned) {
  return call([&](Session &session) {
    require(library && path);
    *library = loadLibrary(session, absolutePath(path), readImageFile(path));
  });
}

cudaError_t cudaLibraryUnload(cudaLibrary_t library) {
  return call(
      [&](Session &session) { loadedModule(library).unload(session.loader); });
}

cudaError_t cudaLibraryGetKernel(cudaKernel_t *kernel, cudaLibrary_t library,
                                 const char *name) {
  return call([&](Session &session) {
    require(kernel && name);
    Module &module = loadedModule(library);
    // Without PTX nothing lists the kernels; their first use says so.
    require(module.units(session.loader).empty() ||
                std::ranges::count(module.kernelNames(session.loader), name) >
                    0,
            cudaErrorSymbolNotFound);
    *kernel = module.function(name).handle();
  });
}

cudaError_t cudaLibraryGetGlobal(void **address, size_t *bytes,
                                 cudaLibrary_t library, const char *name) {
  return call([&](Session &session) {
    const Allocation *variable =
        loadedModule(library).variable(session.loader, &given(name));
    require(variable != nullptr, cudaErrorSymbolNotFound);
    offer(address, variable->data());
    offer(bytes, variable->bytes);
  });
}

cudaError_t cudaLibraryGetManaged(void **address, size_t *bytes,
                                  cudaLibrary_t library, const char *name) {
  return cudaLibraryGetGlobal(address, bytes, library, name);
}

cudaError_t cudaLibraryGetKernelCount(unsigned *count, cudaLibrary_t library) {
  return call([&](Session &session) {
    given(count) = loadedModule(library).kernelNames(session.loader).size();
  });
}

cudaError_t cudaLibraryEnumerateKernels(cudaKernel_t *kernels, unsigned count,
                                        cudaLibrary_t library) {
  return call([&](Session &session) {
    Module &module = loadedModule(library);
    const std::vector<std::string> names = module.kernelNames(session.loader);
    for (std::size_t index = 0; index < count && index < names.size(); ++index)
      (&given(kernels))[index] = module.function(names[index]).handle();
  });
}

} // extern "C"

} // namespace gpufeat::standin
