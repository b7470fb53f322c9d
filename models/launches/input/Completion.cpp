#include "models/launches/input/Completion.h"

#include "models/base/Error.h"
#include "models/base/Files.h"
#include "models/formats/report/SourceText.h"

namespace gpufeat {
namespace {

/// As hexadecimal text, this much leaves room for the rest of a report.
constexpr size_t kMaxStoredHintBytes = 64 << 20;

void attachHints(Report &report, const std::vector<UserHint> &given,
                 std::vector<std::string> &warnings) {
  std::vector<UserHint> hints;
  std::error_code ignored;
  const std::string file = hintsFileOf(report.source);
  try {
    if (std::filesystem::exists(file, ignored))
      hints = readHintsFile(file, warnings);
  } catch (const Error &error) {
    warnings.emplace_back(error.what());
  }
  const size_t fromFile = hints.size();
  hints.insert(hints.end(), given.begin(), given.end());
  size_t storedBytes = 0;
  PlanCache plans;
  for (size_t i = 0; i < hints.size(); ++i) {
    const StoredHint &hint = hints[i].stored();
    if (!hints[i].appliesTo(report, plans)) {
      // An option may be meant for another file of the build.
      if (i < fromFile)
        warnings.push_back(
            fmt::format("{}: {}", hint.origin, hints[i].describeMismatch()));
    } else if (storedBytes + hint.file.size() > kMaxStoredHintBytes) {
      warnings.push_back(fmt::format(
          "hint '{}' is left out: a report holds {} MiB of files; give it to "
          "gpufeat with --hint",
          hint.text, kMaxStoredHintBytes >> 20));
    } else {
      storedBytes += hint.file.size();
      report.hints.push_back(hint);
    }
  }
}

} // namespace

void completeReport(Report &report, const std::vector<UserHint> &hints,
                    std::vector<std::string> &warnings) {
  for (Kernel &kernel : report.kernels)
    kernel.location.file = absolutePath(kernel.location.file);
  for (LaunchSite &site : report.sites)
    site.location.file = absolutePath(site.location.file);
  for (CopySite &site : report.copies)
    site.location.file = absolutePath(site.location.file);
  for (LibraryCall &call : report.libraryCalls)
    call.location.file = absolutePath(call.location.file);
  digestSources(report);
  attachHints(report, hints, warnings);
}

} // namespace gpufeat
