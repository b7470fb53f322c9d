// Checks that a copy or a fill stays within its allocations.
#include "runtime/objects/Array.h"
#include "runtime/session/Checks.h"

namespace gpufeat::standin {
namespace {

bool isEmpty(cudaExtent extent) {
  return extent.width == 0 || extent.height == 0 || extent.depth == 0;
}

/// Memory that CUDA does not know is taken for the program's own, unless it
/// `mustBeKnown`.
void checkBox(const emulator::Gpu &gpu, const Box &box, cudaExtent extent,
              bool mustBeKnown) {
  // In floating point, which cannot overflow.
  const long double span = 1.0L * (extent.depth - 1) * box.planeBytes +
                           1.0L * (extent.height - 1) * box.rowBytes +
                           extent.width;
  const std::uint64_t start = addressOf(box.start);
  const emulator::Allocation *allocation = gpu.memory.find(start);
  require(allocation ? span <= allocation->address + allocation->bytes - start
                     : !mustBeKnown && start != 0);
}

Box boxOf(const emulator::Gpu &gpu, cudaArray_t handle, cudaPitchedPtr memory,
          cudaPos corner, cudaExtent extent, bool onGpu) {
  require((handle != nullptr) != (memory.ptr != nullptr));
  if (handle) {
    const Array &array = Array::of(handle);
    memory = array.pitched();
    corner.x *= texelBytes(array.format);
    require(corner.y + extent.height <= memory.ysize);
  }
  if (handle || extent.height > 1 || extent.depth > 1) {
    require(extent.width <= memory.pitch,
            handle ? cudaErrorInvalidValue : cudaErrorInvalidPitchValue);
    require(corner.x + extent.width <= memory.pitch);
  }
  require(extent.depth == 1 || corner.y + extent.height <= memory.ysize);
  Box box{static_cast<char *>(memory.ptr), memory.pitch,
          memory.pitch * memory.ysize};
  const emulator::Allocation *own = gpu.memory.find(addressOf(box.start));
  box.start = box.row(corner.y, corner.z) + corner.x;
  require(!own || own->holds(addressOf(box.start), 1));
  checkBox(gpu, box, extent, onGpu);
  return box;
}

void *inSymbol(Session &session, const void *symbol, std::size_t offset,
               std::size_t bytes) {
  const emulator::Allocation &variable =
      registry().variableOf(session.loader, symbol);
  require(variable.holds(variable.address + offset, bytes));
  return variable.data() + offset;
}

} // namespace

cudaMemcpy3DParms linearCopy(void *to, const void *from, std::size_t bytes,
                             cudaMemcpyKind kind) {
  return {.srcPtr = {const_cast<void *>(from), bytes, bytes, 1},
          .dstPtr = {to, bytes, bytes, 1},
          .extent = {bytes, 1, 1},
          .kind = kind};
}

CopyWork checkCopy(const emulator::Gpu &gpu, const cudaMemcpy3DParms &asked) {
  unsigned kind = 0;
  std::memcpy(&kind, &asked.kind, sizeof kind);
  require(kind <= cudaMemcpyDefault, cudaErrorInvalidMemcpyDirection);
  if (isEmpty(asked.extent))
    return {.asked = asked};
  // Where an array takes part, the width counts its texels.
  cudaExtent extent = asked.extent;
  if (cudaArray_t array = asked.srcArray ? asked.srcArray : asked.dstArray)
    extent.width *= texelBytes(Array::of(array).format);
  const bool withinGpu = kind == cudaMemcpyDeviceToDevice;
  return {boxOf(gpu, asked.dstArray, asked.dstPtr, asked.dstPos, extent,
                withinGpu || kind == cudaMemcpyHostToDevice),
          boxOf(gpu, asked.srcArray, asked.srcPtr, asked.srcPos, extent,
                withinGpu || kind == cudaMemcpyDeviceToHost),
          extent, asked};
}

cudaMemcpy3DParms copyToSymbol(Session &session, const void *symbol,
                               const void *from, std::size_t bytes,
                               std::size_t offset, cudaMemcpyKind kind) {
  require(kind != cudaMemcpyDeviceToHost && kind != cudaMemcpyHostToHost,
          cudaErrorInvalidMemcpyDirection);
  return linearCopy(inSymbol(session, symbol, offset, bytes), from, bytes,
                    kind);
}

cudaMemcpy3DParms copyFromSymbol(Session &session, void *to, const void *symbol,
                                 std::size_t bytes, std::size_t offset,
                                 cudaMemcpyKind kind) {
  require(kind != cudaMemcpyHostToDevice && kind != cudaMemcpyHostToHost,
          cudaErrorInvalidMemcpyDirection);
  return linearCopy(to, inSymbol(session, symbol, offset, bytes), bytes, kind);
}

FillWork checkFill(const emulator::Gpu &gpu, const FillWork &asked) {
  if (isEmpty(asked.extent))
    return asked;
  require(
      addressOf(asked.to.start) % asked.valueBytes == 0 &&
      (asked.extent.height == 1 || asked.extent.width <= asked.to.rowBytes));
  checkBox(gpu, asked.to, asked.extent, true);
  return asked;
}

FillWork checkFill(const emulator::Gpu &gpu, const cudaMemsetParams &asked) {
  const unsigned bytes = asked.elementSize;
  require(bytes == 1 || bytes == 2 || bytes == 4);
  return checkFill(gpu, FillWork{{static_cast<char *>(asked.dst), asked.pitch},
                                 {asked.width * bytes, asked.height, 1},
                                 asked.value,
                                 bytes});
}

} // namespace gpufeat::standin
