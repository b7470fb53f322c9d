// A program may round otherwise, or flush subnormals, as -ffast-math does.
#pragma once

#include <cfenv>

namespace gpufeat::emulator {

/// Sets that aside on this thread, for as long as it lives.
struct DefaultRounding {
  DefaultRounding() {
    std::fegetenv(&programs);
    std::fesetenv(FE_DFL_ENV);
  }
  ~DefaultRounding() { std::fesetenv(&programs); }

  std::fenv_t programs{};
};

} // namespace gpufeat::emulator
