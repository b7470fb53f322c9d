// The size from which a function is faster on the GPU.
#pragma once

#include "models/analyses/offload/Estimator.h"

namespace gpufeat::offload {

/// The sizes that grow together, and the values that stay.
struct Ray {
  Settings fixed;
  /// Each over the first, which is what a size on the ray is a value of.
  std::vector<std::pair<std::string, double>> ratios;

  Settings at(double size) const;
};

/// `varied` are the names that the user wants varied. Without any, they are the
/// sizes that `given` lacks, or else the largest ones. No names are left in a
/// function whose work is constant.
Ray chooseRay(const Function &function, const Settings &given,
              std::vector<std::string> varied);

struct Crossover {
  enum class Kind : std::uint8_t { Never, From, Between, Always };

  Kind kind = Kind::Never;
  double size = 0;
  double until = 0; ///< For `Between`: from here on the host wins again.
  /// The 90% range. `low` may be set where the GPU only might pay, and `high`
  /// is 0 where it might never.
  double low = 0, high = 0;
  double largest = 0; ///< The last size that can run; 0 if not looked for.
  std::string end;    ///< Why none is larger.
  std::map<double, Estimate> curve;

  /// At the crossover, or at the largest size where there is none.
  const Estimate &decisive() const;
};

/// Throws where not even the smallest size can be estimated.
Crossover findCrossover(const Estimator &estimator, const Ray &ray);

/// Whether the function would reach past an array of a fixed size.
bool overruns(const Function &function, const Settings &settings);

} // namespace gpufeat::offload
