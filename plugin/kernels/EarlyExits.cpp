// Reads tokens only: `if`, its parentheses, and the statement that follows.
#include "plugin/kernels/EarlyExits.h"

#include <clang/Lex/Lexer.h>
#include <llvm/Support/FileSystem.h>
#include <llvm/Support/MemoryBuffer.h>

#include <map>
#include <set>

namespace gpufeat {
namespace {

struct Word {
  llvm::StringRef text;
  unsigned line;
};

std::vector<Word> wordsOf(llvm::StringRef text) {
  clang::LangOptions language;
  language.CPlusPlus = language.CPlusPlus14 = language.LineComment = true;
  clang::Lexer lexer({}, language, text.begin(), text.begin(), text.end());
  std::vector<Word> words;
  const char *counted = text.begin();
  unsigned line = 1;
  for (clang::Token token;
       lexer.LexFromRawLexer(token), token.isNot(clang::tok::eof);) {
    const char *start = lexer.getBufferLocation() - token.getLength();
    line += std::count(std::exchange(counted, start), start, '\n');
    words.push_back({{start, token.getLength()}, line});
  }
  return words;
}

/// A jump that computes nothing, and so leaves no code of its own.
bool startsWithBareJump(llvm::ArrayRef<Word> words) {
  words = words.drop_while([](const Word &word) { return word.text == "{"; });
  if (words.empty() ||
      !llvm::is_contained({"return", "continue", "goto"}, words[0].text))
    return false;
  constexpr size_t kLongestJump = 4; // return - 1 ;
  return llvm::any_of(words.take_front(kLongestJump),
                      [](const Word &word) { return word.text == ";"; });
}

std::set<unsigned> earlyExitLines(const std::string &path) {
  const auto file = llvm::sys::fs::is_regular_file(path)
                        ? llvm::MemoryBuffer::getFile(path)
                        : std::make_error_code(std::errc::invalid_argument);
  if (!file)
    return {};
  const std::vector<Word> words = wordsOf((*file)->getBuffer());
  std::set<unsigned> lines;
  for (size_t at = 0; at + 1 < words.size(); ++at) {
    if (words[at].text != "if" || words[at + 1].text != "(")
      continue;
    const unsigned first = words[at++].line;
    for (int depth = 1; depth > 0 && at + 1 < words.size();) {
      ++at;
      depth += (words[at].text == "(") - (words[at].text == ")");
    }
    if (startsWithBareJump(llvm::ArrayRef(words).drop_front(at + 1)))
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
