// The families of instructions. Instruction.cpp says which instruction belongs
// to which. Each gives an empty `run` for a form that it does not support.
#pragma once

#include "models/emulator/instructions/Instruction.h"

namespace gpufeat::emulator {

using Decoder = Decoded(const Program::ExactForm &form,
                        std::span<const Type> operands);

// One thread's numbers.
Decoder decodeFloat, decodeComparison, decodeFloatClass, decodeConversion,
    decodeInteger, decodeDotProduct, decodePermutation, decodeVideo,
    decodeWideInteger;

// The warp, the block's surroundings, and memory.
Decoder decodeWarp, decodeRegister, decodeAddress, decodeAtomic,
    decodeRuntimeCall;

// Tensor cores, asynchronous copies and textures.
Decoder decodeMatrix, decodeFragment, decodeWarpGroup, decodeCopy,
    decodeMemoryBarrier, decodeTexture;

} // namespace gpufeat::emulator
