// Works out one instruction for every running warp.
#pragma once

#include "models/formats/program/Program.h"
#include "models/kernel/execute/Lanes.h"

namespace gpufeat {

struct Operands {
  const Lanes *a, *b, *c; ///< One that is absent repeats the first.
  Type first, second;     ///< The types of `a` and `b`.
};

/// For all that neither touches memory nor depends on where the thread is.
void compute(const Instruction &instruction, Lanes &result, const Operands &in,
             const Mask &mask);

/// Sets `to` in the masked threads. Unless `keepOthers`, it may set others too.
void move(Lanes &to, const Lanes &from, const Mask &mask, bool keepOthers,
          unsigned warps);

/// One bit for each of a warp's values that is not zero.
std::uint32_t truthOf(const Word *values);

} // namespace gpufeat
