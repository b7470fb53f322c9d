// A CUDA array. Its texels lie in device memory, row by row without gaps.
#pragma once

#include "runtime/objects/Object.h"

#include <algorithm>

namespace gpufeat::standin {

inline std::size_t texelBytes(const cudaChannelFormatDesc &format) {
  return (format.x + format.y + format.z + format.w) / 8;
}

struct Array : Object<Array, cudaArray_t> {
  Array(cudaChannelFormatDesc format, cudaExtent extent, unsigned flags)
      : format(format), extent(extent), flags(flags) {}

  cudaPitchedPtr pitched() const {
    const std::size_t rowBytes = extent.width * texelBytes(format);
    return {data, rowBytes, rowBytes, std::max<std::size_t>(extent.height, 1)};
  }
  std::size_t planes() const { return std::max<std::size_t>(extent.depth, 1); }

  cudaChannelFormatDesc format;
  cudaExtent extent; ///< In texels, with 0 for an axis that it lacks.
  unsigned flags;
  void *data = nullptr;
};

} // namespace gpufeat::standin
