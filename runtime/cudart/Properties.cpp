// One table serves the attributes and cudaDeviceProp. Limits that a device's
// file lacks are those of an H100; what the stand-in cannot do is denied.
#include "runtime/cudart/Properties.h"

#include "models/base/Checksum.h"
#include "models/formats/recording/Rank.h"
#include "models/kernel/features/Occupancy.h"

namespace gpufeat::standin {
namespace {

/// How cudaDeviceProp holds an attribute, in CUDA 12 and 13 or in one of them.
enum class Field : std::uint8_t { Int, Size, IntOf12, IntOf13, Nowhere };

struct Property {
  Property(cudaDeviceAttr attribute, auto value, Field field = Field::Int)
      : attribute(attribute), value(static_cast<int>(value)), field(field) {}

  int attribute, value;
  Field field;
};

/// In the order of cudaDeviceProp, from `sharedMemPerBlock` on.
std::vector<Property> propertiesOf(const Device &device) {
  using enum Field;
  const unsigned major = device.architecture / 10;
  // Programs multiply these two for the peak bandwidth, which is all that is
  // known. The widths are the usual ones of HBM and of GDDR.
  const double busBits = device.fp32Lanes <= 2 * device.fp64Lanes ? 5120 : 384,
               memoryKhz = device.dramGbPerSecond * 1e6 / 2 / (busBits / 8);
  return {
      {cudaDevAttrMaxSharedMemoryPerBlock, kSharedBytesWithoutOptIn, Size},
      {cudaDevAttrMaxRegistersPerBlock, device.registersPerSm},
      {cudaDevAttrWarpSize, 32},
      {cudaDevAttrMaxPitch, INT32_MAX, Size},
      {cudaDevAttrMaxThreadsPerBlock, 1024},
      {cudaDevAttrMaxBlockDimX, 1024},
      {cudaDevAttrMaxBlockDimY, 1024},
      {cudaDevAttrMaxBlockDimZ, 64},
      {cudaDevAttrMaxGridDimX, INT32_MAX},
      {cudaDevAttrMaxGridDimY, 65535},
      {cudaDevAttrMaxGridDimZ, 65535},
      {cudaDevAttrClockRate, device.clockMhz * 1000, IntOf12},
      {cudaDevAttrTotalConstantMemory, 65536, Size},
      {cudaDevAttrComputeCapabilityMajor, major},
      {cudaDevAttrComputeCapabilityMinor, device.architecture % 10},
      {cudaDevAttrTextureAlignment, 512, Size},
      {cudaDevAttrTexturePitchAlignment, 32, Size},
      {cudaDevAttrGpuOverlap, 1, IntOf12},
      {cudaDevAttrMultiProcessorCount, device.multiprocessors},
      {cudaDevAttrKernelExecTimeout, 0, IntOf12},
      {cudaDevAttrIntegrated, 0},
      {cudaDevAttrCanMapHostMemory, 1},
      {cudaDevAttrComputeMode, 0, IntOf12},
      {cudaDevAttrMaxTexture1DWidth, 131072},
      {cudaDevAttrMaxTexture1DMipmappedWidth, 32768},
      {cudaDevAttrMaxTexture1DLinearWidth, 1 << 28, IntOf12},
      {cudaDevAttrMaxTexture2DWidth, 131072},
      {cudaDevAttrMaxTexture2DHeight, 65536},
      {cudaDevAttrMaxTexture2DMipmappedWidth, 32768},
      {cudaDevAttrMaxTexture2DMipmappedHeight, 32768},
      {cudaDevAttrMaxTexture2DLinearWidth, 131072},
      {cudaDevAttrMaxTexture2DLinearHeight, 65000},
      {cudaDevAttrMaxTexture2DLinearPitch, 2097120},
      {cudaDevAttrMaxTexture2DGatherWidth, 32768},
      {cudaDevAttrMaxTexture2DGatherHeight, 32768},
      {cudaDevAttrMaxTexture3DWidth, 16384},
      {cudaDevAttrMaxTexture3DHeight, 16384},
      {cudaDevAttrMaxTexture3DDepth, 16384},
      {cudaDevAttrMaxTexture3DWidthAlt, 8192},
      {cudaDevAttrMaxTexture3DHeightAlt, 8192},
      {cudaDevAttrMaxTexture3DDepthAlt, 32768},
      {cudaDevAttrMaxTextureCubemapWidth, 32768},
      {cudaDevAttrMaxTexture1DLayeredWidth, 32768},
      {cudaDevAttrMaxTexture1DLayeredLayers, 2048},
      {cudaDevAttrMaxTexture2DLayeredWidth, 32768},
      {cudaDevAttrMaxTexture2DLayeredHeight, 32768},
      {cudaDevAttrMaxTexture2DLayeredLayers, 2048},
      {cudaDevAttrMaxTextureCubemapLayeredWidth, 32768},
      {cudaDevAttrMaxTextureCubemapLayeredLayers, 2046},
      {cudaDevAttrMaxSurface1DWidth, 32768},
      {cudaDevAttrMaxSurface2DWidth, 131072},
      {cudaDevAttrMaxSurface2DHeight, 65536},
      {cudaDevAttrMaxSurface3DWidth, 16384},
      {cudaDevAttrMaxSurface3DHeight, 16384},
      {cudaDevAttrMaxSurface3DDepth, 16384},
      {cudaDevAttrMaxSurface1DLayeredWidth, 32768},
      {cudaDevAttrMaxSurface1DLayeredLayers, 2048},
      {cudaDevAttrMaxSurface2DLayeredWidth, 32768},
      {cudaDevAttrMaxSurface2DLayeredHeight, 32768},
      {cudaDevAttrMaxSurface2DLayeredLayers, 2048},
      {cudaDevAttrMaxSurfaceCubemapWidth, 32768},
      {cudaDevAttrMaxSurfaceCubemapLayeredWidth, 32768},
      {cudaDevAttrMaxSurfaceCubemapLayeredLayers, 2046},
      {cudaDevAttrSurfaceAlignment, 512, Size},
      {cudaDevAttrConcurrentKernels, 1},
      {cudaDevAttrEccEnabled, 1},
      {cudaDevAttrPciBusId, 0},
      {cudaDevAttrPciDeviceId, 0},
      {cudaDevAttrPciDomainId, 0},
      {cudaDevAttrTccDriver, 0},
      {cudaDevAttrAsyncEngineCount, 3},
      {cudaDevAttrUnifiedAddressing, 1},
      {cudaDevAttrMemoryClockRate, memoryKhz, IntOf12},
      {cudaDevAttrGlobalMemoryBusWidth, busBits},
      {cudaDevAttrL2CacheSize, device.l2Bytes},
      {cudaDevAttrMaxPersistingL2CacheSize,
       major >= 8 ? device.l2Bytes * 5 / 8 : 0},
      {cudaDevAttrMaxThreadsPerMultiProcessor, device.maxThreadsPerSm},
      {cudaDevAttrStreamPrioritiesSupported, 1},
      {cudaDevAttrGlobalL1CacheSupported, 1},
      {cudaDevAttrLocalL1CacheSupported, 1},
      {cudaDevAttrMaxSharedMemoryPerMultiprocessor, device.sharedBytesPerSm,
       Size},
      {cudaDevAttrMaxRegistersPerMultiprocessor, device.registersPerSm},
      {cudaDevAttrManagedMemory, 1},
      {cudaDevAttrIsMultiGpuBoard, 0},
      {cudaDevAttrMultiGpuBoardGroupID, 0},
      {cudaDevAttrHostNativeAtomicSupported, 0},
      {cudaDevAttrSingleToDoublePrecisionPerfRatio,
       device.fp32Lanes / device.fp64Lanes, IntOf12},
      {cudaDevAttrPageableMemoryAccess, 0},
      {cudaDevAttrConcurrentManagedAccess, 1},
      {cudaDevAttrComputePreemptionSupported, 1},
      {cudaDevAttrCanUseHostPointerForRegisteredMem, 1},
      {cudaDevAttrCooperativeLaunch, 1},
      // Cooperative launches on several GPUs.
      {cudaDevAttrReserved96, 0, IntOf12},
      {cudaDevAttrMaxSharedMemoryPerBlockOptin, device.maxSharedBytesPerBlock,
       Size},
      {cudaDevAttrPageableMemoryAccessUsesHostPageTables, 0},
      {cudaDevAttrDirectManagedMemAccessFromHost, 0},
      {cudaDevAttrMaxBlocksPerMultiprocessor, device.maxBlocksPerSm},
      {cudaDevAttrMaxAccessPolicyWindowSize, major >= 8 ? 134217728 : 0},
      {cudaDevAttrReservedSharedMemoryPerBlock,
       device.reservedSharedBytesPerBlock, Size},
      {cudaDevAttrHostRegisterSupported, 1},
      {cudaDevAttrSparseCudaArraySupported, 0},
      {cudaDevAttrHostRegisterReadOnlySupported, 1},
      {cudaDevAttrTimelineSemaphoreInteropSupported, 0},
      {cudaDevAttrMemoryPoolsSupported, 1},
      {cudaDevAttrGPUDirectRDMASupported, 0},
      {cudaDevAttrGPUDirectRDMAFlushWritesOptions, 0},
      {cudaDevAttrGPUDirectRDMAWritesOrdering, 0},
      {cudaDevAttrMemoryPoolSupportedHandleTypes, 0},
      {cudaDevAttrDeferredMappingCudaArraySupported, 0},
      {cudaDevAttrIpcEventSupport, 0},
      {cudaDevAttrClusterLaunch, major >= 9},
      // CudaFunction pointers that hold in every kernel.
      {cudaDevAttrReserved129, major >= 9},
      {cudaDevAttrNumaConfig, 0, IntOf13},
      {cudaDevAttrNumaId, -1, IntOf13},
      // Tensor maps.
      {cudaDevAttrReserved127, major >= 9, Nowhere},
      {cudaDevAttrMemSyncDomainCount, major >= 9 ? 4 : 1, Nowhere},
  };
}

} // namespace

int attributeOf(const Device &device, int attribute) {
  require(attribute > 0 && attribute < cudaDevAttrMax);
  static const std::vector<Property> kAll = propertiesOf(device);
  const auto found = std::ranges::find(kAll, attribute, &Property::attribute);
  return found == kAll.end() ? 0 : found->value;
}

cudaUUID_t uuidOf(const Device &device) {
  // Each rank has a GPU of its own.
  const std::array<std::uint64_t, 2> halves{
      checksum<std::uint64_t>(device.name), std::uint64_t(rankOfThisProcess())};
  return std::bit_cast<cudaUUID_t>(halves);
}

void writeProperties(const Device &device, unsigned cudaVersion, void *out) {
  constexpr std::size_t kBytesIn12 = 1032;
  cudaDeviceProp head{.uuid = uuidOf(device),
                      .totalGlobalMem = std::size_t(device.memoryBytes)};
  device.name.copy(head.name, sizeof head.name - 1);
  std::string bytes(reinterpret_cast<const char *>(&head),
                    offsetof(cudaDeviceProp, sharedMemPerBlock));
  const auto append = [&](auto value) {
    bytes.append(-bytes.size() % sizeof value, '\0');
    bytes.append(reinterpret_cast<const char *>(&value), sizeof value);
  };
  const Field own = cudaVersion == 12 ? Field::IntOf12 : Field::IntOf13;
  for (const Property &each : propertiesOf(device))
    if (each.field == Field::Size)
      append(std::size_t(each.value));
    else if (each.field == Field::Int || each.field == own)
      append(each.value);
  bytes.resize(cudaVersion == 12 ? kBytesIn12 : sizeof head);
  std::memcpy(out, bytes.data(), bytes.size());
}

} // namespace gpufeat::standin
