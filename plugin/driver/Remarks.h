// The lines that the plugin adds to the compiler's output.
#pragma once

#include "plugin/driver/Options.h"

namespace gpufeat {

struct Message {
  enum class Level : char { Remark = 'r', Warning = 'w', Error = 'e' };

  Level level = Level::Remark;
  SourceLocation location;
  std::string text;

  /// Carries a message from an isolated process to the compiler's.
  std::string pack() const;
  static Message unpack(const std::string &packed);
};

/// One remark for each launch site and combination of settings, and one for
/// each other kernel that could not be analysed. Then the advice, the most
/// valuable first.
std::vector<Message> remarksFor(Report report, const Options &options);

} // namespace gpufeat
