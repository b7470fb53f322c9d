// Sums by Faulhaber's formula, and printing as a textbook would.
#include "models/analyses/offload/Polynomial.h"

#include "models/base/Error.h"

#include <algorithm>
#include <cmath>
#include <vector>

namespace gpufeat::offload {
namespace {

constexpr std::size_t kMaxProducts = 4096;
constexpr int kMaxPower = 9, kMaxDenominator = 12;
/// A count from a sample is this close to the fraction that it stands for.
constexpr double kTolerance = 0.01;

std::string textOf(const Polynomial::Monomial &monomial, int sign) {
  constexpr const char *kSuperscripts[] = {"⁰", "",  "²", "³", "⁴",
                                           "⁵", "⁶", "⁷", "⁸", "⁹"};
  std::vector<std::string> factors;
  for (const auto &[name, power] : monomial)
    if (power * sign > 0)
      factors.push_back(name + kSuperscripts[power * sign]);
  std::ranges::stable_partition(factors, [](const std::string &factor) {
    return !factor.starts_with("log ");
  });
  std::string text;
  for (const std::string &factor : factors)
    text += (text.empty() ? "" : "·") + factor;
  return text;
}

std::string textOf(double coefficient, const Polynomial::Monomial &monomial) {
  int denominator = 1;
  const auto isWhole = [&] {
    const double scaled = coefficient * denominator;
    return std::abs(scaled - std::round(scaled)) <= kTolerance * scaled;
  };
  while (denominator <= kMaxDenominator && !isWhole())
    ++denominator;
  std::string text = fmt::format("{:.0f}", coefficient * denominator);
  if (denominator > kMaxDenominator || coefficient >= 1e6) {
    text = fmt::format("{:.3g}", coefficient);
    denominator = 1;
  }
  const std::string above = textOf(monomial, 1), below = textOf(monomial, -1);
  const bool oneLetter =
      monomial.size() == 1 && monomial.begin()->first.size() == 1;
  if (!above.empty())
    text = text == "1" ? above : text + (oneLetter ? "" : "·") + above;
  if (!below.empty())
    text +=
        below.find("·") == std::string::npos ? "/" + below : "/(" + below + ")";
  return denominator == 1 ? text : fmt::format("{}/{}", text, denominator);
}

bool outgrows(const Polynomial::Monomial &large,
              const Polynomial::Monomial &small) {
  Polynomial::Monomial ratio = large;
  for (const auto &[name, power] : small)
    ratio[name] -= power;
  return large != small && std::ranges::all_of(ratio, [&](const auto &factor) {
           // Any power of a size outgrows its logarithm.
           const auto base = factor.first.starts_with("log ")
                                 ? ratio.find(factor.first.substr(4))
                                 : ratio.end();
           return factor.second >= 0 ||
                  (base != ratio.end() && base->second > 0);
         });
}

} // namespace

Polynomial::Polynomial(double constant, const Monomial &monomial) {
  if (constant != 0)
    terms[monomial] = constant;
}

Polynomial Polynomial::operator+(const Polynomial &other) const {
  Polynomial sum = *this;
  for (const auto &[monomial, coefficient] : other.terms)
    if (const double both = sum.terms[monomial] += coefficient;
        std::abs(both) < 1e-9 * std::abs(coefficient))
      sum.terms.erase(monomial);
  return sum;
}

Polynomial Polynomial::operator*(const Polynomial &other) const {
  if (terms.size() * other.terms.size() > kMaxProducts)
    throw Error("the formula is too long");
  Polynomial product;
  for (const auto &[left, a] : terms) {
    Polynomial row;
    for (const auto &[right, b] : other.terms) {
      Monomial both = left;
      for (const auto &[name, power] : right)
        if (const int total = both[name] += power; std::abs(total) > kMaxPower)
          throw Error("the formula is too long");
      std::erase_if(both,
                    [](const auto &factor) { return factor.second == 0; });
      row.terms[both] = a * b;
    }
    product = product + row;
  }
  return product;
}

Polynomial Polynomial::reciprocal() const {
  if (terms.size() != 1)
    throw Error("a sum divides");
  Monomial inverse = terms.begin()->first;
  for (auto &[name, power] : inverse)
    power = -power;
  return {1 / terms.begin()->second, inverse};
}

Polynomial Polynomial::sum(const std::string &variable,
                           const Polynomial &count) const {
  // The sum of the p-th powers, from those of the lower ones.
  std::vector<Polynomial> powerSums;
  Polynomial countPower = 1, total;
  for (const auto &[monomial, coefficient] : terms) {
    Monomial rest = monomial;
    const int wanted = rest[variable];
    rest.erase(variable);
    if (wanted < 0)
      throw Error("a counter divides");
    for (int p = static_cast<int>(powerSums.size()); p <= wanted; ++p) {
      Polynomial next = countPower = countPower * count;
      double binomial = 1;
      for (int j = 0; j < p; ++j) {
        next = next + powerSums[j] * -binomial;
        binomial *= (p + 1. - j) / (j + 1);
      }
      powerSums.push_back(next * (1. / (p + 1)));
    }
    total = total + powerSums[wanted] * Polynomial(coefficient, rest);
  }
  return total;
}

Polynomial Polynomial::leading() const {
  Polynomial kept = *this;
  std::erase_if(kept.terms, [&](const auto &term) {
    return std::ranges::any_of(terms, [&](const auto &other) {
      return outgrows(other.first, term.first);
    });
  });
  return kept;
}

std::string Polynomial::text() const {
  std::string text;
  for (const bool positive : {true, false})
    for (const auto &[monomial, coefficient] : terms)
      if ((coefficient > 0) == positive)
        text += (!positive      ? " − "
                 : text.empty() ? ""
                                : " + ") +
                textOf(std::abs(coefficient), monomial);
  return text.empty() ? "0" : text;
}

} // namespace gpufeat::offload
