#include "models/launches/sites/OtherCallers.h"

#include "models/base/Demangle.h"

#include <fmt/format.h>

#include <map>

namespace gpufeat {

void noteOtherCallers(std::vector<Report> &reports) {
  std::multimap<std::string_view, std::string_view> importers;
  for (const Report &report : reports)
    for (const std::string &symbol : report.hostImports)
      importers.emplace(symbol, report.source);
  for (Report &report : reports) {
    const auto note = [&](OtherCallers &others) {
      for (const std::string &symbol : others.symbols) {
        const auto [first, last] = importers.equal_range(symbol);
        const auto other = std::find_if(first, last, [&](const auto &entry) {
          return entry.second != report.source;
        });
        if (other != last)
          others.doubts.insert(fmt::format(
              "the calls of {} in {}", demangle(symbol),
              std::filesystem::path(other->second).filename().string()));
      }
    };
    for (LaunchSite &site : report.sites)
      note(site.others);
    for (LibraryCall &call : report.libraryCalls)
      note(call.others);
  }
}

} // namespace gpufeat
