// A loop over all cores.
#pragma once

#include <cstddef>
#include <functional>

namespace gpufeat {

/// Those that this process may run on.
unsigned availableCores();

/// Calls `body` with each index below `count`, on up to `threads` threads (0
/// for every core). The first exception ends the loop and is thrown again.
void parallelFor(std::size_t count,
                 const std::function<void(std::size_t)> &body,
                 unsigned threads = 0);

} // namespace gpufeat
