// Arrays, and the objects through which kernels see textures and surfaces.
#include "models/emulator/memory/Texture.h"
#include "runtime/objects/Array.h"
#include "runtime/session/Call.h"

namespace gpufeat::standin {
namespace {

using emulator::Texture;

/// What CUDA 12's shorter cudaResourceDesc has too.
constexpr size_t kResourceBytes =
    offsetof(cudaResourceDesc, res) + sizeof(cudaResourceDesc::res.pitch2D);

Texture withFormat(Session &session, const cudaChannelFormatDesc &format) {
  if (format.f > cudaChannelFormatKindNone)
    refuseUnsupported(session,
                      "a packed, planar or compressed format of texels");
  const auto [x, y, z, w, kind] = format;
  const std::uint8_t channels = w != 0 ? 4 : y != 0 ? 2 : 1;
  require(kind != cudaChannelFormatKindNone &&
              (x == 32 || x == 16 ||
               (x == 8 && kind != cudaChannelFormatKindFloat)) &&
              y == (channels > 1 ? x : 0) && z == (channels > 2 ? x : 0) &&
              w == z,
          cudaErrorInvalidChannelDescriptor);
  return {.channel = static_cast<Texture::Channel>(kind),
          .channels = channels,
          .channelBytes = std::uint8_t(x / 8)};
}

Texture withResource(Session &session, const cudaResourceDesc &resource) {
  const auto describe = [&](const cudaChannelFormatDesc &format,
                            cudaPitchedPtr rows, size_t width, size_t planes) {
    Texture texture = withFormat(session, format);
    texture.address = addressOf(rows.ptr);
    texture.size = {std::uint32_t(width), std::uint32_t(rows.ysize),
                    std::uint32_t(planes)};
    texture.rowBytes = rows.pitch;
    texture.planeBytes = rows.pitch * rows.ysize;
    require(session.gpu.memory.find(texture.address) && width > 0 &&
            width <= UINT32_MAX && rows.ysize > 0 &&
            width * texelBytes(format) <= rows.pitch);
    return texture;
  };
  if (resource.resType == cudaResourceTypeArray) {
    const Array &array = Array::of(resource.res.array.array);
    return describe(array.format, array.pitched(), array.extent.width,
                    array.planes());
  }
  if (resource.resType == cudaResourceTypePitch2D) {
    const auto &[start, format, width, height, pitch] = resource.res.pitch2D;
    return describe(format, {start, pitch, 0, height}, width, 1);
  }
  require(resource.resType == cudaResourceTypeLinear);
  const auto &[start, format, bytes] = resource.res.linear;
  Texture texture =
      describe(format, {start, bytes, 0, 1},
               bytes / std::max<size_t>(texelBytes(format), 1), 1);
  texture.isLinearMemory = true;
  return texture;
}

std::uint64_t addTexture(Session &session, const cudaResourceDesc &resource,
                         const cudaTextureDesc &sampling) {
  Texture texture = withResource(session, resource);
  const bool isInteger = texture.channel != Texture::Channel::Float;
  texture.readsNormalised =
      isInteger && sampling.readMode == cudaReadModeNormalizedFloat;
  require(!texture.readsNormalised || texture.channelBytes < 4,
          cudaErrorInvalidNormSetting);
  if (!texture.isLinearMemory) {
    texture.filtersLinearly = sampling.filterMode == cudaFilterModeLinear;
    require(!texture.filtersLinearly || !isInteger || texture.readsNormalised,
            cudaErrorInvalidFilterSetting);
    texture.hasNormalisedCoordinates = sampling.normalizedCoords != 0;
    std::ranges::copy(sampling.borderColor, texture.border.begin());
    // Only normalised coordinates wrap or mirror.
    for (std::size_t axis = 0; axis < texture.edges.size(); ++axis)
      if (const cudaTextureAddressMode mode = sampling.addressMode[axis];
          texture.hasNormalisedCoordinates || mode == cudaAddressModeBorder)
        texture.edges[axis] = static_cast<Texture::Edge>(mode);
  }
  void *object = session.buffers.allocate(sizeof texture, Placement::Device);
  session.gpu.copy(object, &texture, sizeof texture);
  Session::TextureSource &source = session.textures[addressOf(object)];
  std::memcpy(&source.resource, &resource, kResourceBytes);
  source.sampling = sampling;
  return addressOf(object);
}

const Session::TextureSource &sourceOf(const Session &session,
                                       std::uint64_t object) {
  require(session.textures.contains(object));
  return session.textures.at(object);
}

} // namespace

extern "C" {

cudaChannelFormatDesc cudaCreateChannelDesc(int x, int y, int z, int w,
                                            cudaChannelFormatKind kind) {
  return {x, y, z, w, kind};
}

cudaError_t cudaMalloc3DArray(cudaArray_t *handle,
                              const cudaChannelFormatDesc *format,
                              cudaExtent extent, unsigned flags) {
  return call([&](Session &session) {
    require(handle && extent.width > 0);
    withFormat(session, given(format));
    const auto array = std::make_shared<Array>(*format, extent, flags);
    const size_t texels = productOf(
        productOf(extent.width, array->pitched().ysize), array->planes());
    array->data = session.buffers.allocate(
        productOf(texels, texelBytes(*format)), Placement::Device);
    *handle = session.keep(array);
  });
}

cudaError_t cudaMallocArray(cudaArray_t *handle,
                            const cudaChannelFormatDesc *format, size_t width,
                            size_t height, unsigned flags) {
  return cudaMalloc3DArray(handle, format, {width, height, 0}, flags);
}

cudaError_t cudaFreeArray(cudaArray_t array) {
  return call([&](Session &session) {
    if (!array)
      return;
    session.buffers.free(Array::of(array).data, false);
    session.destroy<Array>(array);
  });
}

cudaError_t cudaArrayGetInfo(cudaChannelFormatDesc *format, cudaExtent *extent,
                             unsigned *flags, cudaArray_t handle) {
  return call([&](Session &) {
    const Array &array = Array::of(handle);
    offer(format, array.format);
    offer(extent, array.extent);
    offer(flags, array.flags);
  });
}

cudaError_t cudaGetChannelDesc(cudaChannelFormatDesc *format,
                               cudaArray_const_t array) {
  return call([&](Session &) { given(format) = Array::of(array).format; });
}

cudaError_t cudaCreateTextureObject(cudaTextureObject_t *object,
                                    const cudaResourceDesc *resource,
                                    const cudaTextureDesc *sampling,
                                    const cudaResourceViewDesc *view) {
  return call([&](Session &session) {
    if (view || given(sampling).sRGB != 0)
      refuseUnsupported(session, "a texture with a resource view or in sRGB");
    given(object) = addTexture(session, given(resource), *sampling);
  });
}

cudaError_t cudaCreateSurfaceObject(cudaSurfaceObject_t *object,
                                    const cudaResourceDesc *resource) {
  return call([&](Session &session) {
    require(given(resource).resType == cudaResourceTypeArray);
    given(object) = addTexture(session, *resource, {});
  });
}

cudaError_t cudaDestroyTextureObject(cudaTextureObject_t object) {
  return call([&](Session &session) {
    require(object == 0 || session.textures.erase(object) != 0);
    session.buffers.free(pointerTo(object), false);
  });
}

cudaError_t cudaDestroySurfaceObject(cudaSurfaceObject_t object) {
  return cudaDestroyTextureObject(object);
}

cudaError_t cudaGetTextureObjectResourceDesc(cudaResourceDesc *resource,
                                             cudaTextureObject_t object) {
  return call([&](Session &session) {
    std::memcpy(&given(resource), &sourceOf(session, object).resource,
                kResourceBytes);
  });
}

cudaError_t cudaGetSurfaceObjectResourceDesc(cudaResourceDesc *resource,
                                             cudaSurfaceObject_t object) {
  return cudaGetTextureObjectResourceDesc(resource, object);
}

cudaError_t cudaGetTextureObjectTextureDesc(cudaTextureDesc *sampling,
                                            cudaTextureObject_t object) {
  return call([&](Session &session) {
    given(sampling) = sourceOf(session, object).sampling;
  });
}

} // extern "C"

} // namespace gpufeat::standin
