// A size is a name under a loop's length, an offset or a number of bytes.
#include "models/launches/openacc/Sizes.h"

#include "models/launches/openacc/Counter.h"
#include "models/launches/sites/ExpressionEvaluator.h"

#include <fmt/format.h>

#include <cmath>

namespace gpufeat::offload {
namespace {

constexpr std::uint64_t kMaxSizeSteps = 1'000'000;
/// Beyond this a double no longer holds every integer.
constexpr double kLargestSize = 0x1p53;

class SizeFinder {
public:
  explicit SizeFinder(Function &function)
      : function(function),
        evaluator(
            function.expressions,
            [](const Expression &) { return MaybeBits(); }, kMaxSizeSteps) {}

  void run() {
    std::vector<bool> indexes(function.loops.size());
    for (const Access &access : function.accesses)
      for (unsigned loop = function.blocks[access.block].loop; loop != 0;
           loop = function.loops[loop].parent)
        if (evaluator.dependsOn(access.offset, function.loops[loop].counter))
          indexes[loop] = true;
    for (std::size_t loop = 1; loop < function.loops.size(); ++loop)
      visit(function.loops[loop].trips,
            indexes[loop] || function.loops[loop].parallel);
    for (const Allocation &peak : function.peaks)
      visit(peak.bytes, true);
    for (const Copy &copy : function.copies)
      visit(copy.bytes, true);
    for (const Access &access : function.accesses)
      visit(access.offset, true);
  }

private:
  void visit(Term term, bool spatial) {
    if (!seen.emplace(term, spatial).second)
      return;
    const Expression &node = function.expressions[term];
    if (node.operation != Operation::Named) {
      for (unsigned i = 0; i < operandCount(node.operation); ++i)
        visit(node.operands[i], spatial);
      return;
    }
    // The guess at a row's length is not to be varied.
    if (function.expressions[node.operands[0]].operation == Operation::Constant)
      return;
    if (const auto value = evaluator.real(term))
      function.defaults.emplace(node.text, *value);
    auto size = std::ranges::find(function.sizes, node.text, &Size::name);
    if (size == function.sizes.end())
      size = function.sizes.insert(
          size, {node.text, false,
                 std::min(kLargestSize, std::ldexp(1, 8 * byteSize(node.type) -
                                                          isSigned(node.type)) -
                                            1)});
    size->spatial |= spatial && !node.text.starts_with("trips@");
  }

  Function &function;
  ExpressionEvaluator evaluator;
  std::set<std::pair<Term, bool>> seen;
};

} // namespace

std::string tripsName(unsigned line) { return fmt::format("trips@{}", line); }

void findSizes(Function &function) {
  constexpr double kSomeSize = 100;
  SizeFinder(function).run();
  for (const auto &[name, value] : equalSizes(function, kSomeSize))
    if (value != kSomeSize)
      function.defaults.emplace(name, value);
}

std::string nameMeant(const Function &function, std::string_view spelling) {
  Names names;
  const auto addFrom = [&](const Expressions &expressions) {
    for (const Expression &node : expressions)
      if (node.operation == Operation::Named)
        names.insert(node.text);
  };
  addFrom(function.expressions);
  for (const Region &region : function.regions)
    for (const LaunchSite &site : region.sites)
      addFrom(site.expressions);
  if (names.contains(std::string(spelling)))
    return std::string(spelling);
  std::erase_if(names, [&](const std::string &name) {
    return name.substr(name.rfind('.') + 1) != spelling;
  });
  return names.size() == 1 ? *names.begin() : "";
}

} // namespace gpufeat::offload
