// Values that the host program computes, as a table of nodes in which each
// refers only to earlier ones.
#pragma once

#include <nlohmann/json_fwd.hpp>

#include <array>
#include <cstdint>
#include <string>
#include <vector>

namespace gpufeat {

/// An index into `Expressions`.
using Term = std::uint32_t;

// clang-format off
enum class Scalar : std::uint8_t {
  Bool, I8, U8, I16, U16, I32, U32, I64, U64, Pointer, F32, F64
};

enum class Operation : std::uint8_t {
  Constant, ///< `bits`: an integer, extended to 64 bits, or a double.
  Unknown,  ///< Known only at run time.
  Buffer,   ///< The address of an allocation. `text` may say where it lies.
  Varying, ///< Given its value by a loop, a recurrence or a fill.
  Property, ///< The property `text` of the GPU.
  Named,    ///< What the user set `text` to, else (value).
  Default,  ///< (value), which the source uses when it is given none.
  Random,   ///< Uniform in [(low), (high)).
  Convert, Ceil, Floor, Round, Sqrt, Cbrt, Log, Log2, Log10, Exp,
  Add, Subtract, Multiply, Divide, Remainder, ShiftLeft, ShiftRight,
  And, Or, Xor, Less, Equal, Min, Max, Pow,
  Select,    ///< (condition, then, else)
  Search,    ///< (variable, condition, limit): the first value from 0 at which
             ///< the condition fails, or the limit.
  Recurrence ///< (index, previous, first, next, steps): `first` after `steps`
             ///< applications of `next`, a function of the two variables.
};
// clang-format on

struct Expression {
  Operation operation = Operation::Unknown;
  Scalar type = Scalar::I64;
  std::array<Term, 5> operands{};
  std::int64_t bits = 0;
  std::string text;
};

constexpr std::string_view kHostBuffer = "host", kManagedBuffer = "managed",
                           kUnplacedBuffer = "host or device";

using Expressions = std::vector<Expression>;

/// Bounds the recursion of whatever walks an expression.
constexpr unsigned kMaxExpressionDepth = 400;

unsigned operandCount(Operation operation);
unsigned byteSize(Scalar type);
inline bool isReal(Scalar type) { return type >= Scalar::F32; }

nlohmann::json expressionsToJson(const Expressions &expressions);
/// Throws for a table that could not be evaluated safely.
Expressions expressionsFromJson(const nlohmann::json &json);
/// Throws for what is no index into `expressions`.
Term termFromJson(const nlohmann::json &json, const Expressions &expressions);

} // namespace gpufeat
