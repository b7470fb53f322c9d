// Costs follow how often a form stands in the complexity of real programs.
#include "models/analyses/scaling/Terms.h"

#include <algorithm>
#include <cmath>
#include <map>

namespace gpufeat::scaling {
namespace {

using Shape = Factor::Shape;

struct Exponent {
  double power, cost;
};

constexpr Exponent kExponents[] = {
    {0, 0},        {1, 1},         {-1, 1.3},      {2, 1.9},      {0.5, 2.2},
    {-0.5, 2.2},   {-2, 2.6},      {3, 2.9},       {1.5, 3.1},    {1. / 3, 3.3},
    {2. / 3, 3.3}, {-1. / 3, 3.4}, {-2. / 3, 3.4}, {-1.5, 3.6},   {-3, 3.8},
    {4, 4.2},      {0.25, 4.4},    {0.75, 4.4},    {4. / 3, 4.4}, {5. / 3, 4.6},
    {2.5, 4.6}};

/// No term that costs more is ever among those that are searched.
constexpr double kMaxCost = 8;

/// Past so many chunks, rounding their number no longer shows.
constexpr double kMaxVisibleSteps = 1000;

/// A ratio may be infinite.
constexpr double kMaxQuantity = 1e30;

std::pair<double, double> extentOf(const Monomial &u,
                                   std::span<const Point> runs) {
  double least = INFINITY, most = -INFINITY;
  for (const Point &run : runs) {
    least = std::min(least, u.at(run));
    most = std::max(most, u.at(run));
  }
  return {least, most};
}

Term shaped(Shape shape, const Monomial &u, double cost, double k = 1) {
  return {{}, {{shape, u, k}}, cost};
}

std::vector<Term> monomialsOf(std::span<const size_t> parameters) {
  std::vector<Term> products(1);
  for (const size_t parameter : parameters) {
    std::vector<Term> longer;
    for (const Term &product : products)
      for (const auto [power, cost] : kExponents)
        if (product.cost + cost <= kMaxCost)
          longer.push_back(product *
                           Term{Monomial::of(parameter, power), {}, cost});
    products = std::move(longer);
  }
  // (n/p)^(2/3) is one idea, not two.
  for (const Term &direction : directionsOf(parameters))
    for (const auto [power, cost] : kExponents)
      products.push_back(
          {direction.monomial.toThe(power), {}, direction.cost + cost});
  std::map<Point, double> costs;
  for (const Term &product : products) {
    double &cost =
        costs.try_emplace(product.monomial.powers, product.cost).first->second;
    cost = std::min(cost, product.cost);
  }
  products.clear();
  for (const auto &[powers, cost] : costs)
    products.push_back({{powers}, {}, cost});
  return products;
}

std::vector<Term> functionsOf(std::span<const size_t> parameters,
                              std::span<const Point> runs) {
  std::vector<Term> functions(1);
  for (const Term &direction : directionsOf(parameters)) {
    const Monomial &u = direction.monomial;
    const auto [least, most] = extentOf(u, runs);
    if (!(least >= 1 && most < kMaxQuantity))
      continue;
    const Term log = shaped(Shape::Log, u, 1.5 + direction.cost / 2);
    functions.insert(functions.end(),
                     {log, log * shaped(Shape::Log, u, 2.2),
                      shaped(Shape::CeilLog, u, 2.6 + direction.cost),
                      shaped(Shape::FloorLog, u, 3.2 + direction.cost),
                      shaped(Shape::NextPowerOfTwo, u, 4 + direction.cost)});
    for (auto bits = int(std::lround(std::log2(least)));
         std::exp2(bits) <= 2 * most; ++bits)
      for (const Shape shape : {Shape::Saturating, Shape::Filling})
        functions.push_back(
            shaped(shape, u, 5 + direction.cost, std::exp2(bits)));
  }
  for (const size_t x : parameters) {
    functions.push_back(shaped(Shape::LessOne, Monomial::of(x), 2.2));
    functions.push_back(shaped(Shape::Exponential, Monomial::of(x), 4, 2));
    for (const size_t y : parameters)
      if (x < y)
        functions.push_back(shaped(Shape::Log, Monomial::of(x), 1.8) *
                            shaped(Shape::Log, Monomial::of(y), 1.8));
  }
  return functions;
}

/// How often ranks repeat something: once each, for each other one, for each
/// level of a tree, or in every step.
std::vector<Term> multipliersOf(std::span<const size_t> parameters) {
  std::vector<Term> multipliers(1);
  for (const size_t x : parameters) {
    const Term plain{Monomial::of(x), {}, 0.7};
    const Term others = shaped(Shape::LessOne, plain.monomial, 1),
               levels = shaped(Shape::CeilLog, plain.monomial, 1.5);
    multipliers.insert(multipliers.end(), {plain, others, levels, plain * plain,
                                           plain * others, plain * levels});
    for (const size_t y : parameters) {
      const Term steps{Monomial::of(y), {}, 0.7};
      if (x < y)
        multipliers.push_back(steps * plain);
      if (x != y)
        multipliers.push_back(steps * others);
    }
  }
  return multipliers;
}

/// The chunk sizes that programmers write, with their costs.
std::map<double, double> chunkSizes() {
  std::map<double, double> sizes;
  for (int k = 1; k <= 16; ++k)
    sizes[k] = 2;
  for (int exponent = 0; exponent < 8; ++exponent) {
    const double decade = std::pow(10, exponent);
    for (const double digits : {1.5, 2., 2.5, 3., 4., 5., 6., 8.})
      sizes[std::floor(digits * decade)] = 2;
    sizes[decade] = 1;
  }
  for (int exponent = 0; exponent <= 26; ++exponent) {
    sizes[std::ldexp(3, exponent)] = 2;
    sizes[std::ldexp(1, exponent)] = exponent > 0;
  }
  return sizes;
}

} // namespace

std::vector<Term> directionsOf(std::span<const size_t> parameters) {
  std::vector<Term> directions;
  for (const size_t x : parameters)
    directions.push_back({Monomial::of(x)});
  for (const size_t x : parameters)
    for (const size_t y : parameters) {
      if (x == y)
        continue;
      directions.push_back({Monomial::of(x) * Monomial::of(y, -1), {}, 0.8});
      directions.push_back({Monomial::of(x, 2) * Monomial::of(y, -1), {}, 1.6});
      if (x < y)
        directions.push_back({Monomial::of(x) * Monomial::of(y), {}, 1.6});
    }
  return directions;
}

std::vector<Term> usualTerms(std::span<const size_t> parameters,
                             std::span<const Point> runs) {
  std::vector<Term> terms;
  const std::vector<Term> monomials = monomialsOf(parameters);
  for (const Term &function : functionsOf(parameters, runs))
    for (const Term &monomial : monomials)
      if (monomial.cost + function.cost <= kMaxCost)
        terms.push_back(monomial * function);
  std::ranges::stable_sort(terms, {}, &Term::cost);
  return terms;
}

std::vector<Term> countingTerms(std::span<const size_t> parameters) {
  std::vector<Term> counts(1);
  for (const Term &direction : directionsOf(parameters)) {
    counts.push_back({direction.monomial, {}, 1 + direction.cost});
    // Other starts of a doubling loop differ from these by a constant.
    for (const double start : {1, 3, 5, 25, 125})
      for (const Shape shape : {Shape::CeilLog, Shape::FloorLog})
        if (direction.cost < 1)
          counts.push_back(shaped(shape, direction.monomial,
                                  direction.cost + (start == 1 ? 2.5 : 4),
                                  start));
  }
  return multiplesOf(counts, parameters);
}

std::vector<Term> stepsOf(std::span<const size_t> parameters,
                          std::span<const Point> runs) {
  std::vector<Term> quantities = directionsOf(parameters);
  for (const size_t x : parameters)
    quantities.insert(quantities.end(), {{Monomial::of(x, 0.5), {}, 1},
                                         {Monomial::of(x, 2), {}, 1},
                                         {Monomial::of(x, 3), {}, 2}});
  std::vector<Term> terms;
  for (const Term &quantity : quantities) {
    const auto [least, most] = extentOf(quantity.monomial, runs);
    for (const auto &[k, cost] : chunkSizes())
      if (k < most && least / k < kMaxVisibleSteps)
        for (const Shape shape : {Shape::Ceil, Shape::Floor})
          terms.push_back(
              shaped(shape, quantity.monomial, 3 + quantity.cost + cost, k));
  }
  std::ranges::stable_sort(terms, {}, &Term::cost);
  return terms;
}

std::vector<Term> multiplesOf(std::span<const Term> counts,
                              std::span<const size_t> parameters) {
  std::vector<Term> terms;
  const std::vector<Term> multipliers = multipliersOf(parameters);
  for (const Term &count : counts)
    for (const Term &multiplier : multipliers)
      terms.push_back(multiplier * count);
  std::ranges::stable_sort(terms, {}, &Term::cost);
  return terms;
}

} // namespace gpufeat::scaling
