// What a kernel's mangled name tells about it.
#pragma once

#include "models/formats/program/Kernel.h"

#include <span>

namespace gpufeat {

struct Signature {
  std::string name; ///< Readable, without parameter types.
  /// One whose type is not spelt out as a number or a pointer is an aggregate.
  std::vector<Parameter> parameters;
  std::vector<size_t> unsignedParameters;
};

Signature readSignature(const std::string &mangledName,
                        std::span<const unsigned> parameterBytes);

} // namespace gpufeat
