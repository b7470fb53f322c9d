// A launch's arguments, from the driver's call to the process's file.
#pragma once

#include "models/formats/launch/Pointer.h"
#include "runtime/log/Log.h"

#include <cuda.h>

#include <span>

namespace gpufeat::recorder {

/// The block of arguments that a launch's `extra` options name.
inline std::string_view packedArguments(void **extra) {
  const char *block = nullptr;
  std::size_t bytes = 0;
  for (; extra && extra[0] != CU_LAUNCH_PARAM_END; extra += 2) {
    if (extra[0] == CU_LAUNCH_PARAM_BUFFER_POINTER)
      block = static_cast<const char *>(extra[1]);
    else if (extra[0] == CU_LAUNCH_PARAM_BUFFER_SIZE && extra[1])
      bytes = *static_cast<const std::size_t *>(extra[1]);
  }
  return {block, block ? bytes : 0};
}

/// Builds the tail of a `process_file::Arguments` record.
class ArgumentTail {
public:
  ArgumentTail() { out.reserve(kUsualBytes); }

  /// Gives its copy of the value, which lasts until the next is added.
  std::span<char> add(const void *value, std::size_t bytes) {
    appendBytes(out, static_cast<std::uint16_t>(bytes));
    out.append(static_cast<const char *>(value), bytes);
    ++count;
    return std::span(out).last(bytes);
  }
  /// The last argument is `address`, in the allocation at `start`.
  void addPointee(std::uint64_t address, std::uint64_t start,
                  Placement placement) {
    if (start != address || placement != Placement::Device)
      appendBytes(pointees,
                  file::Pointee{start, count - 1,
                                static_cast<std::uint32_t>(placement)});
  }
  std::string finish() {
    if (!pointees.empty()) {
      appendBytes(out, std::uint16_t{0});
      out += pointees;
    }
    return std::move(out);
  }

private:
  /// Room for most kernels' arguments in one allocation.
  static constexpr std::size_t kUsualBytes = 256;

  std::string out, pointees;
  std::uint32_t count = 0;
};

} // namespace gpufeat::recorder
