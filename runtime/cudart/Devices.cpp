// Choosing the GPU, asking about it, its limits, and waiting for it.
#include "runtime/cudart/Properties.h"
#include "runtime/session/Call.h"

namespace gpufeat::standin {
namespace {

constexpr const char *kBusId = "0000:00:00.0";
/// By cudaLimit.
constexpr std::array<size_t, 7> kDefaultLimits{1024, 8650752, 8 << 20, 2,
                                               2048, 64,      0};

template <class T> cudaError_t answer(int device, T *result, T value) {
  return query([&](Session &) {
    requireDevice(device);
    given(result) = value;
  });
}

} // namespace

extern "C" {

cudaError_t cudaGetDeviceCount(int *count) { return answer(0, count, 1); }

cudaError_t cudaGetDevice(int *device) { return answer(0, device, 0); }

cudaError_t cudaSetDevice(int device) {
  return query([&](Session &) { requireDevice(device); });
}

cudaError_t cudaInitDevice(int device, unsigned, unsigned) {
  return cudaSetDevice(device);
}

cudaError_t cudaSetValidDevices(int *devices, int count) {
  return cudaSetDevice(devices && count > 0 ? devices[count - 1] : 0);
}

cudaError_t cudaChooseDevice(int *device, const cudaDeviceProp *) {
  return cudaGetDevice(device);
}

cudaError_t cudaDriverGetVersion(int *version) {
  // It starts no session: libraries ask this of a process that uses no GPU.
  if (!version)
    return lastError = cudaErrorInvalidValue;
  *version = CUDART_VERSION;
  return cudaSuccess;
}

cudaError_t cudaRuntimeGetVersion(int *version) {
  return cudaDriverGetVersion(version);
}

cudaError_t cudaGetDeviceProperties(cudaDeviceProp *properties, int device) {
  return query([&](Session &session) {
    requireDevice(device);
    writeProperties(session.gpu.device, 13, &given(properties));
  });
}

cudaError_t cudaDeviceGetAttribute(int *value, cudaDeviceAttr attribute,
                                   int device) {
  return query([&](Session &session) {
    requireDevice(device);
    given(value) = attributeOf(session.gpu.device, attribute);
  });
}

cudaError_t cudaDeviceGetTexture1DLinearMaxWidth(size_t *texels,
                                                 const cudaChannelFormatDesc *,
                                                 int device) {
  return query([&](Session &session) {
    requireDevice(device);
    given(texels) =
        attributeOf(session.gpu.device, cudaDevAttrMaxTexture1DLinearWidth);
  });
}

cudaError_t cudaDeviceGetPCIBusId(char *text, int room, int device) {
  return query([&](Session &) {
    requireDevice(device);
    require(text && room > 0);
    std::snprintf(text, room, "%s", kBusId);
  });
}

cudaError_t cudaDeviceGetByPCIBusId(int *device, const char *text) {
  return answer(text && std::strcmp(text, kBusId) == 0 ? 0 : -1, device, 0);
}

cudaError_t cudaDeviceCanAccessPeer(int *can, int device, int peer) {
  return answer(device | peer, can, 0);
}

/// The only GPU has no peer.
cudaError_t cudaDeviceEnablePeerAccess(int, unsigned) {
  return lastError = cudaErrorInvalidDevice;
}

cudaError_t cudaDeviceDisablePeerAccess(int) {
  return lastError = cudaErrorInvalidDevice;
}

cudaError_t cudaDeviceGetP2PAttribute(int *, cudaDeviceP2PAttr, int, int) {
  return lastError = cudaErrorInvalidDevice;
}

cudaError_t cudaSetDeviceFlags(unsigned flags) {
  return call([&](Session &session) { session.deviceFlags = flags; });
}

cudaError_t cudaGetDeviceFlags(unsigned *flags) {
  return call([&](Session &session) {
    given(flags) = session.deviceFlags | cudaDeviceMapHost;
  });
}

cudaError_t cudaDeviceSetLimit(cudaLimit limit, size_t value) {
  return call([&](Session &session) {
    require(size_t(limit) < kDefaultLimits.size(), cudaErrorUnsupportedLimit);
    session.limits[limit] = value;
  });
}

cudaError_t cudaDeviceGetLimit(size_t *value, cudaLimit limit) {
  return call([&](Session &session) {
    require(size_t(limit) < kDefaultLimits.size(), cudaErrorUnsupportedLimit);
    given(value) =
        session.limits.try_emplace(limit, kDefaultLimits[limit]).first->second;
  });
}

cudaError_t cudaDeviceSetCacheConfig(cudaFuncCache config) {
  return call([&](Session &session) { session.cacheConfig = config; });
}

cudaError_t cudaDeviceGetCacheConfig(cudaFuncCache *config) {
  return call([&](Session &session) { given(config) = session.cacheConfig; });
}

cudaError_t cudaDeviceGetSharedMemConfig(cudaSharedMemConfig *config) {
  return answer(0, config, cudaSharedMemBankSizeFourByte);
}

/// These four change nothing that is modelled.
cudaError_t cudaDeviceSetSharedMemConfig(cudaSharedMemConfig) {
  return stickyError();
}
cudaError_t cudaCtxResetPersistingL2Cache() { return stickyError(); }
GPUFEAT_EXPORT cudaError_t cudaProfilerStart() { return stickyError(); }
GPUFEAT_EXPORT cudaError_t cudaProfilerStop() { return stickyError(); }

cudaError_t cudaDeviceSynchronize() {
  return call([](Session &session) {
    for (const auto &each : session.captures)
      if (const auto capture = each.lock())
        capture->refuse(cudaErrorStreamCaptureUnsupported);
    session.synchroniseDevice();
  });
}

cudaError_t cudaDeviceReset() {
  return query([](Session &session) { session.reset(); });
}

} // extern "C"

} // namespace gpufeat::standin
