// Each kind of error has a function that turns its place into edits.
#include "utils/gpufeat/compile/SourceFixes.h"

#include "models/base/Files.h"
#include "models/base/Text.h"
#include "utils/gpufeat/compile/Toolchain.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

namespace gpufeat {
namespace {

constexpr std::uint64_t kMaxSourceBytes = 256 << 20;
constexpr size_t kNowhere = std::string::npos;

struct Edit {
  size_t offset, removed;
  std::string inserted;

  auto operator<=>(const Edit &) const = default;
};

struct Source {
  std::string text;
  /// The last comes first, so that an edit moves none that is still to come.
  std::set<Edit, std::greater<>> edits;

  size_t offsetOf(size_t line, size_t column) const {
    size_t offset = 0;
    while (--line && offset < text.size())
      offset = std::min(text.find('\n', offset), text.size()) + 1;
    return std::min(offset + column - 1, text.size());
  }

  std::string nameAt(size_t offset) const {
    const size_t end = text.find_first_not_of(
        "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_",
        offset);
    return text.substr(offset, end - offset);
  }
};

void addTypename(Source &source, size_t offset) {
  source.edits.insert({offset, 0, "typename "});
}

void addTemplate(Source &source, size_t offset) {
  source.edits.insert({offset, 0, "template "});
}

/// Clang took `a.f<n>(x)` or `A<T>::f<n>(x)`, from `offset` on, for
/// comparisons.
void addTemplateToCall(Source &source, size_t offset) {
  const std::string_view text = source.text;
  for (size_t i = offset;
       i < text.find_first_of(";\n", offset) && i < text.size(); ++i) {
    const std::string_view before = text.substr(0, i);
    const std::string name = source.nameAt(i);
    if ((before.ends_with("::") || before.ends_with('.') ||
         before.ends_with("->")) &&
        !name.empty() && text.substr(i + name.size()).starts_with('<'))
      addTemplate(source, i);
  }
}

/// CUDA 13 dropped some, such as `clockRate`; this one's value is unknown too.
void replaceDeviceProperty(Source &source, size_t offset) {
  source.edits.insert({offset, source.nameAt(offset).size(), "reserved[0]"});
}

/// Some editors write a launch as `k << <1, 1 >> >()`.
void closeUpChevrons(Source &source, size_t offset) {
  const std::string &text = source.text;
  const char chevron = text[offset];
  if (chevron != '<' && chevron != '>')
    return;
  const std::string allowed = {chevron, ' ', '\t'};
  const size_t start = text.find_last_not_of(allowed, offset) + 1;
  const std::string run =
      text.substr(start, text.find_first_not_of(allowed, offset) - start);
  // More than three `>` would be the ends of template argument lists.
  if (const std::string closed(3, chevron);
      std::ranges::count(run, chevron) == 3 && run.find(closed) == kNowhere)
    source.edits.insert({start, run.size(), closed});
}

constexpr std::pair<std::string_view, void (*)(Source &, size_t)> kFixes[] = {
    {"' in 'cudaDeviceProp'", replaceDeviceProperty},
    {"expected expression", closeUpChevrons},
    {"missing 'typename' prior to", addTypename},
    {"use 'template' keyword", addTemplate},
    {"missing 'template' keyword", addTemplateToCall},
    {"reference to overloaded function could not be", addTemplateToCall},
    {"reference to non-static member function must be", addTemplateToCall}};

} // namespace

bool fixSources(FixedSources &files, std::string_view output,
                const std::filesystem::path &directory) {
  std::map<std::string, Source> sources;
  for (const std::string_view line : splitWords(output, "\n"))
    for (const auto &[complaint, fix] : kFixes) {
      const size_t found = line.find(": error: ");
      const auto place = splitWords(line.substr(0, found), ":");
      if (line.find(complaint, found) == kNowhere || place.size() != 3)
        continue;
      const std::string file = absolutePath(directory / place[0]);
      Source &source = sources[file];
      if (source.text.empty())
        source.text = files.contains(file) ? files[file]
                                           : readFile(file, kMaxSourceBytes);
      fix(source, source.offsetOf(parseCount(place[1], "the line"),
                                  parseCount(place[2], "the column")));
    }
  std::erase_if(sources,
                [](auto &entry) { return entry.second.edits.empty(); });
  for (auto &[file, source] : sources) {
    for (const Edit &edit : source.edits)
      source.text.replace(edit.offset, edit.removed, edit.inserted);
    files[file] = std::move(source.text);
  }
  return !sources.empty();
}

bool hideMacros(FixedSources &files, std::string_view output,
                const std::vector<std::string> &flags) {
  const std::string first = nvccDialectFolder() / "first.h",
                    last = nvccDialectFolder() / "prelude.h";
  if (files.contains(first) ||
      output.find("In file included from <built-in>") == std::string_view::npos)
    return false;
  std::string hide, restore;
  for (const std::string_view flag : flags) {
    // These are meant for the libraries' headers.
    if (!flag.starts_with("-D") || flag.starts_with("-D_") ||
        flag.starts_with("-DCUDA") || flag == "-DNDEBUG")
      continue;
    const std::string_view name = flag.substr(2, flag.find_first_of("=(") - 2);
    hide += fmt::format("#pragma push_macro({0:?})\n#undef {0}\n", name);
    restore += fmt::format("#pragma pop_macro({:?})\n", name);
  }
  if (hide.empty())
    return false;
  files[first] = readFile(first, kMaxSourceBytes) + hide;
  files[last] = readFile(last, kMaxSourceBytes) + restore;
  return true;
}

} // namespace gpufeat
