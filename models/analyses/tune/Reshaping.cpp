// Puts a new block size into a grid's expression. A variable is replaced. A
// constant has been folded into its neighbours, so it is found by its place: as
// the divisor, and in the sum that rounds up.
#include "models/analyses/tune/Reshaping.h"

#include "models/analyses/tune/Equivalence.h"
#include "models/formats/launch/Arguments.h"
#include "models/launches/sites/Arithmetic.h"

#include <cmath>
#include <cstring>

namespace gpufeat {
namespace {

using enum Operation;

Term append(Expressions &nodes, Expression node) {
  nodes.push_back(std::move(node));
  return nodes.size() - 1;
}

Term constant(Expressions &nodes, double value, Scalar type) {
  return append(nodes,
                {Constant, type, {}, fromDouble(value, type).value_or(0)});
}

Term widened(Expressions &nodes, Term term) {
  return append(nodes, {Convert, Scalar::I64, {term}});
}

/// For one axis of one path.
class Rewriter {
public:
  Rewriter(Expressions &nodes, const SitePath &path, unsigned axis, double size)
      : nodes(nodes), path(path), grid(path.grid[axis]),
        block(bare(path.block[axis])), size(size) {}

  /// The grid itself where its expression does not follow the block.
  Term bySite() { return valueOf(grid) ? fromArguments() : rewrite(grid); }

  Term bySameThreads() {
    const auto apply = [&](Operation operation, Term left, Term right) {
      return append(nodes, {operation, Scalar::I64, {left, right}});
    };
    const Term threads =
        apply(Multiply, widened(nodes, grid), widened(nodes, block));
    const Term rounded =
        apply(Add, threads, constant(nodes, size - 1, Scalar::I64));
    return apply(Divide, rounded, constant(nodes, size, Scalar::I64));
  }

private:
  Term bare(Term term) const {
    while (nodes[term].operation == Convert)
      term = nodes[term].operands[0];
    return term;
  }

  std::optional<double> valueOf(Term term) const {
    const Expression &node = nodes[term];
    return node.operation == Constant
               ? std::optional(toDouble(node.bits, node.type))
               : std::nullopt;
  }

  /// All was constant, so the size that was divided is sought among the
  /// arguments and their products.
  Term fromArguments() {
    std::vector<double> sizes{1};
    for (const ArgumentPiece &piece : path.arguments)
      if (const auto value = valueOf(piece.value);
          value > 1 && !isReal(nodes[piece.value].type) &&
          sizes.size() < kMostSizes)
        sizes.push_back(*value);
    double items = 0;
    for (std::size_t a = 0; a < sizes.size() && valueOf(block); ++a)
      for (std::size_t b = a == 0 ? 1 : a; b < sizes.size(); ++b)
        if (std::ceil(sizes[a] * sizes[b] / *valueOf(block)) == valueOf(grid))
          items = std::max(items, sizes[a] * sizes[b]);
    return items == 0 ? grid
                      : constant(nodes, std::ceil(items / size), Scalar::I64);
  }

  /// `dividend / divisor`, where the divisor is a multiple or a part of the
  /// block.
  std::optional<Term> divide(Term dividend, double divisor, Scalar type) {
    const double old = *valueOf(block), scaled = divisor * size / old;
    if (divisor < 2 || scaled != std::floor(scaled) ||
        (std::fmod(divisor, old) != 0 && std::fmod(old, divisor) != 0))
      return std::nullopt;
    Expression sum = nodes[bare(dividend)];
    if (const auto added =
            sum.operation == Add ? valueOf(sum.operands[1]) : std::nullopt;
        added > divisor / 2 && added < 2 * divisor) {
      sum.operands[1] = constant(nodes, *added + scaled - divisor, sum.type);
      dividend = append(nodes, {Convert, type, {append(nodes, sum)}});
    }
    return append(nodes,
                  {Divide, type, {dividend, constant(nodes, scaled, type)}});
  }

  Term rewrite(Term term) {
    if (const auto known = done.find(term); known != done.end())
      return known->second;
    Expression node = nodes[term];
    if (term == block && !valueOf(block))
      return done[term] = constant(nodes, size, node.type);
    if (node.operation >= Search)
      return term;
    const bool divides = node.operation == Divide ||
                         node.operation == Remainder ||
                         node.operation == ShiftRight;
    if (const auto by = divides ? valueOf(node.operands[1]) : std::nullopt;
        by && valueOf(block))
      if (const auto quotient = divide(
              node.operands[0],
              node.operation == ShiftRight ? std::exp2(*by) : *by, node.type)) {
        if (node.operation == Remainder)
          nodes[*quotient].operation = Remainder;
        return done[term] = *quotient;
      }
    const auto operands = node.operands;
    for (unsigned i = 0; i < operandCount(node.operation); ++i)
      node.operands[i] = rewrite(operands[i]);
    return done[term] = node.operands == operands ? term : append(nodes, node);
  }

