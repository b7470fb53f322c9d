// The classes of arithmetic that a host's time is counted in.
#pragma once

#include <array>

namespace gpufeat::offload {

struct Operations {
  double adds = 0, multiplies = 0, divisions = 0, roots = 0;
  double integers = 0;  ///< On data; comparisons and selections too.
  double quotients = 0; ///< Integer divisions by what is no constant.
  double calls = 0;     ///< Of the maths library.
  double library = 0;   ///< Their cost, in calls of `expf`.

  double flops() const { return adds + multiplies + divisions + roots; }
  double count() const { return flops() + integers + quotients + calls; }

  void add(const Operations &more, double times = 1) {
    for (const auto field :
         {&Operations::adds, &Operations::multiplies, &Operations::divisions,
          &Operations::roots, &Operations::integers, &Operations::quotients,
          &Operations::calls, &Operations::library})
      this->*field += times * more.*field;
  }
};

} // namespace gpufeat::offload
