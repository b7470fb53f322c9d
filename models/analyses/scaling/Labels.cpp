// Finds names that stand before numbers.
#include "models/analyses/scaling/Labels.h"

#include "models/base/Text.h"

#include <algorithm>
#include <cmath>

namespace gpufeat::scaling {
namespace {

bool isDigit(char c) { return c >= '0' && c <= '9'; }
bool isLetter(char c) { return (c | ' ') >= 'a' && (c | ' ') <= 'z'; }

bool isOneOf(std::string_view name, std::string_view words) {
  return std::ranges::count(splitWords(words, " "), lowerCase(name)) > 0;
}

/// The number after a name in a path, and how much of `text` that takes.
std::pair<std::string_view, size_t> numberAfter(std::string_view name,
                                                std::string_view text) {
  const auto at = [&](size_t i) { return i < text.size() ? text[i] : '/'; };
  const auto digitsEnd = [&](size_t i) {
    while (isDigit(at(i)))
      ++i;
    return i;
  };
  const size_t start = at(0) == '=' || at(0) == '_' || at(0) == '-';
  size_t end = digitsEnd(start);
  if (end == start)
    return {};
  // In n100.3 and p4.3, the 3 numbers a process.
  if (at(end) == '.' && isDigit(at(end + 1)) && !namesRankCount(name) &&
      (at(0) == '=' || end == start + 1))
    end = digitsEnd(end + 1);
  if (at(end) == 'e' && isDigit(at(end + 1)) && end == start + 1)
    end = digitsEnd(end + 1);
  else if (std::string_view("kKMG").find(at(end)) != text.npos &&
           !isLetter(at(end + 1)) && !isDigit(at(end + 1)) &&
           at(end + 1) != '=')
    ++end;
  return {text.substr(start, end - start), end};
}

} // namespace

std::optional<double> parseLabel(std::string_view text) {
  const char unit = text.empty() ? ' ' : text.back();
  const double scale = unit == 'k' || unit == 'K' ? 1e3
                       : unit == 'M'              ? 1e6
                       : unit == 'G'              ? 1e9
                                                  : 1;
  const auto number = parseNumber(text.substr(0, text.size() - (scale > 1)));
  if (!number || !std::isfinite(double(*number) * scale))
    return std::nullopt;
  return double(*number) * scale;
}

bool namesRepetition(std::string_view name) {
  return isOneOf(name, "r rep repeat repetition run trial try seed");
}

bool namesRankCount(std::string_view name) {
  return isOneOf(name, "p np ranks nranks procs nprocs processes tasks ntasks");
}

bool namesProcess(std::string_view name) {
  return isOneOf(name, "rank pid proc task node out");
}

Labels labelsInPath(std::string_view path,
                    std::span<const std::string> wanted) {
  Labels labels;
  while (!path.empty()) {
    std::string_view name(path.begin(),
                          std::ranges::find_if_not(path, isLetter));
    for (const std::string &longer : wanted)
      if (longer.size() > name.size() && path.starts_with(longer))
        name = longer;
    path.remove_prefix(std::max<size_t>(name.size(), 1));
    if (const auto [number, length] = numberAfter(name, path);
        length > 0 && !name.empty()) {
      labels[std::string(name)] = number;
      path.remove_prefix(length);
    }
  }
  return labels;
}

Labels labelsInCommand(std::string_view command) {
  Labels labels;
  const std::vector<std::string_view> words = splitWords(command, " \t");
  for (size_t i = 1; i < words.size(); ++i) {
    const size_t dashes = words[i].find_first_not_of('-');
    if (dashes == words[i].npos || !isLetter(words[i][dashes]))
      continue;
    const std::string_view word = words[i].substr(dashes);
    if (const size_t equals = word.find('='); equals != word.npos) {
      if (parseLabel(word.substr(equals + 1)))
        labels[std::string(word.substr(0, equals))] = word.substr(equals + 1);
    } else if (dashes == 1 && parseLabel(word.substr(1))) {
      labels[{word[0]}] = word.substr(1);
    } else if (dashes > 0 && i + 1 < words.size() && parseLabel(words[i + 1])) {
      labels[std::string(word)] = words[i + 1];
    }
  }
  return labels;
}

std::vector<std::string> numbersInCommand(std::string_view command) {
  std::vector<std::string> numbers;
  for (const std::string_view word : splitWords(command, " \t"))
    if (parseLabel(word))
      numbers.emplace_back(word);
  return numbers;
}

Labels takeLabelSuffix(std::string &path) {
  const size_t colon = path.rfind(':');
  Labels labels;
  if (colon == path.npos)
    return labels;
  for (const std::string_view item :
       splitWords(std::string_view(path).substr(colon + 1), ",")) {
    const size_t equals = item.find('=');
    if (equals == item.npos)
      return {};
    labels[std::string(item.substr(0, equals))] = item.substr(equals + 1);
  }
  path.erase(colon);
  return labels;
}

} // namespace gpufeat::scaling
