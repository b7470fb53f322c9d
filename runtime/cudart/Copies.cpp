// Every form of copy and fill, each brought into the three-dimensional one.
#include "runtime/objects/Array.h"
#include "runtime/session/Call.h"
#include "runtime/session/Checks.h"

namespace gpufeat::standin {
namespace {

constexpr std::optional<cudaStream_t> kBlocking;

/// `describe` gives a cudaMemcpy3DParms.
template <class Describe>
cudaError_t copyIn(std::optional<cudaStream_t> stream, Describe describe) {
  return call([&](Session &session) {
    const CopyWork work = checkCopy(session.gpu, describe(session));
    session.submit(stream.value_or(nullptr), work);
    if (!stream && work.asked.kind != cudaMemcpyDeviceToDevice)
      session.synchronise(session.stream(nullptr));
  });
}

cudaPitchedPtr rowsAt(const void *start, size_t pitch, size_t width) {
  require(width <= pitch, cudaErrorInvalidPitchValue);
  return {const_cast<void *>(start), pitch};
}

/// `x` and `width` count bytes.
cudaPitchedPtr rowsIn(cudaArray_const_t array, size_t x, size_t y,
                      size_t width) {
  const cudaPitchedPtr whole = Array::of(array).pitched();
  require(x <= whole.pitch && width <= whole.pitch - x && y < whole.ysize);
  return {static_cast<char *>(whole.ptr) + y * whole.pitch + x, whole.pitch};
}

cudaMemcpy3DParms planeCopy(cudaPitchedPtr to, cudaPitchedPtr from,
                            size_t width, size_t height, cudaMemcpyKind kind) {
  return {
      .srcPtr = from, .dstPtr = to, .extent = {width, height, 1}, .kind = kind};
}

cudaMemcpy3DParms betweenPeers(int to, int from,
                               const cudaMemcpy3DParms &copy) {
  requireDevice(to);
  requireDevice(from);
  return copy;
}

cudaMemcpy3DParms peerCopy(const cudaMemcpy3DPeerParms &asked) {
  return betweenPeers(asked.dstDevice, asked.srcDevice,
                      {asked.srcArray, asked.srcPos, asked.srcPtr,
                       asked.dstArray, asked.dstPos, asked.dstPtr, asked.extent,
                       cudaMemcpyDeviceToDevice});
}

cudaMemcpy3DParms batchedCopy(const cudaMemcpy3DBatchOp &asked) {
  size_t elementBytes = 1;
  for (const cudaMemcpy3DOperand &side : {asked.src, asked.dst})
    if (side.type == cudaMemcpyOperandTypeArray)
      elementBytes = texelBytes(Array::of(side.op.array.array).format);
  const auto place = [&](const cudaMemcpy3DOperand &side, cudaArray_t &array,
                         cudaPos &corner, cudaPitchedPtr &memory) {
    if (side.type == cudaMemcpyOperandTypeArray) {
      const auto [x, y, z] = side.op.array.offset;
      array = side.op.array.array;
      corner = {x, y, z};
      return;
    }
    // A length of 0 stands for the extent's.
    const auto &[start, row, rows, location] = side.op.ptr;
    memory = {start, (row != 0 ? row : asked.extent.width) * elementBytes, 0,
              rows != 0 ? rows : asked.extent.height};
  };
  cudaMemcpy3DParms copy{.extent = asked.extent, .kind = cudaMemcpyDefault};
  place(asked.src, copy.srcArray, copy.srcPos, copy.srcPtr);
  place(asked.dst, copy.dstArray, copy.dstPos, copy.dstPtr);
  return copy;
}

} // namespace

extern "C" {

cudaError_t cudaMemcpy(void *to, const void *from, size_t bytes,
                       cudaMemcpyKind kind) {
  return copyIn(kBlocking,
                [&](Session &) { return linearCopy(to, from, bytes, kind); });
}

cudaError_t cudaMemcpyAsync(void *to, const void *from, size_t bytes,
                            cudaMemcpyKind kind, cudaStream_t stream) {
  return copyIn(stream,
                [&](Session &) { return linearCopy(to, from, bytes, kind); });
}

cudaError_t cudaMemcpyPeer(void *to, int toDevice, const void *from,
                           int fromDevice, size_t bytes) {
  return copyIn(kBlocking, [&](Session &) {
    return betweenPeers(toDevice, fromDevice,
                        linearCopy(to, from, bytes, cudaMemcpyDeviceToDevice));
  });
}

cudaError_t cudaMemcpyPeerAsync(void *to, int toDevice, const void *from,
                                int fromDevice, size_t bytes,
                                cudaStream_t stream) {
  return copyIn(stream, [&](Session &) {
    return betweenPeers(toDevice, fromDevice,
                        linearCopy(to, from, bytes, cudaMemcpyDeviceToDevice));
  });
}

cudaError_t cudaMemcpyToSymbol(const void *symbol, const void *from,
                               size_t bytes, size_t offset,
                               cudaMemcpyKind kind) {
  return copyIn(kBlocking, [&](Session &session) {
    return copyToSymbol(session, symbol, from, bytes, offset, kind);
  });
}

cudaError_t cudaMemcpyToSymbolAsync(const void *symbol, const void *from,
                                    size_t bytes, size_t offset,
                                    cudaMemcpyKind kind, cudaStream_t stream) {
  return copyIn(stream, [&](Session &session) {
    return copyToSymbol(session, symbol, from, bytes, offset, kind);
  });
}

cudaError_t cudaMemcpyFromSymbol(void *to, const void *symbol, size_t bytes,
                                 size_t offset, cudaMemcpyKind kind) {
  return copyIn(kBlocking, [&](Session &session) {
    return copyFromSymbol(session, to, symbol, bytes, offset, kind);
  });
}

cudaError_t cudaMemcpyFromSymbolAsync(void *to, const void *symbol,
                                      size_t bytes, size_t offset,
                                      cudaMemcpyKind kind,
                                      cudaStream_t stream) {
  return copyIn(stream, [&](Session &session) {
    return copyFromSymbol(session, to, symbol, bytes, offset, kind);
  });
}

cudaError_t cudaMemcpy2D(void *to, size_t toPitch, const void *from,
                         size_t fromPitch, size_t width, size_t height,
                         cudaMemcpyKind kind) {
  return copyIn(kBlocking, [&](Session &) {
    return planeCopy(rowsAt(to, toPitch, width), rowsAt(from, fromPitch, width),
                     width, height, kind);
  });
}

cudaError_t cudaMemcpy2DAsync(void *to, size_t toPitch, const void *from,
                              size_t fromPitch, size_t width, size_t height,
                              cudaMemcpyKind kind, cudaStream_t stream) {
  return copyIn(stream, [&](Session &) {
    return planeCopy(rowsAt(to, toPitch, width), rowsAt(from, fromPitch, width),
                     width, height, kind);
  });
}

cudaError_t cudaMemcpy2DToArray(cudaArray_t to, size_t x, size_t y,
                                const void *from, size_t pitch, size_t width,
                                size_t height, cudaMemcpyKind kind) {
  return copyIn(kBlocking, [&](Session &) {
    return planeCopy(rowsIn(to, x, y, width), rowsAt(from, pitch, width), width,
                     height, kind);
  });
}

cudaError_t cudaMemcpy2DToArrayAsync(cudaArray_t to, size_t x, size_t y,
                                     const void *from, size_t pitch,
                                     size_t width, size_t height,
                                     cudaMemcpyKind kind, cudaStream_t stream) {
  return copyIn(stream, [&](Session &) {
    return planeCopy(rowsIn(to, x, y, width), rowsAt(from, pitch, width), width,
                     height, kind);
  });
}

cudaError_t cudaMemcpy2DFromArray(void *to, size_t pitch,
                                  cudaArray_const_t from, size_t x, size_t y,
                                  size_t width, size_t height,
                                  cudaMemcpyKind kind) {
  return copyIn(kBlocking, [&](Session &) {
    return planeCopy(rowsAt(to, pitch, width), rowsIn(from, x, y, width), width,
                     height, kind);
  });
}

cudaError_t cudaMemcpy2DFromArrayAsync(void *to, size_t pitch,
                                       cudaArray_const_t from, size_t x,
                                       size_t y, size_t width, size_t height,
                                       cudaMemcpyKind kind,
                                       cudaStream_t stream) {
  return copyIn(stream, [&](Session &) {
    return planeCopy(rowsAt(to, pitch, width), rowsIn(from, x, y, width), width,
                     height, kind);
  });
}

cudaError_t cudaMemcpy2DArrayToArray(cudaArray_t to, size_t toX, size_t toY,
                                     cudaArray_const_t from, size_t fromX,
                                     size_t fromY, size_t width, size_t height,
                                     cudaMemcpyKind kind) {
  return copyIn(kBlocking, [&](Session &) {
    return planeCopy(rowsIn(to, toX, toY, width),
                     rowsIn(from, fromX, fromY, width), width, height, kind);
  });
}

cudaError_t cudaMemcpyToArray(cudaArray_t to, size_t x, size_t y,
                              const void *from, size_t bytes,
                              cudaMemcpyKind kind) {
  return copyIn(kBlocking, [&](Session &) {
    return linearCopy(rowsIn(to, x, y, 0).ptr, from, bytes, kind);
  });
}

cudaError_t cudaMemcpyToArrayAsync(cudaArray_t to, size_t x, size_t y,
                                   const void *from, size_t bytes,
                                   cudaMemcpyKind kind, cudaStream_t stream) {
  return copyIn(stream, [&](Session &) {
    return linearCopy(rowsIn(to, x, y, 0).ptr, from, bytes, kind);
  });
}

cudaError_t cudaMemcpyFromArray(void *to, cudaArray_const_t from, size_t x,
                                size_t y, size_t bytes, cudaMemcpyKind kind) {
  return copyIn(kBlocking, [&](Session &) {
    return linearCopy(to, rowsIn(from, x, y, 0).ptr, bytes, kind);
  });
}

cudaError_t cudaMemcpyFromArrayAsync(void *to, cudaArray_const_t from, size_t x,
                                     size_t y, size_t bytes,
                                     cudaMemcpyKind kind, cudaStream_t stream) {
  return copyIn(stream, [&](Session &) {
    return linearCopy(to, rowsIn(from, x, y, 0).ptr, bytes, kind);
  });
}

cudaError_t cudaMemcpyArrayToArray(cudaArray_t to, size_t toX, size_t toY,
                                   cudaArray_const_t from, size_t fromX,
                                   size_t fromY, size_t bytes,
                                   cudaMemcpyKind kind) {
  return copyIn(kBlocking, [&](Session &) {
    return linearCopy(rowsIn(to, toX, toY, 0).ptr,
                      rowsIn(from, fromX, fromY, 0).ptr, bytes, kind);
  });
}

cudaError_t cudaMemcpy3D(const cudaMemcpy3DParms *asked) {
  return copyIn(kBlocking, [&](Session &) { return given(asked); });
}

cudaError_t cudaMemcpy3DAsync(const cudaMemcpy3DParms *asked,
                              cudaStream_t stream) {
  return copyIn(stream, [&](Session &) { return given(asked); });
}

cudaError_t cudaMemcpy3DPeer(const cudaMemcpy3DPeerParms *asked) {
  return copyIn(kBlocking, [&](Session &) { return peerCopy(given(asked)); });
}

cudaError_t cudaMemcpy3DPeerAsync(const cudaMemcpy3DPeerParms *asked,
                                  cudaStream_t stream) {
  return copyIn(stream, [&](Session &) { return peerCopy(given(asked)); });
}

cudaError_t cudaMemcpyBatchAsync(void *const *to, const void *const *from,
                                 const size_t *bytes, size_t count,
                                 cudaMemcpyAttributes *, size_t *, size_t,
                                 cudaStream_t stream) {
  return call([&](Session &session) {
    require(to && from && bytes);
    for (size_t index = 0; index < count; ++index)
      session.submit(
          stream,
          checkCopy(session.gpu, linearCopy(to[index], from[index],
                                            bytes[index], cudaMemcpyDefault)));
  });
}

cudaError_t cudaMemcpy3DBatchAsync(size_t count, cudaMemcpy3DBatchOp *copies,
                                   unsigned long long, cudaStream_t stream) {
  return call([&](Session &session) {
    for (const cudaMemcpy3DBatchOp &each : std::span(&given(copies), count))
      session.submit(stream, checkCopy(session.gpu, batchedCopy(each)));
  });
}

cudaError_t cudaMemset3DAsync(cudaPitchedPtr to, int value, cudaExtent extent,
                              cudaStream_t stream) {
  return call([&](Session &session) {
    const Box box{static_cast<char *>(to.ptr), to.pitch, to.pitch * to.ysize};
    session.submit(
        stream, checkFill(session.gpu, FillWork{box, extent, unsigned(value)}));
  });
}

cudaError_t cudaMemset2DAsync(void *to, size_t pitch, int value, size_t width,
                              size_t height, cudaStream_t stream) {
  return cudaMemset3DAsync({to, pitch, width, height}, value,
                           {width, height, 1}, stream);
}

cudaError_t cudaMemsetAsync(void *to, int value, size_t bytes,
                            cudaStream_t stream) {
  return cudaMemset2DAsync(to, bytes, value, bytes, 1, stream);
}

/// The host does not wait for these three either.
cudaError_t cudaMemset3D(cudaPitchedPtr to, int value, cudaExtent extent) {
  return cudaMemset3DAsync(to, value, extent, nullptr);
}

cudaError_t cudaMemset2D(void *to, size_t pitch, int value, size_t width,
                         size_t height) {
  return cudaMemset2DAsync(to, pitch, value, width, height, nullptr);
}

cudaError_t cudaMemset(void *to, int value, size_t bytes) {
  return cudaMemsetAsync(to, value, bytes, nullptr);
}

} // extern "C"

} // namespace gpufeat::standin
