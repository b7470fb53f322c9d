// The fitted constants of the analytical model. Each scales a figure of the
// device, or has no unit, so that one set serves every GPU.
#pragma once

#include <array>
#include <string_view>

namespace gpufeat {

// X(name, prior, spread): the physical value, and how far the fit is free to
// move it, as a standard deviation of its logarithm.
// clang-format off
#define GPUFEAT_CONSTANTS(X) \
  X(launch, 1, 0.3)           /* The empty kernel. */ \
  X(dispatch, 1, 0.3)         /* Starting a block... */ \
  X(warpDispatch, 0.065, 0.3) /* ...or a warp, in the same unit. */ \
  X(issue, 1, 0.2) X(fp32, 1, 0.2) X(multiply, 1, 0.2) X(integer, 1, 0.2) \
  X(fp64, 1, 0.2) X(half, 1, 0.3) X(special, 1, 0.2) X(tensor, 1, 0.5) \
  X(wideMultiply, 1, 0.5)     /* A 64-bit product's further turns in its pipe. */ \
  X(fp64Issue, 0.5, 1) X(wideIssue, 0.3, 1) X(memorySlot, 0.2, 1) /* Further issue slots. */ \
  X(branch, 4, 1)             /* Scheduler cycles of a branch. */ \
  X(divergence, 8, 1)         /* More of them where it splits a warp. */ \
  X(memoryIssue, 1, 0.5)      /* SM cycles to issue a load or store. */ \
  X(wavefront, 1, 0.2) X(line, 1, 0.5) X(storeSector, 0.5, 1) X(shuffle, 1, 0.5) \
  X(localLine, 1, 0.5) X(constant, 2, 1) X(constantMiss, 8, 1) X(constantThrash, 30, 1) X(constantLatency, 60, 1) \
  X(texture, 8, 0.5) X(barrier, 2, 1) \
  X(sharedAtomic, 1, 1) X(sharedSwap, 4, 1) \
  X(portRead, 0.5, 0.5)       /* SM cycles to take in a sector from L2. */ \
  X(portWrite, 1, 0.5) X(portLine, 1, 1) \
  X(l2Read, 1, 0.3) X(l2Write, 1, 0.3) X(l2Line, 1, 1) X(l2StoreLine, 1, 1) \
  X(l2Partial, 0.5, 1) X(l2Atomic, 1.5, 1) X(l2LocalWrite, 0.5, 1) \
  X(contended, 1, 0.5) X(contendedFloat, 2.4, 0.5) X(fence, 1, 2) \
  X(dramRead, 1, 0.1) X(dramWrite, 1, 0.1) \
  X(dramTurn, 0.1, 1)         /* Switching between reads and writes. */ \
  X(readGap, 0.5, 1) X(writeGap, 1, 1) X(dramFill, 1, 1) X(dramAgain, 1, 0.5) X(localDram, 1, 1) \
  X(l2Capacity, 1, 0.3)       /* Where a warm cache stops helping... */ \
  X(l2Edge, 12, 1)            /* ...and how sharply. */ \
  X(l2Replica, 0.3, 1)        /* Data that many blocks read is held twice. */ \
  X(l2WriteRoom, 1, 0.5)      /* The room that written data takes. */ \
  X(coldWrite, 0.8, 1)        /* Written data that a cold L2 keeps to the end. */ \
  X(coldStart, 0.4, 1)        /* Fetching code and parameters, in launches. */ \
  X(codeFetch, 0.5, 2)        /* Cycles to fetch an instruction the first time. */ \
  X(codeMiss, 0.3, 1) X(codeLatency, 1, 1) /* Code that outgrows its cache. */ \
  X(splitLine, 0.2, 1)        /* Lines that reach DRAM in parts, from several blocks. */ \
  X(latency, 1, 0.3) X(l2Latency, 1, 0.3) X(dramLatency, 1, 0.3) \
  X(ownL1, 1, 1)              /* A warp waits for its own passes through L1. */ \
  X(blockLatency, 200, 1)     /* Cycles from a block's end to the next's start. */ \
  X(storeLatency, 0.5, 1)     /* A block ends when its stores have. */ \
  X(barrierLatency, 2, 1)     /* Cycles for each warp that meets at a barrier. */ \
  X(divergenceLatency, 10, 1) X(fenceLatency, 2, 1) X(swapLatency, 30, 1) \
  X(blockService, 0.3, 1)     /* Barriers keep a block's phases from overlapping. */ \
  X(coreOverlap, 5, 0.7) X(memoryOverlap, 5, 0.7) X(resourceOverlap, 4, 0.7) \
  X(portOverlap, 5, 0.7) X(coreLatencyOverlap, 4, 1) X(memoryLatencyOverlap, 2, 1) \
  X(randomWaitOverlap, 0.4, 1) X(fewBlocksOverlap, 0.5, 1) X(inStepOverlap, 0.5, 1) \
  X(inStepMemoryOverlap, 0.5, 1) X(fewBlocksMemoryOverlap, 0.7, 1) X(stepWaits, 2, 1) \
  X(dispatchOverlap, 5, 0.7) \
  X(crowdLatency, 1.2, 0.5) X(crowdMemory, 1.2, 0.5) X(crowdResource, 1.2, 0.5) X(crowdCore, 1.2, 0.5) \
  X(busyMemoryOverlap, 3, 1) X(fewBlocksResourceOverlap, 0.5, 1) \
  X(ramp, 0.5, 1)             /* Of the first wave's dispatch, what is not hidden. */ \
  X(tail, 0.8, 1)             /* Of a last wave's waste, what is really lost. */ \
  X(drain, 0.3, 1)            /* Of a block's latency, what is exposed at the end. */ \
  X(unevenness, 0.3, 1)       /* Of the blocks' imbalance, what a wave shows. */
// clang-format on

struct Constants {
#define X(name, prior, spread) double name = prior;
  GPUFEAT_CONSTANTS(X)
#undef X
};

struct ConstantInfo {
  std::string_view name;
  double Constants::*field;
  double spread;
};

inline constexpr std::array kConstantTable{
#define X(name, prior, spread) ConstantInfo{#name, &Constants::name, spread},
    GPUFEAT_CONSTANTS(X)
#undef X
};

} // namespace gpufeat
