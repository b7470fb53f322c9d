// What a program learns when it asks about the GPU.
#pragma once

#include "models/formats/hardware/Device.h"
#include "runtime/objects/Cuda.h"

namespace gpufeat::standin {

/// Refuses a number that names no attribute.
int attributeOf(const Device &device, int attribute);

cudaUUID_t uuidOf(const Device &device);

/// Fills a cudaDeviceProp as that major version of CUDA lays it out.
void writeProperties(const Device &device, unsigned cudaVersion, void *out);

} // namespace gpufeat::standin
