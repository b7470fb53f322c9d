// Follows the "Callgrind Format Specification" of Valgrind's manual. Functions
// of one name are one call path, whatever their file or depth of recursion.
#include "models/analyses/scaling/Callgrind.h"

#include "models/analyses/scaling/Lines.h"

#include <charconv>
#include <utility>

namespace gpufeat::scaling {
namespace {

constexpr size_t kMaxEvents = 64;

/// Events that are not listed keep their own names.
std::string metricOfEvent(std::string_view event) {
  static const std::map<std::string_view, const char *> names = {
      {"Ir", metric::kInstructions},      {"Dr", metric::kDataAccesses},
      {"Dw", metric::kDataAccesses},      {"D1mr", metric::kL1Misses},
      {"D1mw", metric::kL1Misses},        {"DLmr", metric::kLastLevelMisses},
      {"DLmw", metric::kLastLevelMisses}, {"I1mr", "l1_instruction_misses"},
      {"ILmr", "ll_instruction_misses"}};
  const auto known = names.find(event);
  return known == names.end() ? std::string(event) : known->second;
}

std::uint64_t countIn(std::string_view word) {
  std::uint64_t count = 0;
  const char *last = std::to_address(word.end());
  const auto [end, error] =
      std::from_chars(std::to_address(word.begin()), last, count);
  if (error == std::errc() && end == last)
    return count;
  return word == "." ? 0 : parseCount(word.substr(0, 40), "a count");
}

/// `f'2'main` is `f'main`, at the second level of a recursion.
std::string withoutRecursionLevel(std::string_view name) {
  const size_t mark = name.find('\'');
  const size_t end =
      std::min(name.find_first_not_of("0123456789", mark + 1), name.size());
  if (mark == name.npos || end == mark + 1 ||
      (end < name.size() && name[end] != '\''))
    return std::string(name);
  return std::string(name.substr(0, mark)).append(name.substr(end));
}

class Parser {
public:
  void add(std::string_view line) {
    if (const char c = line[0];
        (c >= '0' && c <= '9') || c == '+' || c == '-' || c == '*')
      return addCosts(line);
    const size_t mark = line.find_first_of("=:");
    if (mark == line.npos || awaitsCallCosts)
      throw Error("'{:.40}' is not callgrind's", line);
    const std::string_view key = line.substr(0, mark);
    std::string_view value = trim(line.substr(mark + 1));
    if (key == "fn") {
      function = functionNamed(value);
    } else if (key == "cfn") {
      callee = functionNamed(value);
    } else if (key == "jfn") {
      functionNamed(value);
    } else if (key == "calls") {
      if (!callee)
        throw Error("a call has no cfn= before it");
      callee->calls += double(countIn(takeWord(value)));
      hasCalls = awaitsCallCosts = true;
    } else if (line[mark] == ':') {
      addHeader(key, value);
    }
  }

  Run finish() const {
    if (events.empty())
      throw Error("it has no line 'events:'");
    if (awaitsTotals || awaitsCallCosts)
      throw Error("it is cut short: its last line, 'totals:', is missing");
    std::vector<std::string> metrics;
    for (const std::string &event : events)
      metrics.push_back(metricOfEvent(event));
    Run run;
    for (const auto &[name, sums] : functions) {
      if (hasCalls)
        run.add(name, metric::kCalls, sums.calls);
      for (size_t i = 0; i < metrics.size(); ++i)
        run.add(name, metrics[i], i < sums.costs.size() ? sums.costs[i] : 0);
    }
    return run;
  }

private:
  struct Function {
    double calls = 0;
    std::vector<double> costs;
  };

  void addHeader(std::string_view key, std::string_view value) {
    if (key == "version" && value != "1" && value != "0")
      throw Error("version {:.20} of the format is not known", value);
    if (key == "positions")
      positions = splitWords(value, " \t").size();
    if (key == "creator" || key == "totals")
      awaitsTotals = value.starts_with("callgrind");
    if (key != "events")
      return;
    const auto words = splitWords(value, " \t");
    if (words.size() > kMaxEvents)
      throw Error("more than {} events", kMaxEvents);
    if (!events.empty() && !std::ranges::equal(words, events))
      throw Error("its parts count different events");
    events.assign(words.begin(), words.end());
  }

  /// `(7) name` defines a number, and `(7)` uses it.
  Function *functionNamed(std::string_view text) {
    const size_t close = text.find(')');
    if (!text.starts_with('(') || close == text.npos || close < 2 ||
        text.find_first_not_of("0123456789", 1) != close)
      return &functions[withoutRecursionLevel(text)];
    Function *&numbered = byNumber[countIn(text.substr(1, close - 1))];
    if (const std::string_view name = trim(text.substr(close + 1));
        !name.empty())
      numbered = &functions[withoutRecursionLevel(name)];
    if (!numbered)
      throw Error("function {:.40} has no name", text);
    return numbered;
  }

  void addCosts(std::string_view line) {
    // What follows a call is the callee's cost, which is counted there.
    if (std::exchange(awaitsCallCosts, false))
      return;
    if (!function)
      throw Error("costs come before any fn=");
    for (size_t i = 0; i < positions && !line.empty(); ++i)
      takeWord(line);
    function->costs.resize(events.size());
    for (size_t i = 0; !line.empty(); ++i) {
      if (i == events.size())
        throw Error("more costs than the {} events", events.size());
      function->costs[i] += double(countIn(takeWord(line)));
    }
  }

  std::vector<std::string> events;
  size_t positions = 1;
  std::unordered_map<std::string, Function> functions;
  std::unordered_map<std::uint64_t, Function *> byNumber;
  Function *function = nullptr, *callee = nullptr;
  bool hasCalls = false, awaitsCallCosts = false, awaitsTotals = false;
};

} // namespace

std::optional<CallgrindHeader> parseCallgrindHeader(std::string_view start) {
  CallgrindHeader header;
  bool hasEvents = false;
  forEachLine(start, [&](std::string_view line) {
    if (hasEvents)
      return;
    const std::string_view key = takeWord(line);
    hasEvents = key == "events:";
    if (key == "cmd:")
      header.command = line;
    if (key == "pid:")
      header.pid = line;
    if ((key == "part:" || key == "thread:") && line != "1")
      header.isFirstOfProcess = false;
  });
  return hasEvents || start.starts_with("# callgrind format")
             ? std::optional(header)
             : std::nullopt;
}

Run parseCallgrind(std::string_view text) {
  Parser parser;
  forEachLine(text, [&](std::string_view line) { parser.add(line); });
  return parser.finish();
}

} // namespace gpufeat::scaling
