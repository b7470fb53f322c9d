// Advances a sum over a loop's skipped iterations, in each thread by the mean
// of what the sampled iterations add to it.
#pragma once

#include "models/formats/program/Program.h"
#include "models/kernel/execute/Lanes.h"

#include <functional>

namespace gpufeat {

class SampledSum {
public:
  SampledSum(Lanes &value, Type type, unsigned warps);

  /// Sets it to what it is so many iterations after the start, by thread.
  void place(const std::function<double(unsigned)> &iterations);
  /// Notes what these threads have added since it was placed, as what each of
  /// so many iterations adds.
  void observe(const Mask &running, double iterations);

private:
  struct Thread {
    Word start = 0, placed = 0;
    double added = 0, samples = 0;
  };

  Lanes &value;
  Type type;
  std::vector<Thread> threads;
};

} // namespace gpufeat
