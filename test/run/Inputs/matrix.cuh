// Operands for the matrix instructions: small integers, so every sum is exact.
#pragma once

#include "check.cuh"

#include <cuda_bf16.h>
#include <cuda_fp16.h>

enum class Element { F16, Bf16, F32, E4m3, E5m2, Integer };

// A word of packed elements: from -3 to 4, or any bits for the integer types.
__device__ inline U32 packed(Element element, U32 seed) {
  const U32 random = mix(seed);
  const auto value = [&](int i) { return float(int(random >> 3 * i & 7) - 3); };
  const auto bytes = [&](U64 table) {
    U32 word = 0;
    for (int i = 0; i < 4; ++i)
      word = word << 8 | U8(table >> 8 * (random >> 3 * i & 7));
    return word;
  };
  switch (element) {
  case Element::F16:
    return __half_as_ushort(value(0)) | U32(__half_as_ushort(value(1))) << 16;
  case Element::Bf16:
    return __float_as_uint(value(0)) >> 16 | __float_as_uint(value(1));
  case Element::F32:
    return __float_as_uint(value(0));
  case Element::E4m3:
    return bytes(0x4844403800b8c0c4);
  case Element::E5m2:
    return bytes(0x4442403c00bcc0c2);
  case Element::Integer:
    return random;
  }
  return 0;
}

// An accumulator word, too small for an integer sum to overflow.
__device__ inline U32 accumulator(Element element, U32 seed) {
  return element == Element::Integer ? mix(seed) % 2001 - 1000
                                     : packed(element, seed);
}
