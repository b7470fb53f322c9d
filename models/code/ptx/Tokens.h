// Cuts PTX into tokens, and reads its numbers and constant expressions.
#pragma once

#include "models/base/Error.h"

#include <cstdint>
#include <string_view>

namespace gpufeat::ptx {

struct Number {
  enum Kind : std::uint8_t {
    Integer,
    Single, ///< `bits` are a float's.
    Double  ///< They are a double's.
  };

  Kind kind = Integer;
  std::uint64_t bits = 0;
};

class Tokens {
public:
  explicit Tokens(std::string_view text) : text(text) { take(); }

  /// A word, a number, a string with its quotes, or one mark. A word includes
  /// dots, but a directive ends before its next one. Empty at the end.
  std::string_view next() const { return current; }
  std::string_view take();
  bool accept(std::string_view token);
  void expect(std::string_view token);
  /// Takes all up to the next `token`, and that.
  void skipPast(std::string_view token);
  /// Takes what is left of line `number`.
  void skipLine(unsigned number);

  bool atName() const;
  bool atNumber() const;
  std::string_view takeName();
  /// A whole constant expression.
  Number takeNumber() { return expression(0, 0); }
  std::uint64_t takeCount();
  /// The same as `takeCount`, but no operator may follow.
  std::uint64_t takeLiteral() { return literal().bits; }

  unsigned line() const { return currentLine; } ///< Of `next`.
  /// Throws an error that says where it stands.
  [[noreturn]] void fail(std::string_view problem) const;

private:
  void skipSpace();
  std::size_t endOfToken() const;
  Number literal();
  Number operand(unsigned depth);
  Number expression(unsigned leastPrecedence, unsigned depth);

  std::string_view text, current;
  std::size_t at = 0;
  unsigned currentLine = 1;
};

/// The same PTX with a line of its own for each statement, so that a line table
/// tells them apart.
std::string withOneStatementALine(std::string_view text);

} // namespace gpufeat::ptx
