// Keeps each thread's start and its additions. Integers wrap as they would.
#include "models/kernel/execute/SampledSum.h"

#include <cmath>

namespace gpufeat {

SampledSum::SampledSum(Lanes &value, Type type, unsigned warps)
    : value(value), type(type), threads(std::size_t{warps} * kWarpSize) {
  for (unsigned index = 0; index < threads.size(); ++index)
    threads[index].start = value.warp(index / kWarpSize)[index % kWarpSize];
}

void SampledSum::place(const std::function<double(unsigned)> &iterations) {
  bool uniform = true;
  for (unsigned index = 0; index < threads.size(); ++index) {
    Thread &thread = threads[index];
    const double more =
        iterations(index) * thread.added / std::max(thread.samples, 1.0);
    value.data[index] = thread.placed =
        type.kind == Type::Float
            ? fromReal(toReal(thread.start, type.bits) + more, type.bits)
            : (thread.start + std::llround(std::clamp(more, -0x1p62, 0x1p62))) &
                  type.mask();
    uniform &= thread.placed == threads[0].placed;
  }
  value.shape = uniform ? Lanes::Uniform : Lanes::Varying;
}

void SampledSum::observe(const Mask &running, double iterations) {
  for (const unsigned warp : SetBits{running.warps})
    for (const unsigned lane : SetBits{running.lanes[warp]}) {
      Thread &thread = threads[warp * kWarpSize + lane];
      const Word now = value.warp(warp)[lane];
      thread.added +=
          iterations *
          (type.kind == Type::Float
               ? toReal(now, type.bits) - toReal(thread.placed, type.bits)
               : static_cast<double>(
                     signExtend(now - thread.placed, type.bits)));
      thread.samples += iterations;
    }
}

} // namespace gpufeat
