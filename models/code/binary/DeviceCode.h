// Finds the PTX and the cubins in the containers that they come in.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace gpufeat {

/// A fatbin begins with this.
constexpr std::uint32_t kFatbinMagic = 0xBA55ED50;

struct DeviceImage {
  unsigned architecture = 0; ///< 90 for sm_90; 0 where the container has none.
  std::string bytes;
  std::string ptxasOptions; ///< For PTX: those that it is to be assembled with.
};

/// What one translation unit was compiled to.
struct DeviceUnit {
  std::string name; ///< Its source or its archive member, where that is known.
  std::vector<DeviceImage> ptx, cubins;
};

/// 90 for "sm_90a" and for "compute_90"; 0 for what is no such name.
unsigned architectureNumber(std::string_view name);

/// Whether text begins as a module of PTX does.
bool isPtx(std::string_view bytes);

/// Whether `findDeviceCode` knows this kind of file.
bool isDeviceCodeContainer(std::string_view bytes);

/// Reads PTX, a cubin, a fatbin, Clang's offload binary, or an object, archive,
/// library or executable that holds any of them. Throws for one that is
/// damaged.
std::vector<DeviceUnit> findDeviceCode(std::string_view bytes);

} // namespace gpufeat
