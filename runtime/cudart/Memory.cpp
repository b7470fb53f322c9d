// Allocating memory of each kind, pools, and asking about pointers.
#include "runtime/session/Call.h"

namespace gpufeat::standin {
namespace {

cudaError_t allocateAs(Placement placement, void **pointer, size_t bytes,
                       unsigned flags = 0) {
  return call([&](Session &session) {
    void *&result = given(pointer) = nullptr;
    result = session.buffers.allocate(bytes, placement, flags);
  });
}

cudaError_t freeAndWait(void *pointer, bool ofHost) {
  return call([&](Session &session) {
    session.buffers.free(pointer, ofHost);
    if (pointer)
      session.synchroniseDevice();
  });
}

void *allocateInStream(Session &session, Pool &pool, size_t bytes,
                       cudaStream_t stream) {
  if (!session.streamForWork(stream).capture)
    return session.buffers.allocateFrom(pool, bytes);
  const AllocationWork work{session.buffers.allocateForGraph(bytes)};
  session.submit(stream, work);
  return work.buffer->address;
}

/// Managed memory counts as being on the GPU, so moving it changes nothing.
cudaError_t hintAbout(const void *start, size_t bytes) {
  return call([&](Session &session) {
    const Allocation *allocation = session.gpu.memory.find(addressOf(start));
    require(allocation && allocation->holds(addressOf(start), bytes) &&
            allocation->placement == Placement::Managed);
  });
}

bool isHighMark(cudaMemPoolAttr attribute) {
  return attribute == cudaMemPoolAttrReservedMemHigh ||
         attribute == cudaMemPoolAttrUsedMemHigh;
}

} // namespace

extern "C" {

cudaError_t cudaMalloc(void **pointer, size_t bytes) {
  return allocateAs(Placement::Device, pointer, bytes);
}

cudaError_t cudaMallocManaged(void **pointer, size_t bytes, unsigned) {
  return allocateAs(Placement::Managed, pointer, bytes);
}

cudaError_t cudaHostAlloc(void **pointer, size_t bytes, unsigned flags) {
  return allocateAs(Placement::Host, pointer, bytes, flags);
}

cudaError_t cudaMallocHost(void **pointer, size_t bytes) {
  return cudaHostAlloc(pointer, bytes, cudaHostAllocDefault);
}

cudaError_t cudaMallocPitch(void **pointer, size_t *pitch, size_t width,
                            size_t height) {
  return call([&](Session &session) {
    constexpr size_t kUnit = emulator::DeviceMemory::kAlignment;
    const size_t rowBytes =
        productOf(width / kUnit + (width % kUnit != 0), kUnit);
    require(pointer && pitch);
    *pointer = session.buffers.allocate(productOf(rowBytes, height),
                                        Placement::Device);
    *pitch = rowBytes;
  });
}

cudaError_t cudaMalloc3D(cudaPitchedPtr *volume, cudaExtent extent) {
  if (!volume)
    return lastError = cudaErrorInvalidValue;
  *volume = {nullptr, 0, extent.width, extent.height};
  return cudaMallocPitch(&volume->ptr, &volume->pitch, extent.width,
                         productOf(extent.height, extent.depth));
}

cudaError_t cudaFree(void *pointer) { return freeAndWait(pointer, false); }

cudaError_t cudaFreeHost(void *pointer) { return freeAndWait(pointer, true); }

cudaError_t cudaHostRegister(void *start, size_t bytes, unsigned flags) {
  return call([&](Session &session) {
    session.buffers.registerHost(start, bytes, flags);
  });
}

cudaError_t cudaHostUnregister(void *start) {
  return call([&](Session &session) {
    // Afterwards nothing would know that its contents were not computed.
    session.gpu.checkHostVisible();
    session.buffers.unregisterHost(start);
  });
}

cudaError_t cudaHostGetDevicePointer(void **onDevice, void *onHost, unsigned) {
  return call([&](Session &session) {
    const Allocation *allocation = session.gpu.memory.find(addressOf(onHost));
    require(allocation && allocation->placement != Placement::Device);
    given(onDevice) = onHost;
  });
}

cudaError_t cudaHostGetFlags(unsigned *flags, void *pointer) {
  return call([&](Session &session) {
    given(flags) = session.buffers.hostFlags(pointer);
  });
}

cudaError_t cudaMemGetInfo(size_t *freeBytes, size_t *totalBytes) {
  return call([&](Session &session) {
    offer(freeBytes, session.buffers.freeBytes());
    offer(totalBytes, size_t(session.gpu.device.memoryBytes));
  });
}

cudaError_t cudaPointerGetAttributes(cudaPointerAttributes *attributes,
                                     const void *pointer) {
  return call([&](Session &session) {
    // Field by field, as CUDA 12's struct is shorter.
    cudaPointerAttributes &out = given(attributes);
    void *same = const_cast<void *>(pointer);
    const Allocation *allocation = session.gpu.memory.find(addressOf(pointer));
    out.type =
        !allocation ? cudaMemoryTypeUnregistered
        : allocation->placement == Placement::Device ? cudaMemoryTypeDevice
        : allocation->placement == Placement::Host   ? cudaMemoryTypeHost
                                                     : cudaMemoryTypeManaged;
    out.device = allocation ? 0 : cudaInvalidDeviceId;
    out.devicePointer = allocation ? same : nullptr;
    out.hostPointer = out.type == cudaMemoryTypeDevice ? nullptr : same;
  });
}

cudaError_t cudaGetSymbolAddress(void **address, const void *symbol) {
  return call([&](Session &session) {
    given(address) = registry().variableOf(session.loader, symbol).data();
  });
}

cudaError_t cudaGetSymbolSize(size_t *bytes, const void *symbol) {
  return call([&](Session &session) {
    given(bytes) = registry().variableOf(session.loader, symbol).bytes;
  });
}

cudaError_t cudaMemAdvise(const void *start, size_t bytes,
                          cudaMemoryAdvise advice, cudaMemLocation place) {
  if (const cudaError_t error = hintAbout(start, bytes))
    return error;
  return call([&](Session &session) {
    if (advice == cudaMemAdviseSetAccessedBy ||
        (advice == cudaMemAdviseSetPreferredLocation &&
         place.type != cudaMemLocationTypeDevice))
      session.sayOnce("cudaMemAdvise may keep managed memory on the host, but "
                      "it is timed as the GPU's: kernels that use it can take "
                      "far longer");
  });
}

cudaError_t cudaMemPrefetchAsync(const void *start, size_t bytes,
                                 cudaMemLocation, unsigned, cudaStream_t) {
  return hintAbout(start, bytes);
}

cudaError_t cudaMemDiscardBatchAsync(void **starts, size_t *bytes, size_t count,
                                     unsigned long long, cudaStream_t) {
  cudaError_t result = cudaSuccess;
  for (size_t index = 0; index < count && result == cudaSuccess; ++index)
    result = hintAbout(starts[index], bytes[index]);
  return result;
}

cudaError_t cudaMemPrefetchBatchAsync(void **starts, size_t *bytes,
                                      size_t count, cudaMemLocation *, size_t *,
                                      size_t, unsigned long long flags,
                                      cudaStream_t stream) {
  return cudaMemDiscardBatchAsync(starts, bytes, count, flags, stream);
}

cudaError_t cudaMemDiscardAndPrefetchBatchAsync(void **starts, size_t *bytes,
                                                size_t count, cudaMemLocation *,
                                                size_t *, size_t,
                                                unsigned long long flags,
                                                cudaStream_t stream) {
  return cudaMemDiscardBatchAsync(starts, bytes, count, flags, stream);
}

cudaError_t cudaStreamAttachMemAsync(cudaStream_t, void *start, size_t bytes,
                                     unsigned) {
  return hintAbout(start, bytes);
}

cudaError_t cudaMallocFromPoolAsync(void **pointer, size_t bytes,
                                    cudaMemPool_t pool, cudaStream_t stream) {
  return call([&](Session &session) {
    given(pointer) = allocateInStream(session, Pool::of(pool), bytes, stream);
  });
}

cudaError_t cudaMallocAsync(void **pointer, size_t bytes, cudaStream_t stream) {
  return call([&](Session &session) {
    given(pointer) =
        allocateInStream(session, *session.currentPool, bytes, stream);
  });
}

cudaError_t cudaFreeAsync(void *pointer, cudaStream_t stream) {
  return call(
      [&](Session &session) { session.submit(stream, FreeWork{pointer}); });
}

cudaError_t cudaDeviceGetDefaultMemPool(cudaMemPool_t *pool, int device) {
  return call([&](Session &session) {
    requireDevice(device);
    given(pool) = session.defaultPool->handle();
  });
}

cudaError_t cudaDeviceGetMemPool(cudaMemPool_t *pool, int device) {
  return call([&](Session &session) {
    requireDevice(device);
    given(pool) = session.currentPool->handle();
  });
}

cudaError_t cudaDeviceSetMemPool(int device, cudaMemPool_t pool) {
  return call([&](Session &session) {
    requireDevice(device);
    session.currentPool = Pool::of(pool).shared_from_this();
  });
}

cudaError_t cudaMemPoolCreate(cudaMemPool_t *pool,
                              const cudaMemPoolProps *properties) {
  return call([&](Session &session) {
    const Placement placement =
        given(properties).allocType == cudaMemAllocationTypeManaged
            ? Placement::Managed
        : properties->location.type == cudaMemLocationTypeDevice
            ? Placement::Device
            : Placement::Host;
    given(pool) = session.keep(std::make_shared<Pool>(placement));
  });
}

cudaError_t cudaMemPoolDestroy(cudaMemPool_t pool) {
  return call([&](Session &session) {
    if (session.currentPool->handle() == pool)
      session.currentPool = session.defaultPool;
    session.destroy<Pool>(pool);
  });
}

cudaError_t cudaMemPoolTrimTo(cudaMemPool_t pool, size_t) {
  return call([&](Session &) { Pool::of(pool); });
}

/// The one GPU can always reach a pool.
cudaError_t cudaMemPoolSetAccess(cudaMemPool_t pool, const cudaMemAccessDesc *,
                                 size_t) {
  return call([&](Session &) { Pool::of(pool); });
}

cudaError_t cudaMemPoolGetAccess(cudaMemAccessFlags *flags, cudaMemPool_t pool,
                                 cudaMemLocation *) {
  return call([&](Session &) {
    Pool::of(pool);
    given(flags) = cudaMemAccessFlagsProtReadWrite;
  });
}

cudaError_t cudaMemPoolSetAttribute(cudaMemPool_t handle,
                                    cudaMemPoolAttr attribute, void *value) {
  return call([&](Session &) {
    Pool &pool = Pool::of(handle);
    if (attribute < cudaMemPoolAttrReleaseThreshold)
      pool.settings[attribute] = given(static_cast<unsigned *>(value));
    else if (attribute == cudaMemPoolAttrReleaseThreshold)
      pool.settings[attribute] = given(static_cast<std::uint64_t *>(value));
    else if (isHighMark(attribute))
      pool.mostUsedBytes = pool.usedBytes;
    else
      require(false);
  });
}

cudaError_t cudaMemPoolGetAttribute(cudaMemPool_t handle,
                                    cudaMemPoolAttr attribute, void *value) {
  return call([&](Session &) {
    Pool &pool = Pool::of(handle);
    // The policies of reuse are ints, and start out allowed.
    if (attribute < cudaMemPoolAttrReleaseThreshold)
      given(static_cast<unsigned *>(value)) =
          pool.settings.try_emplace(attribute, 1).first->second;
    else
      given(static_cast<std::uint64_t *>(value)) =
          attribute == cudaMemPoolAttrReleaseThreshold
              ? pool.settings[attribute]
          : isHighMark(attribute) ? pool.mostUsedBytes
                                  : pool.usedBytes;
  });
}

} // extern "C"

} // namespace gpufeat::standin
