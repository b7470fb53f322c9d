// Runs a user's program so that its caller sees no difference.
#pragma once

#include <string>
#include <vector>

namespace gpufeat {

/// Waits for it, passing on signals meant for it, and returns its wait status.
/// Throws where it cannot be started.
int runProgram(std::vector<std::string> command);

/// Ends this process with that exit status, or by that signal.
[[noreturn]] void exitLike(int waitStatus);

} // namespace gpufeat
