// Readable names of C++ symbols.
#pragma once

#include <string>

namespace gpufeat {

/// `ns::f<int>(float*, int)`. The name itself where it is not mangled, or where
/// it would take more than 256 KiB.
std::string demangle(const std::string &name);

} // namespace gpufeat
