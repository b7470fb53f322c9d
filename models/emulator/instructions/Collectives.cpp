// redux and match. Each lane names the members of its group, so one warp may
// hold several groups.
#include "models/emulator/instructions/Combining.h"

#include <cmath>

namespace gpufeat::emulator {
namespace {

template <class Visit> void forEachGroup(const WarpStep &step, Visit visit) {
  for (std::uint32_t left = step.lanes; left != 0;) {
    const std::uint32_t members =
        (step.in[1][std::countr_zero(left)] & left) | (left & -left);
    visit(members);
    left ^= members;
  }
}

void matchLanes(const WarpStep &step, bool wantsAll) {
  const Word *values = step.in[0];
  forEachGroup(step, [&](std::uint32_t members) {
    for (std::uint32_t left = members; left != 0;) {
      std::uint32_t peers = 0;
      for (const unsigned lane : SetBits{left})
        peers |=
            values[lane] == values[std::countr_zero(left)] ? 1U << lane : 0;
      for (const unsigned lane : SetBits{peers}) {
        step.out[0][lane] = wantsAll && peers != members ? 0 : peers;
        if (step.out.size() > 1)
          step.out[1][lane] = peers == members;
      }
      left ^= peers;
    }
  });
}

} // namespace

Decoded decodeWarp(const Program::ExactForm &form,
                   std::span<const Type> operands) {
  const Mnemonic name(form.name);
  const auto types =
      numberTypes(name, "sync any all add min max and or xor abs NaN");
  if (types.size() != 1 || operands.size() != 2 || form.results == 0)
    return {};
  if (name.is({"match"}))
    return {[all = name.has("all")](const WarpStep &step) {
      matchLanes(step, all);
    }};
  const auto combine = Combining::of(name, types[0]);
  if (!combine)
    return {};
  return {[combine = *combine, kept = name.has("abs") ? 0x7fffffffU : ~0U,
           keepsNan = name.has("NaN")](const WarpStep &step) {
    forEachGroup(step, [&](std::uint32_t members) {
      const Word *values = step.in[0];
      Word result = values[std::countr_zero(members)] & kept;
      for (const unsigned lane : SetBits{members & (members - 1)})
        result = combine(result, values[lane] & kept);
      for (const unsigned lane : SetBits{keepsNan ? members : 0})
        result = std::isnan(toReal(values[lane], 32)) ? 0x7fffffff : result;
      for (const unsigned lane : SetBits{members})
        step.out[0][lane] = result;
    });
  }};
}

} // namespace gpufeat::emulator
