// Runs work in a copy of this process, so that neither a crash, a hang nor any
// change to memory can reach the caller.
#pragma once

#include <array>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace gpufeat {

struct IsolatedResult {
  struct Message {
    std::string name, text;
  };
  std::vector<Message> messages; ///< All that was sent before the end.
  std::string failure;           ///< Empty where the work returned.
  bool crashed = false;

  /// The text of the first message of that name.
  std::optional<std::string> find(std::string_view name) const;
};

using SendMessage =
    std::function<void(std::string_view name, std::string_view text)>;

/// Waits for the work, and must be called exactly once.
using AwaitResult = std::function<IsolatedResult()>;

/// `work` goes on beside the caller, and is stopped after `cpuSeconds`. What it
/// prints is dropped unless GPUFEAT_DEBUG is set.
AwaitResult startIsolated(const std::function<void(const SendMessage &)> &work,
                          unsigned cpuSeconds);

struct ChildEnd {
  std::string output;
  int status = 0; ///< As from waitpid.
};

/// After a fork: reads what `child` writes to `pipe`, closes that and waits.
/// Throws, by errno, where `child` is negative.
ChildEnd collectChild(int child, std::array<int, 2> pipe);

} // namespace gpufeat
