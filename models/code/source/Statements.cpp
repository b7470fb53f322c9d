// Reads tokens only: a keyword, its parentheses, and the statement that
// follows.
#include "models/code/source/Statements.h"

#include "models/code/ptx/Tokens.h"
#include "models/formats/program/ControlFlow.h"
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

/// The bracket that closes the one at `at`, or the last word.
size_t closing(const std::vector<SourceWord> &words, size_t at) {
  const std::string_view open = words[at].text, close = open == "(" ? ")" : "}";
  for (int depth = 1; depth > 0 && at + 1 < words.size();) {
    ++at;
    depth += (words[at].text == open) - (words[at].text == close);
  }
  return at;
}

/// The first and the last line of each loop, outer ones first.
using LineRanges = std::vector<std::pair<unsigned, unsigned>>;

LineRanges loopLines(const std::string &path) {
  const std::string text = readSourceText(path);
  const std::vector<SourceWord> words = wordsOf(text);
  LineRanges loops;
  std::set<size_t> tails; // The `while` of each `do`.
  for (size_t at = 0; at < words.size(); ++at) {
    const std::string_view word = words[at].text;
    if ((word != "for" && word != "while" && word != "do") ||
        tails.contains(at))
      continue;
    size_t end = at;
    const auto endStatement = [&] {
      while (end + 1 < words.size() && words[++end].text != ";")
        if (words[end].text == "(" || words[end].text == "{")
          if (end = closing(words, end); words[end].text == "}")
            break;
    };
    endStatement();
    if (word == "do") {
      tails.insert(end + 1);
      endStatement();
    }
    loops.emplace_back(words[at].line, words[end].line);
  }
  return loops;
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
    at = closing(words, at);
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

void markStatements(std::vector<Kernel> &kernels) {
  markEarlyExits(kernels);
  std::map<std::string, LineRanges> files;
  const auto startOf = [&](SourceLocation location) {
    const auto [entry, isNew] = files.try_emplace(location.file);
    if (isNew)
      entry->second = loopLines(location.file);
    const unsigned line = location.line;
    for (const auto &[first, last] : entry->second)
      location.line = first <= line && line <= last ? first : location.line;
    return location;
  };
  for (Kernel &kernel : kernels) {
    if (!kernel.program)
      continue;
    std::vector<SourceLocation> &locations = kernel.program->locations;
    for (Function &function : kernel.program->functions) {
      const ControlFlow flow(function);
      for (const ControlFlow::Loop &loop : flow.loops) {
        std::uint32_t &place =
            function[flow.blocks[loop.latch].end - 1].location;
        const SourceLocation start = startOf(locations[place]);
        place = std::ranges::find(locations, start) - locations.begin();
        if (place == locations.size())
          locations.push_back(start);
      }
    }
  }
}

} // namespace gpufeat
