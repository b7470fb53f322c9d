// CUDA's declarations, and the two ways in which a call can fail.
#pragma once

#include "models/base/Error.h"

// Whatever the stand-in defines of these, it exports.
#pragma GCC visibility push(default)
#include <cuda.h>
#include <cuda_runtime_api.h>
#pragma GCC visibility pop

/// Exports a function under a name that the headers do not declare.
#define GPUFEAT_EXPORT [[gnu::visibility("default")]]

namespace gpufeat::standin {

/// Thrown where CUDA would return an error. The driver's codes have the same
/// numbers as the runtime's.
struct Refusal {
  cudaError_t code;
};

/// Thrown where a GPU would go on and the stand-in cannot, which stops the
/// program. It gives the cause and the remedy.
struct CannotRun : Error {
  using Error::Error;
};

inline void require(bool holds, cudaError_t code = cudaErrorInvalidValue) {
  if (!holds)
    throw Refusal{code};
}

/// Each process has one GPU.
inline void requireDevice(int device) {
  require(device == 0, cudaErrorInvalidDevice);
}

/// A size too large for any memory where it overflows.
inline std::size_t productOf(std::size_t a, std::size_t b) {
  return b != 0 && a > SIZE_MAX / b ? SIZE_MAX : a * b;
}

/// What an argument that may not be null points at.
template <class T> T &given(T *pointer) {
  require(pointer != nullptr);
  return *pointer;
}

/// Sets a result that the caller may not want.
template <class T, class Value> void offer(T *result, const Value &value) {
  if (result)
    *result = value;
}

inline std::uint64_t addressOf(const void *pointer) {
  return reinterpret_cast<std::uint64_t>(pointer);
}
inline void *pointerTo(std::uint64_t address) {
  return reinterpret_cast<void *>(address); // NOLINT(performance-no-int-to-ptr)
}

} // namespace gpufeat::standin
