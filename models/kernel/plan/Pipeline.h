// The pipeline of one scheduler, as ptxas assumes it when it orders
// instructions. Volta to Blackwell differ little here; what does differ (FP64
// rate, memory latencies) is taken from the device when a time is worked out.
#pragma once

#include "models/formats/program/MachineCode.h"

namespace gpufeat::pipeline {

constexpr float kArithmeticCycles = 4.3F, kFp64Cycles = 8.2F;
constexpr float kSpecialCycles = 18, kSharedCycles = 24, kConstantCycles = 28;
constexpr float kTensorCycles = 25, kBranchCycles = 10, kBarrierCycles = 18;
/// A load is timed twice, as a hit in L1 and as a miss; the difference shows
/// how much of a miss is exposed.
constexpr float kHitCycles = 33, kMissCycles = 400;

/// Until the scheduler can issue another instruction of this kind.
constexpr float intervalCycles(MachineKind kind) {
  using enum MachineKind;
  switch (kind) {
  case Fp32:
  case Other:
    return 1;
  case Special:
    return 8;
  case Tensor:
    return 16;
  case GlobalLoad:
  case GlobalStore:
  case LocalLoad:
  case LocalStore:
  case Atomic:
  case Texture:
    return 4;
  default:
    return 2;
  }
}

/// Until the result can be used, for all but global loads.
constexpr float latencyCycles(MachineKind kind) {
  using enum MachineKind;
  switch (kind) {
  case Fp64:
    return kFp64Cycles;
  case Special:
    return kSpecialCycles;
  case Tensor:
    return kTensorCycles;
  case ConstantLoad:
    return kConstantCycles;
  case SharedLoad:
  case Shuffle:
    return kSharedCycles;
  case LocalLoad:
    return kHitCycles;
  default:
    return kArithmeticCycles;
  }
}

} // namespace gpufeat::pipeline
