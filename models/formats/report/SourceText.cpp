// Finds the files that kernels' lines lie in, and digests them.
#include "models/formats/report/SourceText.h"

#include "models/base/Checksum.h"
#include "models/base/Error.h"
#include "models/base/Files.h"

#include <algorithm>
#include <set>
#include <sstream>

namespace gpufeat {
namespace {

constexpr std::uint64_t kMaxSourceBytes = 16 << 20;

std::string digestOf(std::string_view text) {
  return fmt::format("{:016x}", checksum<std::uint64_t>(text));
}

} // namespace

std::string readSourceText(const std::filesystem::path &path) try {
  std::error_code absent;
  return is_regular_file(path, absent) ? readFile(path, kMaxSourceBytes) : "";
} catch (const Error &) {
  return "";
}

void digestSources(Report &report) {
  std::set<std::string> names;
  for (const Kernel &kernel : report.kernels) {
    names.insert(kernel.location.file);
    if (kernel.program)
      for (const SourceLocation &location : kernel.program->locations)
        names.insert(location.file);
  }
  for (const std::string &name : names) {
    const std::string path = absolutePath(name);
    if (const std::string text = readSourceText(path); !text.empty())
      report.sourceFiles.push_back({name, path, digestOf(text)});
  }
}

std::vector<std::string> readSourceLines(const Report &report,
                                         std::string_view file) {
  const auto known =
      std::ranges::find_if(report.sourceFiles, [&](const SourceFile &each) {
        return each.name == file || each.path == file;
      });
  if (known == report.sourceFiles.end())
    return {};
  std::istringstream text(readSourceText(known->path));
  std::vector<std::string> lines;
  if (digestOf(text.view()) == known->digest)
    for (std::string line; std::getline(text, line);)
      lines.push_back(line.substr(0, line.size() - line.ends_with('\r')));
  return lines;
}

} // namespace gpufeat
