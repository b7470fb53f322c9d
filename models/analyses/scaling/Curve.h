// A formula over a run's parameters: a sum of terms, each a product of powers
// and of at most a few other functions.
#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <vector>

namespace gpufeat::scaling {

constexpr size_t kMaxParameters = 3;
/// A guide is another metric that a formula may use, as time may use bytes.
constexpr size_t kMaxGuides = 3;

/// The parameters, and from `kMaxParameters` on the guides.
using Point = std::array<double, kMaxParameters + kMaxGuides>;
using VariableNames = std::array<std::string, kMaxParameters + kMaxGuides>;

struct Monomial {
  Point powers{};

  static Monomial of(size_t variable, double power = 1);
  Monomial operator*(const Monomial &other) const;
  Monomial toThe(double power) const;
  double at(const Point &point) const;
  /// "n^2/p"
  std::string describe(const VariableNames &names) const;
};

/// A function of a monomial u and a constant k.
struct Factor {
  enum class Shape : std::uint8_t {
    Log,            ///< log2(u)
    CeilLog,        ///< ceil(log2(u / k))
    FloorLog,       ///< floor(log2(u / k))
    NextPowerOfTwo, ///< 2^ceil(log2(u))
    LessOne,        ///< u - 1
    Exponential,    ///< k^u
    Saturating,     ///< u / (u + k)
    Filling,        ///< 1 - exp(-u / k)
    Ceil,           ///< ceil(u / k)
    Floor,          ///< floor(u / k)
  };

  Shape shape;
  Monomial u;
  double k = 1;
};

struct Term {
  Monomial monomial;
  std::vector<Factor> factors;
  /// How unusual it is: the negative logarithm of its prior probability.
  double cost = 0;

  Term operator*(const Term &other) const;
  double at(const Point &point) const;
};

struct Curve {
  std::vector<std::pair<double, Term>> terms; ///< With their coefficients.
  /// Where it describes one regime only: the runs with `over` in that range.
  Monomial over;
  double from = 0, to = 0;

  bool isOfOneRegime() const { return from != to; }
  bool holdsAt(const Point &point) const {
    return !isOfOneRegime() || (over.at(point) >= from && over.at(point) <= to);
  }
  double at(const Point &point) const;
  /// "3*n^2/p + 12*log2(p) for n/p >= 2000"
  std::string describe(const VariableNames &names) const;
};

} // namespace gpufeat::scaling
