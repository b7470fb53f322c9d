// Reads tokens only: `if`, its parentheses, and the statement that follows.
#include "models/code/source/EarlyExits.h"

#include "models/code/ptx/Tokens.h"
#include "models/formats/report/SourceText.h"

#include <algorithm>
#include <map>
#include <set>

namespace gpufeat {
namespace {

struct SourceWord {
  std::string_view text;
  unsigned line;
};

/// C has the same comments, strings and words as PTX, near enough.
std::vector<SourceWord> wordsOf(std::string_view text) {
  std::vector<SourceWord> words;
  for (ptx::Tokens tokens(text); !tokens.next().empty(); tokens.take())
    words.push_back({tokens.next(), tokens.line()});
  return words;
}

/// A jump that computes nothing, and so leaves no code of its own.
bool startsWithBareJump(std::span<const SourceWord> words) {
  while (!words.empty() && words[0].text == "{")
    words = words.subspan(1);
  if (words.empty() || (words[0].text != "return" &&
                        words[0].text != "continue" && words[0].text != "goto"))
    return false;
  constexpr size_t kLongestJump = 4; // return - 1 ;
  return std::ranges::count(words.first(std::min(words.size(), kLongestJump)),
                            ";", &SourceWord::text) != 0;
}

std::set<unsigned> earlyExitLines(const std::string &path) {
  const std::string text = readSourceText(path);
  const std::vector<SourceWord> words = wordsOf(text);
  std::set<unsigned> lines;
  for (size_t at = 0; at + 1 < words.size(); ++at) {
    if (words[at].text != "if" || words[at + 1].text != "(")
      continue;
    const unsigned first = words[at++].line;
    for (int depth = 1; depth > 0 && at + 1 < words.size();) {
      ++at;
      depth += (words[at].text == "(") - (words[at].text == ")");
    }
    if (startsWithBareJump(std::span(words).subspan(at + 1)))
      for (unsigned line = first; line <= words[at].line; ++line)
        lines.insert(line);
  }
  return lines;
}

} // namespace

void markEarlyExits(std::vector<Kernel> &kernels) {
  std::map<std::string, std::set<unsigned>> files;
  const auto exitsEarly = [&](const SourceLocation &location) {
    const auto [entry, isNew] = files.try_emplace(location.file);
    if (isNew)
      entry->second = earlyExitLines(location.file);
    return entry->second.contains(location.line);
  };
  for (Kernel &kernel : kernels)
    if (kernel.program)
      for (Function &function : kernel.program->functions)
        for (Instruction &each : function)
          if (each.op == Op::Branch &&
              exitsEarly(kernel.program->locations[each.location]))
            each.flags |= EarlyExit;
}

} // namespace gpufeat
