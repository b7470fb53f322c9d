// The driver's memory, copies and tensor maps.
#include "models/formats/launch/TensorMap.h"
#include "runtime/driver/Forward.h"
#include "runtime/session/Checks.h"

namespace gpufeat::standin {
namespace {

template <class Value>
CUresult fillWith(CUdeviceptr to, Value value, size_t count, CUstream stream) {
  return driverCall([&](Session &session) {
    session.submit(stream, checkFill(session.gpu,
                                     cudaMemsetParams{pointerTo(to), 0, value,
                                                      sizeof value, count, 1}));
  });
}

/// Gives zeros for memory that CUDA does not know.
void describePointer(Session &session, CUdeviceptr address,
                     CUpointer_attribute attribute, void *result) {
  const Allocation *found = session.gpu.memory.find(address);
  const Allocation allocation = found ? *found : Allocation{};
  const auto give = [&]<class T>(T value) {
    given(static_cast<T *>(result)) = found ? value : static_cast<T>(0);
  };
  CUcontext context = nullptr;
  switch (attribute) {
  case CU_POINTER_ATTRIBUTE_CONTEXT:
    cuCtxGetCurrent(&context);
    return give(context);
  case CU_POINTER_ATTRIBUTE_MEMORY_TYPE:
    return give(allocation.placement == Placement::Host ? CU_MEMORYTYPE_HOST
                                                        : CU_MEMORYTYPE_DEVICE);
  case CU_POINTER_ATTRIBUTE_DEVICE_POINTER:
    return give(address);
  case CU_POINTER_ATTRIBUTE_HOST_POINTER:
    return give(allocation.placement == Placement::Device ? 0 : address);
  case CU_POINTER_ATTRIBUTE_IS_MANAGED:
    return give(unsigned{allocation.placement == Placement::Managed});
  case CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL:
    return give(0);
  case CU_POINTER_ATTRIBUTE_RANGE_START_ADDR:
    return give(allocation.address);
  case CU_POINTER_ATTRIBUTE_RANGE_SIZE:
    return give(allocation.bytes);
  default:
    refuseUnsupported(session,
                      fmt::format("attribute {} of a pointer", int(attribute)));
  }
}

/// With the names that `TensorMap::of` looks for.
struct Tiling {
  CUtensorMapDataType tensorDataType;
  cuuint32_t tensorRank;
  void *globalAddress;
  const cuuint64_t *globalDim, *globalStrides;
  const cuuint32_t *boxDim, *elementStrides;
  CUtensorMapInterleave interleave;
  CUtensorMapSwizzle swizzle;
  CUtensorMapFloatOOBfill oobFill;
};

constexpr unsigned kTensorAlignment = 16;

/// The limits that cuda.h documents.
void checkTiling(const Tiling &asked) {
  const unsigned rank = asked.tensorRank;
  require(rank > 0 && rank <= TensorMap::kMaxRank && asked.globalDim &&
          asked.boxDim && asked.elementStrides &&
          (rank == 1 || asked.globalStrides) &&
          addressOf(asked.globalAddress) % kTensorAlignment == 0);
  for (unsigned axis = 0; axis < rank; ++axis)
    require(
        asked.globalDim[axis] - 1 <= UINT32_MAX &&
        asked.boxDim[axis] - 1 < 256 && asked.elementStrides[axis] - 1 < 8 &&
        (axis == 0 || asked.globalStrides[axis - 1] % kTensorAlignment == 0));
  const unsigned rowBytes =
      asked.boxDim[0] * TensorMap::kElementBytes[asked.tensorDataType];
  // A swizzle spans 32, 64 or 128 bytes.
  require(asked.interleave != CU_TENSOR_MAP_INTERLEAVE_NONE ||
          (rowBytes % kTensorAlignment == 0 &&
           (asked.swizzle == CU_TENSOR_MAP_SWIZZLE_NONE ||
            rowBytes <= 16U << std::min<unsigned>(asked.swizzle, 3))));
}

} // namespace

extern "C" {

CUresult cuMemAlloc(CUdeviceptr *address, size_t bytes) {
  return viaRuntime(cudaMalloc, as<void *>(address), bytes);
}

CUresult cuMemAllocManaged(CUdeviceptr *address, size_t bytes, unsigned flags) {
  return viaRuntime(cudaMallocManaged, as<void *>(address), bytes, flags);
}

CUresult cuMemAllocPitch(CUdeviceptr *address, size_t *pitch, size_t width,
                         size_t height, unsigned) {
  return viaRuntime(cudaMallocPitch, as<void *>(address), pitch, width, height);
}

CUresult cuMemAllocAsync(CUdeviceptr *address, size_t bytes, CUstream stream) {
  return viaRuntime(cudaMallocAsync, as<void *>(address), bytes, stream);
}

CUresult cuMemAllocHost(void **pointer, size_t bytes) {
  return viaRuntime(cudaMallocHost, pointer, bytes);
}

CUresult cuMemHostAlloc(void **pointer, size_t bytes, unsigned flags) {
  return viaRuntime(cudaHostAlloc, pointer, bytes, flags);
}

CUresult cuMemHostRegister(void *start, size_t bytes, unsigned flags) {
  return viaRuntime(cudaHostRegister, start, bytes, flags);
}

CUresult cuMemHostUnregister(void *start) {
  return viaRuntime(cudaHostUnregister, start);
}

CUresult cuMemHostGetDevicePointer(CUdeviceptr *address, void *pointer,
                                   unsigned flags) {
  return viaRuntime(cudaHostGetDevicePointer, as<void *>(address), pointer,
                    flags);
}

CUresult cuMemFree(CUdeviceptr address) {
  return viaRuntime(cudaFree, pointerTo(address));
}

CUresult cuMemFreeAsync(CUdeviceptr address, CUstream stream) {
  return viaRuntime(cudaFreeAsync, pointerTo(address), stream);
}

CUresult cuMemFreeHost(void *pointer) {
  return viaRuntime(cudaFreeHost, pointer);
}

CUresult cuMemGetInfo(size_t *freeBytes, size_t *totalBytes) {
  return viaRuntime(cudaMemGetInfo, freeBytes, totalBytes);
}

CUresult cuMemcpy(CUdeviceptr to, CUdeviceptr from, size_t bytes) {
  return viaRuntime(cudaMemcpy, pointerTo(to), pointerTo(from), bytes,
                    cudaMemcpyDefault);
}

CUresult cuMemcpyAsync(CUdeviceptr to, CUdeviceptr from, size_t bytes,
                       CUstream stream) {
  return viaRuntime(cudaMemcpyAsync, pointerTo(to), pointerTo(from), bytes,
                    cudaMemcpyDefault, stream);
}

CUresult cuMemcpyHtoD(CUdeviceptr to, const void *from, size_t bytes) {
  return viaRuntime(cudaMemcpy, pointerTo(to), from, bytes,
                    cudaMemcpyHostToDevice);
}

CUresult cuMemcpyHtoDAsync(CUdeviceptr to, const void *from, size_t bytes,
                           CUstream stream) {
  return viaRuntime(cudaMemcpyAsync, pointerTo(to), from, bytes,
                    cudaMemcpyHostToDevice, stream);
}

CUresult cuMemcpyDtoH(void *to, CUdeviceptr from, size_t bytes) {
  return viaRuntime(cudaMemcpy, to, pointerTo(from), bytes,
                    cudaMemcpyDeviceToHost);
}

CUresult cuMemcpyDtoHAsync(void *to, CUdeviceptr from, size_t bytes,
                           CUstream stream) {
  return viaRuntime(cudaMemcpyAsync, to, pointerTo(from), bytes,
                    cudaMemcpyDeviceToHost, stream);
}

CUresult cuMemcpyDtoD(CUdeviceptr to, CUdeviceptr from, size_t bytes) {
  return viaRuntime(cudaMemcpy, pointerTo(to), pointerTo(from), bytes,
                    cudaMemcpyDeviceToDevice);
}

CUresult cuMemcpyDtoDAsync(CUdeviceptr to, CUdeviceptr from, size_t bytes,
                           CUstream stream) {
  return viaRuntime(cudaMemcpyAsync, pointerTo(to), pointerTo(from), bytes,
                    cudaMemcpyDeviceToDevice, stream);
}

CUresult cuMemsetD8Async(CUdeviceptr to, unsigned char value, size_t count,
                         CUstream stream) {
  return fillWith(to, value, count, stream);
}

CUresult cuMemsetD8(CUdeviceptr to, unsigned char value, size_t count) {
  return fillWith(to, value, count, nullptr);
}

CUresult cuMemsetD16Async(CUdeviceptr to, unsigned short value, size_t count,
                          CUstream stream) {
  return fillWith(to, value, count, stream);
}

CUresult cuMemsetD16(CUdeviceptr to, unsigned short value, size_t count) {
  return fillWith(to, value, count, nullptr);
}

CUresult cuMemsetD32Async(CUdeviceptr to, unsigned value, size_t count,
                          CUstream stream) {
  return fillWith(to, value, count, stream);
}

CUresult cuMemsetD32(CUdeviceptr to, unsigned value, size_t count) {
  return fillWith(to, value, count, nullptr);
}

CUresult cuMemGetAddressRange(CUdeviceptr *start, size_t *bytes,
                              CUdeviceptr address) {
  return driverCall([&](Session &session) {
    const Allocation *allocation = session.gpu.memory.find(address);
    require(allocation != nullptr, cudaErrorSymbolNotFound);
    offer(start, allocation->address);
    offer(bytes, allocation->bytes);
  });
}

CUresult cuPointerGetAttributes(unsigned count, CUpointer_attribute *attributes,
                                void **results, CUdeviceptr address) {
  return driverCall([&](Session &session) {
    require(attributes && results);
    for (unsigned index = 0; index < count; ++index)
      describePointer(session, address, attributes[index], results[index]);
  });
}

/// Unlike the above, it refuses memory that CUDA does not know.
CUresult cuPointerGetAttribute(void *result, CUpointer_attribute attribute,
                               CUdeviceptr address) {
  return driverCall([&](Session &session) {
    require(session.gpu.memory.find(address) != nullptr);
    describePointer(session, address, attribute, result);
  });
}

/// The one attribute that can be set makes copies synchronous, as all are here.
CUresult cuPointerSetAttribute(const void *, CUpointer_attribute attribute,
                               CUdeviceptr) {
  return attribute == CU_POINTER_ATTRIBUTE_SYNC_MEMOPS
             ? CUDA_SUCCESS
             : CUDA_ERROR_INVALID_VALUE;
}

CUresult cuTensorMapEncodeTiled(
    CUtensorMap *encoded, CUtensorMapDataType type, cuuint32_t rank,
    void *start, const cuuint64_t *extents, const cuuint64_t *strides,
    const cuuint32_t *tile, const cuuint32_t *steps,
    CUtensorMapInterleave interleave, CUtensorMapSwizzle swizzle,
    CUtensorMapL2promotion, CUtensorMapFloatOOBfill fill) {
  return driverCall([&](Session &session) {
    if (unsigned(type) >= TensorMap::kElementBytes.size())
      refuseUnsupported(session, "a tensor map of packed elements");
    const Tiling tiling{type, rank,  start,      extents, strides,
                        tile, steps, interleave, swizzle, fill};
    checkTiling(tiling);
    const TensorMap map = TensorMap::of(tiling);
    std::memcpy(&(given(encoded) = {}), &map, sizeof map);
  });
}

CUresult cuTensorMapReplaceAddress(CUtensorMap *encoded, void *start) {
  return driverCall([&](Session &) {
    require(addressOf(start) % kTensorAlignment == 0);
    as<TensorMap>(&given(encoded))->address = addressOf(start);
  });
}

} // extern "C"

} // namespace gpufeat::standin
