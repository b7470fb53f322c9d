// The allocations that a launch's arguments and variables lead to.
#pragma once

#include "models/emulator/grid/Code.h"
#include "models/formats/launch/Launch.h"

namespace gpufeat::emulator {

class Pointers {
public:
  Pointers(const Kernel &kernel, const Code &code, const Launch &launch,
           const DeviceMemory &memory);

  /// The launch as a launch table would give it. Launches that do the same in
  /// other buffers, or further on in them, are then equal.
  Launch withoutAddresses() const;
  /// Likewise, with the contents of all buffers that are not stale.
  Launch withContents() const;
  /// All that the launch could write, as far as its code shows.
  std::vector<Allocation *> writable() const;

  std::vector<Allocation *> named; ///< Each once.

private:
  struct Place {
    unsigned parameter, offset;
    Word address;
    std::size_t allocation; ///< Into `named`.
  };

  std::size_t add(Allocation *allocation);
  Launch translated(bool fromLowest) const;

  const Code &code;
  const Launch &launch;
  const DeviceMemory &memory;
  std::vector<Place> places;
};

} // namespace gpufeat::emulator
