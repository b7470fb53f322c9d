// Loads files and folders of reports, and resolves the names that users give.
#include "models/launches/input/ReportSet.h"

#include "models/base/Demangle.h"
#include "models/base/Error.h"
#include "models/base/Parallel.h"
#include "models/base/Text.h"
#include "models/launches/input/Initialisers.h"
#include "models/launches/input/Linking.h"
#include "models/launches/sites/OtherCallers.h"

#include <algorithm>
#include <set>

namespace gpufeat {
namespace {

namespace fs = std::filesystem;

bool suitsBetter(const Kernel &a, const Kernel &b, unsigned architecture) {
  const auto rank = [&](const Kernel &kernel) {
    const auto built = static_cast<long>(kernel.architecture);
    return architecture == 0 || built <= architecture ? built : -built;
  };
  return rank(a) > rank(b);
}

/// An object such as `k.o` or `k.cu.o` is a weak match for `k.cu`.
unsigned sourceMatch(const FoundKernel &found, std::string_view source) {
  const auto stemOf = [](std::string_view path) {
    path.remove_prefix(path.rfind('/') + 1);
    return path.substr(0, path.find('.'));
  };
  const bool alike = !source.empty() && found.report->sites.empty() &&
                     found.kernel->location.file.empty() &&
                     stemOf(found.report->source) == stemOf(source);
  return std::max({2 * sharedPathTail(found.report->source, source),
                   2 * sharedPathTail(found.kernel->location.file, source),
                   alike ? 1U : 0U});
}

bool builtDifferently(const Kernel &a, const Kernel &b) {
  return a.architecture == b.architecture && a.resources && b.resources &&
         (a.resources->registers != b.resources->registers ||
          a.resources->codeInstructions != b.resources->codeInstructions);
}

/// A template in a header is one kernel, however many files instantiate it.
bool sameDefinition(const FoundKernel &a, const FoundKernel &b) {
  return a.kernel->mangledName == b.kernel->mangledName &&
         (a.report->source == b.report->source ||
          (a.kernel->location == b.kernel->location &&
           (a.kernel->location.line ||
            !builtDifferently(*a.kernel, *b.kernel)) &&
           !sharedPathTail(a.kernel->location.file, a.report->source)));
}

[[noreturn]] void failAmbiguous(std::string_view name,
                                const std::vector<FoundKernel> &candidates) {
  std::set<std::string> choices;
  for (const auto &[report, kernel] : candidates)
    choices.insert(fmt::format("'{}' in {}", demangle(kernel->mangledName),
                               report->source));
  throw Error("'{}' could be {}: give the full name or the source", name,
              listSome({choices.begin(), choices.end()}));
}

std::vector<fs::path> reportsAt(const fs::path &path) {
  std::error_code error;
  if (!fs::is_directory(path, error))
    return {path};
  std::vector<fs::path> files;
  for (fs::recursive_directory_iterator
           entry(path, fs::directory_options::skip_permission_denied, error),
       end;
       entry != end; entry.increment(error))
    if (entry->path().native().ends_with(kReportSuffix))
      files.push_back(entry->path());
  if (error)
    throw Error("cannot read {}: {}", path.string(), error.message());
  if (files.empty())
    throw Error("{} holds no report (*{})", path.string(), kReportSuffix);
  std::ranges::sort(files);
  return files;
}

} // namespace

std::vector<const Kernel *> kernelsFor(const Report &report,
                                       unsigned architecture) {
  std::vector<const Kernel *> kernels;
  std::unordered_map<std::string_view, size_t> places;
  for (const Kernel &kernel : report.kernels) {
    const auto [place, isNew] =
        places.emplace(kernel.mangledName, kernels.size());
    if (isNew)
      kernels.push_back(&kernel);
    else if (suitsBetter(kernel, *kernels[place->second], architecture))
      kernels[place->second] = &kernel;
  }
  return kernels;
}

ReportSet::ReportSet(std::vector<Report> reports, Initialisers kept)
    : all(std::move(reports)) {
  linkDeviceFunctions(all);
  noteOtherCallers(all);
  if (kept == Initialisers::Lasting)
    forgetStaleInitialisers(all);
  for (const Report &report : all)
    for (const Kernel &kernel : report.kernels) {
      const std::array keys = keysOf(kernel);
      for (size_t kind = 0; kind < keys.size(); ++kind)
        byName[kind][keys[kind]].push_back({&report, &kernel});
    }
}

ReportSet ReportSet::load(const std::vector<fs::path> &paths,
                          std::vector<std::string> &errors, Initialisers kept) {
  std::vector<fs::path> files;
  std::set<fs::path> seen;
  for (const fs::path &path : paths)
    try {
      for (const fs::path &file : reportsAt(path))
        if (seen.insert(fs::absolute(file).lexically_normal()).second)
          files.push_back(file);
    } catch (const Error &error) {
      errors.emplace_back(error.what());
    }
  std::vector<Report> loaded(files.size());
  std::vector<std::string> causes(files.size());
  parallelFor(files.size(), [&](size_t i) {
    try {
      loaded[i] = loadReport(files[i]);
    } catch (const Error &error) {
      causes[i] = error.what();
    }
  });
  std::vector<Report> reports;
  for (size_t i = 0; i < files.size(); ++i)
    if (causes[i].empty())
      reports.push_back(std::move(loaded[i]));
    else
      errors.push_back(causes[i]);
  return ReportSet(std::move(reports), kept);
}

FoundKernel ReportSet::find(std::string_view name, std::string_view source,
                            unsigned architecture) const {
  const std::array keys = keysOf(name);
  std::vector<FoundKernel> candidates;
  unsigned bestMatch = 0;
  // A looser kind of name counts only where it fits the source better.
  for (size_t kind = 0; kind < keys.size(); ++kind) {
    const auto named = byName[kind].find(keys[kind]);
    if (named == byName[kind].end())
      continue;
    bool collecting = candidates.empty();
    for (const FoundKernel &found : named->second) {
      const unsigned match = sourceMatch(found, source);
      if (match > bestMatch) {
        bestMatch = match;
        candidates.clear();
        collecting = true;
      }
      if (collecting && match == bestMatch)
        candidates.push_back(found);
    }
  }
  if (candidates.empty())
    throw Error("unknown kernel '{}': no report defines it", name);
  if (!source.empty() && !bestMatch &&
      std::ranges::any_of(all, [&](const Report &report) {
        return sharedPathTail(report.source, source);
      }))
    throw Error("unknown kernel '{}': {} does not define it", name, source);
  FoundKernel best = candidates.front();
  for (const FoundKernel &found : candidates) {
    if (!sameDefinition(found, best))
      failAmbiguous(name, candidates);
    if (found.report->source == best.report->source &&
        builtDifferently(*found.kernel, *best.kernel))
      throw Error("'{}' is in reports of different builds of {}: give one",
                  name, best.report->source);
    if (suitsBetter(*found.kernel, *best.kernel, architecture))
      best = found;
  }
  return best;
}

} // namespace gpufeat
