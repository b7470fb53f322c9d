// Writes the crossover as a condition in each directive's own variables, and
// replaces one that an earlier run wrote.
#include "models/analyses/offload/FixIt.h"

#include "models/base/Error.h"
#include "models/base/Files.h"
#include "models/base/Text.h"

#include <fmt/ranges.h>

namespace gpufeat::offload {
namespace {

constexpr std::uint64_t kMaxSourceBytes = 256 << 20;

/// Several sizes are compared by their product, which no int could hold.
std::string measureAt(const Pragma &pragma, const Ray &ray) {
  std::vector<std::string> factors;
  for (const auto &[name, ratio] : ray.ratios) {
    const auto spelling = pragma.spellings.find(name);
    if (spelling == pragma.spellings.end())
      throw Error("no variable holds {} at line {}", name,
                  pragma.location.line);
    factors.push_back(spelling->second);
  }
  return fmt::format("{}{}", factors.size() > 1 ? "(double)" : "",
                     fmt::join(factors, " * "));
}

std::string thresholdAt(const Ray &ray, double size) {
  const Settings settings = ray.at(size);
  double product = 1;
  for (const auto &[name, ratio] : ray.ratios)
    product *= settings.at(name);
  return ray.ratios.size() > 1 ? fmt::format("{:.3g}", product)
                               : fmt::format("{:.0f}", product);
}

/// What the user's own condition is, once the thresholds at its end are gone.
std::string_view withoutThresholds(std::string_view condition,
                                   const std::string &measure) {
  for (;;) {
    const std::size_t joint = condition.rfind("&&");
    const std::string_view last =
        trim(joint == std::string_view::npos ? condition
                                             : condition.substr(joint + 2));
    const std::string_view comparison =
        trim(last.substr(std::min(measure.size(), last.size())));
    const std::size_t number = comparison.find_first_not_of("<>=");
    if (last != "0" &&
        !(last.starts_with(measure) && number != 0 && comparison[0] != '=' &&
          number != std::string_view::npos &&
          parseNumber(comparison.substr(number))))
      return trim(condition);
    if (joint == std::string_view::npos)
      return "";
    condition = condition.substr(0, joint);
  }
}

bool isParenthesised(std::string_view text) {
  int depth = 0;
  for (std::size_t i = 0; i < text.size(); ++i) {
    depth += (text[i] == '(') - (text[i] == ')');
    if (depth == 0)
      return i > 0 && i + 1 == text.size();
  }
  return false;
}

std::size_t offsetOf(const std::string &text, const SourceLocation &location) {
  std::size_t start = 0;
  for (unsigned line = 1; line < location.line && start < text.size(); ++line)
    start = std::min(text.find('\n', start), text.size()) + 1;
  return std::min(start + location.column - 1, text.size());
}

} // namespace

std::vector<Edit> editsFor(const Function &function, const Ray &ray,
                           const Crossover &crossover) {
  using enum Crossover::Kind;
  if (!function.obstacle.empty())
    throw Error("{}", function.obstacle);
  std::vector<Edit> edits;
  for (const Pragma &pragma : function.pragmas) {
    const std::string measure = measureAt(pragma, ray);
    std::string condition = crossover.kind == Never
                                ? "0"
                                : fmt::format("{} >= {}", measure,
                                              thresholdAt(ray, crossover.size));
    if (crossover.kind == Between)
      condition += fmt::format(" && {} < {}", measure,
                               thresholdAt(ray, crossover.until));
    const std::string_view own =
        withoutThresholds(std::string_view(pragma.text)
                              .substr(pragma.begin, pragma.end - pragma.begin),
                          measure);
    if (!own.empty())
      condition = fmt::format(
          fmt::runtime(isParenthesised(own) ? "{} && {}" : "({}) && {}"), own,
          condition);
    Edit &edit = edits.emplace_back(pragma.location, pragma.text, pragma.text,
                                    "if(" + condition + ")");
    if (pragma.end > 0)
      edit.after.replace(pragma.begin, pragma.end - pragma.begin, condition);
    else
      edit.after += " " + edit.clause;
  }
  return edits;
}

void applyEdits(std::vector<Edit> edits) {
  // From the end of each file, so that no edit moves another.
  std::ranges::sort(edits, std::greater(), &Edit::location);
  std::map<std::string, std::string> texts;
  for (std::size_t i = 0; i < edits.size(); ++i) {
    const auto &[location, before, after, clause] = edits[i];
    if (i > 0 && edits[i - 1].location == location) {
      if (edits[i - 1].after != after)
        throw Error("{}:{}: two functions need different conditions here; "
                    "choose one with --function",
                    location.file, location.line);
      continue;
    }
    if (!texts.contains(location.file))
      texts[location.file] = readFile(location.file, kMaxSourceBytes);
    std::string &text = texts[location.file];
    const std::size_t offset = offsetOf(text, location);
    const std::size_t end = std::min(offset + before.size(), text.size());
    const std::string_view rest =
        trim(std::string_view(text).substr(end, text.find('\n', end) - end));
    if (text.compare(offset, before.size(), before) != 0 ||
        !(rest.empty() || rest.starts_with('/')))
      throw Error(
          "{}:{} has changed since the report was made: compile it again",
          location.file, location.line);
    text.replace(offset, before.size(), after);
  }
  for (const auto &[file, text] : texts)
    writeFileAtomically(file, text);
}

} // namespace gpufeat::offload
