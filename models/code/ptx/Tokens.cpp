#include "models/code/ptx/Tokens.h"

#include "models/base/Lookup.h"
#include "models/base/Text.h"

#include <algorithm>
#include <bit>
#include <charconv>
#include <utility>

namespace gpufeat::ptx {
namespace {

constexpr unsigned kMaxExpressionDepth = 64;

bool isDigit(char c) { return c >= '0' && c <= '9'; }

bool isNameCharacter(char c) {
  return isDigit(c) || ((c | ' ') >= 'a' && (c | ' ') <= 'z') || c == '_' ||
         c == '$';
}

/// 0 for what is no binary operator.
unsigned precedenceOf(std::string_view token) {
  return lookUp<unsigned>(token, {{"|", 1},
                                  {"^", 2},
                                  {"&", 3},
                                  {"<<", 4},
                                  {">>", 4},
                                  {"+", 5},
                                  {"-", 5},
                                  {"*", 6},
                                  {"/", 6}})
      .value_or(0);
}

std::uint64_t combine(char mark, std::uint64_t left, std::uint64_t right) {
  const auto signedLeft = static_cast<std::int64_t>(left),
             signedRight = static_cast<std::int64_t>(right);
  switch (mark) {
  case '|':
    return left | right;
  case '^':
    return left ^ right;
  case '&':
    return left & right;
  case '<':
    return left << (right & 63);
  case '>':
    return signedLeft >> (right & 63);
  case '+':
    return left + right;
  case '-':
    return left - right;
  case '*':
    return left * right;
  default:
    return signedRight == 0 || signedRight == -1 ? left * right
                                                 : signedLeft / signedRight;
  }
}

} // namespace

void Tokens::skipSpace() {
  while (at < text.size()) {
    std::size_t end = at + 1;
    if (text[at] == '/' && text.substr(at).starts_with("//"))
      end = text.find('\n', at);
    else if (text[at] == '/' && text.substr(at).starts_with("/*"))
      end = std::min(text.find("*/", at + 2), text.size()) + 2;
    else if (static_cast<unsigned char>(text[at]) > ' ')
      return;
    end = std::min(end, text.size());
    currentLine += std::count(text.begin() + at, text.begin() + end, '\n');
    at = end;
  }
}

std::size_t Tokens::endOfToken() const {
  const char first = text[at];
  std::size_t end = at + 1;
  if (first == '"') {
    for (; end < text.size() && text[end] != '"' && text[end] != '\n'; ++end)
      end += text[end] == '\\' ? 1 : 0;
    return std::min(end + 1, text.size());
  }
  if (!isNameCharacter(first) && first != '%' && first != '.')
    return end + ((first == '<' || first == '>') && end < text.size() &&
                          text[end] == first
                      ? 1
                      : 0);
  const bool decimal =
      isDigit(first) && (end == text.size() || isDigit(text[end]) ||
                         text[end] == '.' || text[end] == 'e');
  for (; end < text.size(); ++end) {
    const char c = text[end];
    if (c == ':' && text.substr(end).starts_with("::"))
      ++end;
    else if (!isNameCharacter(c) && (c != '.' || first == '.') &&
             !(decimal && (c == '-' || c == '+') &&
               (text[end - 1] | ' ') == 'e'))
      break;
  }
  return end;
}

std::string_view Tokens::take() {
  skipSpace();
  const std::size_t begin = at;
  at = at == text.size() ? at : endOfToken();
  return std::exchange(current, text.substr(begin, at - begin));
}

bool Tokens::accept(std::string_view token) {
  if (current != token)
    return false;
  take();
  return true;
}

void Tokens::expect(std::string_view token) {
  if (!accept(token))
    fail(fmt::format("expected '{}'", token));
}

void Tokens::skipPast(std::string_view token) {
  while (!current.empty() && current != token)
    take();
  expect(token);
}

void Tokens::skipLine(unsigned number) {
  while (!current.empty() && currentLine == number)
    take();
}

bool Tokens::atName() const {
  return !current.empty() && !isDigit(current[0]) &&
         (isNameCharacter(current[0]) || current[0] == '%');
}

bool Tokens::atNumber() const {
  return !current.empty() &&
         (isDigit(current[0]) || current == "-" || current == "+" ||
          current == "~" || current == "(");
}

std::string_view Tokens::takeName() {
  if (!atName())
    fail("expected a name");
  return take();
}

std::uint64_t Tokens::takeCount() {
  const Number number = takeNumber();
  if (number.kind != Number::Integer)
    fail("expected a whole number");
  return number.bits;
}

void Tokens::fail(std::string_view problem) const {
  if (current.empty())
    throw Error("line {}: {}, but the text ends", currentLine, problem);
  throw Error("line {}: {} at {:?}", currentLine, problem,
              current.substr(0, 40));
}

Number Tokens::literal() {
  std::string_view digits = current;
  const char letter =
      digits.size() > 2 && digits[0] == '0' ? digits[1] | ' ' : 0;
  Number number;
  const bool marked =
      letter == 'x' || letter == 'b' || letter == 'f' || letter == 'd';
  if (!marked && digits.find_first_of(".eE") != std::string_view::npos) {
    const auto real = parseNumber(digits);
    if (!real)
      fail("expected a number");
    take();
    return {Number::Double,
            std::bit_cast<std::uint64_t>(static_cast<double>(*real))};
  }
  number.kind = letter == 'f'   ? Number::Single
                : letter == 'd' ? Number::Double
                                : Number::Integer;
  digits.remove_prefix(marked ? 2 : 0);
  digits.remove_suffix(digits.ends_with('U') ? 1 : 0);
  const int base = letter == 'b'             ? 2
                   : marked                  ? 16
                   : digits.starts_with('0') ? 8
                                             : 10;
  const auto [end, error] =
      std::from_chars(digits.begin(), digits.end(), number.bits, base);
  if (error != std::errc() || end != digits.end())
    fail("expected a number");
  take();
  return number;
}

Number Tokens::operand(unsigned depth) {
  if (depth > kMaxExpressionDepth)
    fail("an expression nests too deep");
  if (accept("(")) {
    const Number inner = expression(0, depth + 1);
    expect(")");
    return inner;
  }
  if (current != "-" && current != "+" && current != "~")
    return literal();
  const char mark = take()[0];
  Number number = operand(depth + 1);
  if (mark == '~')
    number.bits = ~number.bits;
  else if (mark == '-' && number.kind == Number::Integer)
    number.bits = -number.bits;
  else if (mark == '-')
    number.bits ^= 1ULL << (number.kind == Number::Single ? 31 : 63);
  return number;
}

Number Tokens::expression(unsigned leastPrecedence, unsigned depth) {
  Number left = operand(depth);
  while (left.kind == Number::Integer && current.size() <= 2 &&
         precedenceOf(current) > leastPrecedence) {
    const std::string_view mark = take();
    left.bits = combine(mark[0], left.bits,
                        expression(precedenceOf(mark), depth + 1).bits);
  }
  return left;
}

std::string withOneStatementALine(std::string_view text) {
  std::string result;
  const char *copied = text.data();
  for (Tokens tokens(text); !tokens.next().empty();) {
    const unsigned line = tokens.line();
    if (const std::string_view token = tokens.take();
        token == ";" && tokens.line() == line) {
      result.append(std::exchange(copied, token.data() + 1), token.data() + 1);
      result += '\n';
    }
  }
  return result.append(copied, text.data() + text.size());
}

} // namespace gpufeat::ptx
