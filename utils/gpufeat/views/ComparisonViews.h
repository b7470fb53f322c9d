// Measured and predicted times, summed for each kernel and set side by side.
#pragma once

#include "utils/gpufeat/views/AnswerViews.h"

namespace gpufeat {

class Comparison {
public:
  struct Sum {
    std::string name, device;
    std::uint64_t launches = 0;
    double measuredUs = 0;
    Ranged predictedUs;
    std::map<std::string, double> usByLimit;
    bool dataDependent = false;
    std::string whyUnpredicted; ///< Empty where it has a prediction.
  };

  /// Takes the rows that have a measured time.
  Comparison &add(const Answers &answers);

  /// The largest relative error first, then what has no prediction, then the
  /// total of what has one.
  Sheet sheet(Format format) const;

private:
  void add(const AnswerRow &answered);

  /// By kernel, its source, the GPU, and whether there is a prediction.
  std::map<std::tuple<std::string, std::string, std::string, bool>, Sum> sums;
};

} // namespace gpufeat
