// C's arithmetic on scalars that are held in 64 bits: an integer extended by
// its signedness, a real as a double.
#pragma once

#include "models/formats/report/Expression.h"

#include <bit>
#include <optional>

namespace gpufeat {

using Bits = std::int64_t;
/// Empty where the value is unknown or undefined.
using MaybeBits = std::optional<Bits>;

bool isSigned(Scalar type);
double toDouble(Bits bits, Scalar type);
MaybeBits fromDouble(double value, Scalar type);
MaybeBits convert(Bits bits, Scalar from, Scalar to);

/// The bytes that memory holds for a value, and back.
std::uint64_t toStorage(Bits bits, Scalar type);
Bits fromStorage(std::uint64_t bytes, Scalar type);

/// An operation from `Convert` to `Pow`. `operandType` is that of `left`.
MaybeBits compute(Operation operation, Scalar type, Scalar operandType,
                  Bits left, Bits right);

} // namespace gpufeat