  static constexpr std::size_t kMostSizes = 32;

  Expressions &nodes;
  const SitePath &path;
  const Term grid, block;
  const double size;
  std::map<Term, Term> done;
};

} // namespace

LaunchSite reshape(LaunchSite site, const ShapeUse &use, const Dim3 &block,
                   GridRule rule) {
  for (SitePath &path : site.paths)
    for (unsigned axis = 0; axis < 3; ++axis) {
      const ShapeUse::Axis &own = use.axes[axis];
      if (!own.free)
        continue;
      const auto size = static_cast<double>(extentsOf(block)[axis]);
      if (own.tiles) {
        Rewriter rewriter(site.expressions, path, axis, size);
        const Term grid =
            rule == GridRule::OfSite ? rewriter.bySite() : path.grid[axis];
        // A loop that strides over the grid is content with the grid it had.
        const bool settled = grid != path.grid[axis] ||
                             (own.strides && rule == GridRule::OfSite);
        path.grid[axis] = settled ? grid : rewriter.bySameThreads();
      }
      path.block[axis] = constant(site.expressions, size, Scalar::I64);
    }
  return site;
}

void setSharedBytes(LaunchSite &site, std::int64_t added, bool keeps) {
  Expressions &nodes = site.expressions;
  const Term bytes = constant(nodes, static_cast<double>(added), Scalar::I64);
  for (SitePath &path : site.paths)
    path.sharedBytes =
        keeps ? append(nodes, {Add,
                               Scalar::I64,
                               {widened(nodes, path.sharedBytes), bytes}})
              : bytes;
}

LaunchSite siteOfLaunch(const Kernel &kernel, const Launch &launch) {
  LaunchSite site;
  SitePath &path = site.paths.emplace_back();
  const auto number = [&](auto value, Scalar type = Scalar::I64) {
    return constant(site.expressions, static_cast<double>(value), type);
  };
  for (unsigned axis = 0; axis < 3; ++axis) {
    path.grid[axis] = number(extentsOf(launch.grid)[axis]);
    path.block[axis] = number(extentsOf(launch.block)[axis]);
  }
  path.sharedBytes = number(launch.dynamicSharedBytes);
  for (unsigned index = 0; index < launch.arguments.size(); ++index)
    if (const Parameter &parameter = kernel.parameters[index];
        parameter.kind == Parameter::Kind::Integer && parameter.bytes >= 4)
      if (const auto value = argumentNumber(launch.arguments[index], parameter))
        path.arguments.push_back(
            {index, 0,
             number(*value, parameter.bytes == 4 ? Scalar::I32 : Scalar::I64)});
  return site;
}

/// The new geometry goes along as one more argument, so that it is worked out
/// in the same turn of the host's loops.
std::vector<LaunchPair> pairLaunches(const LaunchSite &site,
                                     const LaunchSite &reshaped,
                                     const Kernel &kernel,
                                     const gpufeat::Device &device,
                                     const Settings &settings) {
  using Geometry = std::array<Dim3, 2>;
  Kernel outline{.name = kernel.name, .parameters = kernel.parameters};
  const unsigned last = outline.parameters.size();
  outline.parameters.push_back(
      {.kind = Parameter::Kind::Aggregate, .bytes = sizeof(Geometry)});
  LaunchSite both = site;
  both.expressions = reshaped.expressions;
  for (std::size_t i = 0; i < both.paths.size(); ++i) {
    unsigned offset = 0;
    for (const auto &terms : {reshaped.paths[i].grid, reshaped.paths[i].block})
      for (const Term term : terms) {
        both.paths[i].arguments.push_back(
            {last, offset, widened(both.expressions, term)});
        offset += sizeof(std::uint64_t);
      }
  }
  std::vector<LaunchPair> pairs;
  for (auto &[launch, weight] :
       bindSite(both, outline, device, settings).launches) {
    Geometry after;
    std::memcpy(after.data(), launch.arguments.back().bytes.data(),
                sizeof after);
    launch.arguments.pop_back();
    pairs.push_back({std::move(launch), after[0], after[1]});
  }
  return pairs;
}

} // namespace gpufeat
