// The ways in which a kernel ends before its time.
#pragma once

#include <cstdint>
#include <string>

namespace gpufeat::emulator {

/// Thrown inside a thread block. The launch adds the kernel, line and block.
struct Fault {
  enum class Kind : std::uint8_t {
    IllegalAddress,
    MisalignedAddress,
    Assertion,
    Trap,
    Deadlock,
    Unsupported ///< A GPU would go on, but its results cannot be computed here.
  };

  Kind kind = Kind::IllegalAddress;
  std::string cause; ///< "it writes 4 bytes just past a buffer of 4000"
};

} // namespace gpufeat::emulator
