// The plugin's options: -fplugin-arg-gpufeat-KEY=VALUE.
#pragma once

#include "models/analyses/advice/Advice.h"

namespace gpufeat {

struct Options {
  Question question; ///< Without a model, unless the option names one.
  std::vector<Settings> settings;
  std::string outFolder, reportPath;
  std::string system; ///< For OpenACC; empty for the default.
  Silence silence;
  bool quiet = false;
  /// The rest is set by `gpufeat analyze`.
  bool forNvcc = false; ///< Only launch sites and names are wanted.
  bool forNvhpc = false;
  bool reportOnly = false; ///< The host job ends once it has parsed.
};

/// Throws, naming the option, for a mistyped key or a bad value.
Options parseOptions(const std::vector<std::string> &arguments);

} // namespace gpufeat
