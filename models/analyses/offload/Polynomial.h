// Polynomials in named variables, as far as counting loop nests needs them.
#pragma once

#include <map>
#include <string>

namespace gpufeat::offload {

class Polynomial {
public:
  /// Each variable with its power, which may be negative.
  using Monomial = std::map<std::string, int>;

  Polynomial(double constant = 0, const Monomial &monomial = {});

  Polynomial operator+(const Polynomial &other) const;
  /// Throws where the product would be too long to be of use.
  Polynomial operator*(const Polynomial &other) const;
  /// Throws unless this is a single term.
  Polynomial reciprocal() const;
  /// With `variable` from 0 to `count` - 1. Throws for a negative power of it.
  Polynomial sum(const std::string &variable, const Polynomial &count) const;

  /// Without the terms that another outgrows.
  Polynomial leading() const;
  /// "2n³/3 + 4·m·n"
  std::string text() const;

  std::map<Monomial, double> terms;
};

} // namespace gpufeat::offload
