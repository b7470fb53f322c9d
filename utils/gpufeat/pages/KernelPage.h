// The part of a page that is about one kernel.
#pragma once

#include "utils/gpufeat/html/Page.h"
#include "utils/gpufeat/pages/Survey.h"

namespace gpufeat {

/// Reads each source file once, for all the kernels in it.
class SourceCache {
public:
  /// None where the file is gone or has changed.
  const std::vector<std::string> &linesOf(const Report &report,
                                          const std::string &file);

private:
  std::map<std::pair<const Report *, std::string>, std::vector<std::string>>
      files;
};

Page kernelPage(const KernelSurvey &kernel, SourceCache &sources);

} // namespace gpufeat
