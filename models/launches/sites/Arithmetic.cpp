// C's arithmetic, shared by the plugin's constant folding and by binding.
#include "models/launches/sites/Arithmetic.h"

#include <algorithm>
#include <cmath>

namespace gpufeat {
namespace {

using enum Operation;

Bits wrap(std::uint64_t value, Scalar type) {
  if (type == Scalar::Bool)
    return value != 0;
  const unsigned spare = 64 - 8 * byteSize(type);
  return isSigned(type) ? static_cast<Bits>(value << spare) >> spare
                        : static_cast<Bits>(value << spare >> spare);
}

std::optional<double> computeReal(Operation operation, double a, double b) {
  // clang-format off
  switch (operation) {
  case Ceil: return std::ceil(a);
  case Floor: return std::floor(a);
  case Round: return std::round(a);
  case Sqrt: return std::sqrt(a);
  case Cbrt: return std::cbrt(a);
  case Log: return std::log(a);
  case Log2: return std::log2(a);
  case Log10: return std::log10(a);
  case Exp: return std::exp(a);
  case Add: return a + b;
  case Subtract: return a - b;
  case Multiply: return a * b;
  case Divide: return a / b;
  case Remainder: return std::fmod(a, b);
  case Less: return a < b;
  case Equal: return a == b;
  case Min: return std::fmin(a, b);
  case Max: return std::fmax(a, b);
  case Pow: return std::pow(a, b);
  default: return std::nullopt;
  }
  // clang-format on
}

std::optional<std::uint64_t> computeInteger(Operation operation, Scalar type,
                                            Bits left, Bits right) {
  const std::uint64_t a = left, b = right;
  const bool sign = isSigned(type);
  if ((operation == Divide || operation == Remainder) &&
      (b == 0 || (sign && right == -1 && left == INT64_MIN)))
    return std::nullopt;
  if ((operation == ShiftLeft || operation == ShiftRight) &&
      b >= std::uint64_t{8} * byteSize(type))
    return std::nullopt;
  const bool less = sign ? left < right : a < b;
  // clang-format off
  switch (operation) {
  case Add: return a + b;
  case Subtract: return a - b;
  case Multiply: return a * b;
  case Divide: return sign ? left / right : a / b;
  case Remainder: return sign ? left % right : a % b;
  case ShiftLeft: return a << b;
  case ShiftRight: return sign ? left >> b : a >> b;
  case And: return a & b;
  case Or: return a | b;
  case Xor: return a ^ b;
  case Less: return less;
  case Equal: return a == b;
  case Min: return less ? a : b;
  case Max: return less ? b : a;
  default: return std::nullopt;
  }
  // clang-format on
}

} // namespace

bool isSigned(Scalar type) {
  using enum Scalar;
  return type == I8 || type == I16 || type == I32 || type == I64;
}

double toDouble(Bits bits, Scalar type) {
  if (isReal(type))
    return std::bit_cast<double>(bits);
  return isSigned(type) ? static_cast<double>(bits)
                        : static_cast<double>(static_cast<std::uint64_t>(bits));
}

MaybeBits fromDouble(double value, Scalar type) {
  if (isReal(type))
    return std::bit_cast<Bits>(
        type == Scalar::F32 ? double{static_cast<float>(value)} : value);
  if (type == Scalar::Bool)
    return value != 0;
  const double span = std::ldexp(1, static_cast<int>(8 * byteSize(type)));
  const double low = isSigned(type) ? -span / 2 : 0;
  value = std::trunc(value);
  if (!(value >= low && value < low + span))
    return std::nullopt;
  return value < 0 ? static_cast<Bits>(value)
                   : static_cast<Bits>(static_cast<std::uint64_t>(value));
}

MaybeBits convert(Bits bits, Scalar from, Scalar to) {
  if (isReal(from) || isReal(to))
    return fromDouble(toDouble(bits, from), to);
  return wrap(bits, to);
}

std::uint64_t toStorage(Bits bits, Scalar type) {
  if (type == Scalar::F32)
    return std::bit_cast<std::uint32_t>(
        static_cast<float>(toDouble(bits, type)));
  return bits;
}

Bits fromStorage(std::uint64_t bytes, Scalar type) {
  if (type == Scalar::F32)
    return std::bit_cast<Bits>(
        double{std::bit_cast<float>(static_cast<std::uint32_t>(bytes))});
  return wrap(bytes, type);
}

MaybeBits compute(Operation operation, Scalar type, Scalar operandType,
                  Bits left, Bits right) {
  if (operation == Convert)
    return convert(left, operandType, type);
  if (isReal(operandType)) {
    const auto real = computeReal(operation, std::bit_cast<double>(left),
                                  std::bit_cast<double>(right));
    return real ? fromDouble(*real, type) : std::nullopt;
  }
  const auto integer = computeInteger(operation, operandType, left, right);
  return integer ? MaybeBits(wrap(*integer, type)) : std::nullopt;
}

} // namespace gpufeat
