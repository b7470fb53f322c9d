// Evaluates and prints formulas.
#include "models/analyses/scaling/Curve.h"

#include <fmt/ranges.h>

#include <cmath>

namespace gpufeat::scaling {
namespace {

using Shape = Factor::Shape;

/// Keeps a quotient that should be whole from rounding the wrong way.
constexpr double kRoundingSlack = 1e-9;

double valueOf(const Factor &factor, const Point &point) {
  const double u = factor.u.at(point);
  const auto up = [](double x) { return std::ceil(x - kRoundingSlack); };
  const auto down = [](double x) { return std::floor(x + kRoundingSlack); };
  switch (factor.shape) {
  case Shape::Log:
    return std::log2(u);
  case Shape::CeilLog:
    return up(std::log2(u / factor.k));
  case Shape::FloorLog:
    return down(std::log2(u / factor.k));
  case Shape::NextPowerOfTwo:
    return std::exp2(up(std::log2(u)));
  case Shape::LessOne:
    return u - 1;
  case Shape::Exponential:
    return std::pow(factor.k, u);
  case Shape::Saturating:
    return u / (u + factor.k);
  case Shape::Filling:
    return -std::expm1(-u / factor.k);
  case Shape::Ceil:
    return up(u / factor.k);
  case Shape::Floor:
    break;
  }
  return down(u / factor.k);
}

std::string describeFactor(const Factor &factor, const VariableNames &names) {
  constexpr const char *kPatterns[] = {"log2({0})",
                                       "ceil(log2({0}{2}))",
                                       "floor(log2({0}{2}))",
                                       "2^ceil(log2({0}))",
                                       "({0} - 1)",
                                       "{1:.7g}^{0}",
                                       "({0}/({0} + {1:.6g}))",
                                       "(1 - exp(-{0}{2}))",
                                       "ceil({0}{2})",
                                       "floor({0}{2})"};
  return fmt::format(fmt::runtime(kPatterns[static_cast<size_t>(factor.shape)]),
                     factor.u.describe(names), factor.k,
                     factor.k == 1 ? "" : fmt::format("/{:.8g}", factor.k));
}

std::string describePower(const std::string &name, double power) {
  if (power == 1)
    return name;
  const double thirds = 3 * power;
  if (power != std::round(power) &&
      std::abs(thirds - std::round(thirds)) < kRoundingSlack)
    return fmt::format("{}^({:.0f}/3)", name, thirds);
  return fmt::format("{}^{:.5g}", name, power);
}

/// `front`, the factors and the positive powers, over the negative ones.
std::string describeProduct(std::string front, const Term &term,
                            const VariableNames &names) {
  std::vector<std::string> above;
  std::string below;
  if (front != "1")
    above.push_back(std::move(front));
  for (size_t i = 0; i < names.size(); ++i)
    if (const double power = term.monomial.powers[i]; power > 0)
      above.push_back(describePower(names[i], power));
    else if (power < 0)
      below += '/' + describePower(names[i], -power);
  for (const Factor &factor : term.factors)
    above.push_back(describeFactor(factor, names));
  return (above.empty() ? "1" : fmt::to_string(fmt::join(above, "*"))) + below;
}

} // namespace

Monomial Monomial::of(size_t variable, double power) {
  Monomial monomial;
  monomial.powers[variable] = power;
  return monomial;
}

Monomial Monomial::operator*(const Monomial &other) const {
  Monomial product = *this;
  for (size_t i = 0; i < powers.size(); ++i)
    product.powers[i] += other.powers[i];
  return product;
}

Monomial Monomial::toThe(double power) const {
  Monomial result = *this;
  for (double &own : result.powers)
    own *= power;
  return result;
}

double Monomial::at(const Point &point) const {
  double value = 1;
  for (size_t i = 0; i < powers.size(); ++i)
    if (powers[i] == 1)
      value *= point[i];
    else if (powers[i] == -1)
      value /= point[i];
    else if (powers[i] != 0)
      value *= std::pow(point[i], powers[i]);
  return value;
}

std::string Monomial::describe(const VariableNames &names) const {
  return describeProduct("1", {*this}, names);
}

Term Term::operator*(const Term &other) const {
  Term product{monomial * other.monomial, factors, cost + other.cost};
  product.factors.insert(product.factors.end(), other.factors.begin(),
                         other.factors.end());
  return product;
}

double Term::at(const Point &point) const {
  double value = monomial.at(point);
  for (const Factor &factor : factors)
    value *= valueOf(factor, point);
  return value;
}

double Curve::at(const Point &point) const {
  double value = 0;
  for (const auto &[coefficient, term] : terms)
    value += coefficient * term.at(point);
  return value;
}

std::string Curve::describe(const VariableNames &names) const {
  std::string text;
  for (const auto &[coefficient, term] : terms) {
    if (!text.empty())
      text += coefficient < 0 ? " - " : " + ";
    else if (coefficient < 0)
      text = "-";
    text += describeProduct(fmt::format("{:.6g}", std::abs(coefficient)), term,
                            names);
  }
  if (text.empty())
    text = "0";
  if (!isOfOneRegime())
    return text;
  const std::string variable = over.describe(names);
  return text +
         (std::isinf(to) ? fmt::format(" for {} >= {:.6g}", variable, from)
          : std::isinf(from)
              ? fmt::format(" for {} <= {:.6g}", variable, to)
              : fmt::format(" for {:.6g} <= {} <= {:.6g}", from, variable, to));
}

} // namespace gpufeat::scaling
