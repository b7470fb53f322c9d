// Parses `[KERNEL(CONDITIONS)@]` and then `trips:LINE=N`, `probability:LINE=P`
// or `NAME=PATTERN(…)`, and resolves their names against a kernel.
#include "models/launches/input/UserHint.h"

#include "models/base/Error.h"
#include "models/base/Files.h"
#include "models/base/Text.h"
#include "models/formats/launch/Arguments.h"
#include "models/kernel/plan/Plan.h"
#include "models/launches/input/BufferFile.h"
#include "models/launches/input/Formula.h"
#include "models/launches/input/ReportSet.h"

#include <algorithm>
#include <cmath>
#include <mutex>

namespace gpufeat {
namespace {

constexpr std::uint64_t kMaxHintsFileBytes = 1 << 20;
constexpr std::uint64_t kMaxBufferFileBytes = 1 << 30;

/// The first `wanted` outside parentheses.
size_t findOutermost(std::string_view text, char wanted) {
  int depth = 0;
  for (size_t i = 0; i < text.size(); ++i) {
    if (depth == 0 && text[i] == wanted)
      return i;
    depth += (text[i] == '(') - (text[i] == ')');
  }
  return std::string_view::npos;
}

/// The jumps that line hints can apply to: those that close a loop, or else
/// those that depend on data.
std::vector<ValueId> hintableJumps(const Plan &plan, bool ofLoops) {
  const ControlFlow &flow = plan.data.flow;
  std::vector<ValueId> jumps;
  if (ofLoops)
    for (const ControlFlow::Loop &loop : flow.loops)
      jumps.push_back(flow.blocks[loop.latch].end - 1);
  else
    for (const ControlFlow::Block &block : flow.blocks)
      if (block.successors.size() > 1 && plan.dependence.taint[block.end - 1])
        jumps.push_back(block.end - 1);
  return jumps;
}

BufferUse useOf(const NamedBuffer &named, const std::string &name,
                const Kernel &kernel, const Plan &plan) {
  BufferUse use{name, named.element};
  const Dataflow &data = plan.data;
  for (ValueId id = 0; id < data.code.size(); ++id) {
    const ValueId root =
        data.loadOf(id) == kNone ? kNone : data.rootOf(data.loadOf(id));
    const Type type = data.code[id].type;
    if (root == kNone || type.bits == 0 ||
        (data.code[root].op == Op::Variable
             ? kernel.program->variables[data.code[root].immediate].name !=
                   named.variable
             : !named.variable.empty() ||
                   data.code[root].immediate != named.parameter ||
                   data.code[root].size != named.offset))
      continue;
    const Role role = plan.dependence.roles[id];
    use.part = role == Role::RowStart     ? SparsePart::RowStarts
               : role == Role::RowEnd     ? SparsePart::RowEnds
               : type.kind == Type::Float ? SparsePart::Values
                                          : use.part;
    use.loaded = fmt::format("{}{}", type.kind == Type::Float ? 'f' : 'i',
                             type.bits / 8);
  }
  return use;
}

} // namespace

/// A file is converted once for each use, not once a launch.
struct UserHint::Conversions {
  std::mutex lock;
  std::map<BufferUse, std::shared_ptr<const std::vector<std::uint8_t>>> bytes;
};

UserHint::UserHint(StoredHint hint)
    : written(std::move(hint)), conversions(std::make_shared<Conversions>()) {
  try {
    parse(written.text);
  } catch (const Error &error) {
    throw Error("hint '{}': {}", written.text, error.what());
  }
}

UserHint UserHint::read(std::string text, std::string origin,
                        const std::filesystem::path &folder) {
  UserHint hint({std::move(text), std::move(origin)});
  if (hint.kind == Kind::File)
    try {
      const std::string bytes =
          readFile(folder / hint.file, kMaxBufferFileBytes);
      hint.written.file.assign(bytes.begin(), bytes.end());
      checkBufferFile(hint.written.file);
    } catch (const Error &error) {
      throw Error("hint '{}': {}", hint.written.text, error.what());
    }
  return hint;
}

void UserHint::parse(std::string_view text) {
  const size_t equals = findOutermost(text, '=');
  std::string_view subject = trim(text.substr(0, equals));
  if (equals == std::string_view::npos || subject.empty())
    throw Error("expected trips:LINE=N, probability:LINE=P or NAME=PATTERN");
  if (const size_t at = subject.find('@'); at != std::string_view::npos) {
    parseScope(trim(subject.substr(0, at)));
    subject = trim(subject.substr(at + 1));
  }
  const std::string_view value = trim(text.substr(equals + 1));
  const size_t colon = subject.find(':');
  if (colon == std::string_view::npos || subject.substr(colon, 2) == "::") {
    buffer = subject;
    parseContents(value);
  } else {
    const std::string word = lowerCase(trim(subject.substr(0, colon)));
    if (word != "trips" && word != "probability")
      throw Error("'{}' is neither trips nor probability", word);
    kind = word == "trips" ? Kind::Trips : Kind::Probability;
    parseLine(subject.substr(colon + 1), value);
  }
  const ValueOfName note = [&](std::string_view name) {
    usedNames.emplace(name);
    return 1.0;
  };
  for (const Condition &condition : conditions)
    condition.holds({}, note);
  for (const std::string &formula : formulas)
    evaluateFormula(formula, note);
}

/// The conditions are in the last parentheses: a kernel's name may have others.
void UserHint::parseScope(std::string_view text) {
  scope = text;
  if (!text.ends_with(')'))
    return;
  size_t open = text.size() - 1;
  for (int depth = 1; depth > 0 && open > 0;) {
    --open;
    depth += (text[open] == ')') - (text[open] == '(');
  }
  // Without a comparison they hold the parameter types of an overload.
  if (text.find_first_of("<>=", open) == std::string_view::npos)
    return;
  scope = trim(text.substr(0, open));
  for (const std::string_view condition :
       splitWords(text.substr(open + 1, text.size() - open - 2), ","))
    conditions.emplace_back(condition);
}

void UserHint::parseLine(std::string_view place, std::string_view value) {
  const size_t colon = place.rfind(':');
  if (colon != std::string_view::npos)
    file = trim(place.substr(0, colon));
  const std::uint64_t number = parseCount(place.substr(colon + 1), "the line");
  if (number == 0 || number > UINT32_MAX)
    throw Error("there is no line {}", number);
  line = number;
  formulas.emplace_back(value);
}

void UserHint::parseContents(std::string_view value) {
  const size_t open = value.find('(');
  const std::string name = lowerCase(trim(value.substr(0, open)));
  std::string usages;
  for (const PatternForm &form : patternForms()) {
    usages += fmt::format("{}, ", form.usage);
    if (form.name == name)
      pattern = &form;
  }
  if ((!pattern && name != "file") || open == std::string_view::npos ||
      !value.ends_with(')'))
    throw Error("expected {}or file(PATH)", usages);
  kind = pattern ? Kind::Pattern : Kind::File;
  const auto inside = value.substr(open + 1, value.size() - open - 2);
  if (!pattern) {
    file = trim(inside);
    return;
  }
  for (const auto formula : splitWords(inside, ","))
    formulas.emplace_back(formula);
  if (formulas.size() < pattern->fewestValues ||
      formulas.size() > pattern->mostValues)
    throw Error("expected {}", pattern->usage);
}

/// The file whose line is meant: the kernel's own, unless only a header that it
/// uses has a loop or a branch on such a line.
std::optional<std::string> UserHint::findFile(const Kernel &kernel,
                                              PlanCache &plans) const {
  if (!kernel.program)
    return std::nullopt;
  const Plan &plan = plans.of(kernel);
  const std::string ending =
      file.starts_with('/') || file.empty() ? file : "/" + file;
  std::optional<std::string> found;
  for (const ValueId jump : hintableJumps(plan, kind == Kind::Trips))
    if (const SourceLocation &place =
            kernel.program->locations[plan.data.code[jump].location];
        place.line == line && ("/" + place.file).ends_with(ending) &&
        (!found || sharedPathTail(place.file, kernel.location.file)))
      found = place.file;
  return found;
}

std::optional<NamedBuffer> UserHint::findBuffer(const Kernel &kernel,
                                                const Report &report) const {
  for (const NamedBuffer &named : kernel.buffers)
    if (named.name == buffer)
      return named;
  for (unsigned i = 0; i < kernel.parameters.size(); ++i) {
    const Parameter &parameter = kernel.parameters[i];
    const std::string name = parameterName(kernel, i);
    if (parameter.kind == Parameter::Kind::Pointer && name == buffer)
      return NamedBuffer{.parameter = i};
    for (const unsigned offset : parameter.pointerOffsets)
      if (fmt::format("{}+{}", name, offset) == buffer) {
        const auto named =
            std::ranges::find_if(kernel.buffers, [&](const NamedBuffer &b) {
              return b.parameter == i && b.offset == offset;
            });
        return named != kernel.buffers.end()
                   ? *named
                   : NamedBuffer{.parameter = i, .offset = offset};
      }
  }
  for (const std::string &ending : {std::string(), "::" + buffer})
    for (const NamedBuffer &variable : report.variables)
      if (ending.empty()
              ? variable.name == buffer || variable.variable == buffer
              : variable.name.ends_with(ending))
        return variable;
  return std::nullopt;
}

bool UserHint::appliesTo(FoundKernel found, PlanCache &plans) const {
  const Kernel &kernel = *found.kernel;
  return (scope.empty() || isNameOf(scope, kernel)) &&
         std::ranges::all_of(conditions,
                             [&](const Condition &condition) {
                               return condition.fits(kernel);
                             }) &&
         (line ? findFile(kernel, plans).has_value()
               : findBuffer(kernel, *found.report).has_value());
}

bool UserHint::appliesTo(const Report &report, PlanCache &plans) const {
  return std::ranges::any_of(report.kernels, [&](const Kernel &kernel) {
    return appliesTo({&report, &kernel}, plans);
  });
}

bool UserHint::appliesTo(const ReportSet &reports) const {
  return std::ranges::any_of(reports.reports(), [&](const Report &report) {
    return appliesTo(report, reports.plans());
  });
}

std::string UserHint::describeMismatch() const {
  std::string wanted;
  for (const Condition &condition : conditions)
    wanted += fmt::format("a scalar named {} and ", condition.name());
  if (!line)
    wanted += "a pointer or variable named " + buffer;
  else
    wanted += fmt::format("{} on line {}{} after optimisation",
                          kind == Kind::Trips ? "a loop" : "a branch on data",
                          line, file.empty() ? "" : " of " + file);
  return fmt::format("hint '{}': there is no kernel{} with {}", written.text,
                     scope.empty() ? "" : " " + scope, wanted);
}

Contents UserHint::contents(const std::vector<double> &values,
                            const BufferUse &use) const {
  if (kind == Kind::File) {
    const std::scoped_lock guard(conversions->lock);
    auto &bytes = conversions->bytes[use];
    if (!bytes)
      bytes = std::make_shared<const std::vector<std::uint8_t>>(
          bufferBytes(written.file, use));
    return {.pattern = Contents::Pattern::Bytes, .bytes = bytes};
  }
  return pattern->make(values);
}

Names UserHint::addTo(Launch &launch, FoundKernel found, PlanCache &plans,
                      const Settings &settings) const try {
  if (!appliesTo(found, plans))
    return {};
  const Kernel &kernel = *found.kernel;
  Names unset;
  bool unknown = false;
  const ValueOfName valueOf = [&](std::string_view name) {
    if (const auto number = launchNumber(name, launch, kernel))
      return *number;
    if (const auto setting = settings.find(name); setting != settings.end())
      return setting->second;
    unset.emplace(name);
    unknown = true;
    return 1.0;
  };
  // One condition that is known to fail spares the user the other names.
  for (const Condition &condition : conditions) {
    unknown = false;
    if (!condition.holds(kernel, valueOf) && !unknown)
      return {};
  }
  std::vector<double> values;
  values.reserve(formulas.size());
  for (const std::string &formula : formulas)
    values.push_back(evaluateFormula(formula, valueOf));
  if (!unset.empty())
    return unset;
  if (!std::ranges::all_of(values, [](double v) { return std::isfinite(v); }))
    throw Error("its value is not finite");

  if (!line) {
    const NamedBuffer named = *findBuffer(kernel, *found.report);
    launch.hints.buffers.push_back(
        {named.parameter, named.offset, named.variable,
         contents(values, useOf(named, buffer, kernel, plans.of(kernel))),
         "the hint " + written.text});
    return {};
  }
  if (values[0] < 0 || (kind == Kind::Probability && values[0] > 1))
    throw Error("{} is not {}", values[0],
                kind == Kind::Trips ? "a trip count" : "between 0 and 1");
  const LineHint hint{*findFile(kernel, plans), line, values[0]};
  auto &hints =
      kind == Kind::Trips ? launch.hints.trips : launch.hints.probabilities;
  std::erase_if(hints, [&](const LineHint &earlier) {
    return earlier.line == hint.line && earlier.file == hint.file;
  });
  hints.push_back(hint);
  return {};
} catch (const Error &error) {
  throw Error("hint '{}': {}", written.text, error.what());
}

std::vector<UserHint> readHintsFile(const std::filesystem::path &path,
                                    std::vector<std::string> &errors) {
  const std::string text = readFile(path, kMaxHintsFileBytes);
  std::vector<UserHint> hints;
  unsigned number = 0;
  for (std::string_view line : splitLines(withoutByteOrderMark(text))) {
    const std::string origin = fmt::format("{}:{}", path.string(), ++number);
    line = line.substr(0, line.find('#'));
    try {
      if (!trim(line).empty())
        hints.push_back(UserHint::read(std::string(trim(line)), origin,
                                       path.parent_path()));
    } catch (const Error &error) {
      errors.push_back(fmt::format("{}: {}", origin, error.what()));
    }
  }
  return hints;
}

} // namespace gpufeat
