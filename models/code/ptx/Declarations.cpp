#include "models/code/ptx/Declarations.h"

#include "models/base/Lookup.h"

#include <algorithm>
#include <bit>

namespace gpufeat::ptx {
namespace {

constexpr std::uint64_t kMaxDeclaredBytes = 1ULL << 38,
                        kMaxContentsBytes = 1ULL << 28;
/// CUDA's limit for all of a kernel's parameters is lower.
constexpr std::uint64_t kMaxFormalBytes = 1 << 16;
constexpr unsigned kMaxDimensions = 16;

/// The bytes of the whole, then those of each level of its elements. The first
/// is 0 where the outermost size is left out.
std::vector<std::uint64_t> parseDimensions(Tokens &tokens,
                                           const Attributes &attributes) {
  std::vector<std::uint64_t> sizes;
  while (tokens.accept("[")) {
    sizes.push_back(tokens.next() == "]" ? 0 : tokens.takeCount());
    tokens.expect("]");
  }
  if (attributes.elements > 1)
    sizes.push_back(attributes.elements);
  sizes.push_back(bytesOf(attributes.type));
  for (std::size_t level = sizes.size() - 1; level-- > 0;)
    if (sizes.size() > kMaxDimensions ||
        __builtin_mul_overflow(sizes[level], sizes[level + 1], &sizes[level]) ||
        sizes[level] > kMaxDeclaredBytes)
      tokens.fail("an array is too large");
  return sizes;
}

class Initialiser {
public:
  Initialiser(Tokens &tokens, Type type, std::vector<std::uint64_t> sizes,
              PtxVariable &variable)
      : tokens(tokens), type(type), sizes(std::move(sizes)),
        variable(variable) {}

  void parse(std::size_t level) {
    if (!tokens.accept("{"))
      return element();
    if (level + 1 >= sizes.size())
      tokens.fail("an initialiser has too many braces");
    const std::uint64_t begin = length;
    while (!tokens.accept("}")) {
      parse(level + 1);
      if (tokens.next() != "}")
        tokens.expect(",");
    }
    length = std::max(length, begin + sizes[level]);
  }

  std::uint64_t length = 0;

private:
  /// A number or an address. `0xff00(...)` stands for one byte of either.
  void element() {
    Number number;
    unsigned firstByte = 0;
    const bool atNumber = tokens.atNumber();
    if (atNumber)
      number = tokens.takeNumber();
    const bool isMasked = atNumber && tokens.accept("(");
    if (isMasked) {
      firstByte = std::countr_zero(number.bits) / 8 % 8;
      number = {};
    }
    if (tokens.atName())
      address(firstByte, isMasked ? 1 : bytesOf(type));
    else if (isMasked || !atNumber)
      number.bits = tokens.takeCount() >> 8 * firstByte & 0xff;
    if (isMasked)
      tokens.expect(")");
    const std::uint64_t bits = bitsAs(number, type);
    for (unsigned byte = 0; byte < bytesOf(type); ++byte, ++length)
      if (const std::uint8_t value = bits >> (8 * byte); value != 0) {
        if (length >= kMaxContentsBytes)
          tokens.fail("an initialiser is too large");
        variable.contents.resize(length);
        variable.contents.push_back(value);
      }
  }

  /// Such as `generic(table) + 8`.
  void address(unsigned firstByte, unsigned bytes) {
    std::string_view symbol = tokens.takeName();
    if (tokens.accept("(")) {
      symbol = tokens.takeName();
      tokens.expect(")");
    }
    const std::int64_t addend = tokens.atNumber() ? tokens.takeCount() : 0;
    variable.relocations.push_back(
        {length, std::string(symbol), addend, firstByte, bytes});
  }

  Tokens &tokens;
  Type type;
  std::vector<std::uint64_t> sizes;
  PtxVariable &variable;
};

} // namespace

std::uint64_t bitsAs(Number number, Type type) {
  const bool single = number.kind == Number::Single;
  if (type.kind != Type::Float || type.bits < 32 || (single && type.bits == 32))
    return number.bits;
  const double value =
      single ? std::bit_cast<float>(static_cast<std::uint32_t>(number.bits))
      : number.kind == Number::Double
          ? std::bit_cast<double>(number.bits)
          : static_cast<double>(static_cast<std::int64_t>(number.bits));
  return type.bits == 64
             ? std::bit_cast<std::uint64_t>(value)
             : std::bit_cast<std::uint32_t>(static_cast<float>(value));
}

Attributes parseAttributes(Tokens &tokens) {
  Attributes attributes;
  while (tokens.next().starts_with('.') && tokens.next() != ".entry" &&
         tokens.next() != ".func") {
    const std::string_view directive = tokens.take(),
                           word = directive.substr(1);
    if (word == "align") {
      attributes.alignment = std::min(tokens.takeCount(), kMaxFormalBytes);
    } else if (word == "attribute") {
      tokens.expect("(");
      for (unsigned open = 1; open > 0 && !tokens.next().empty();
           tokens.take()) {
        open += (tokens.next() == "(") - (tokens.next() == ")");
        attributes.isManaged |= tokens.next() == ".managed";
      }
    } else if (const auto type = ptxType(word)) {
      attributes.type = *type;
      attributes.elements *= word == "b128" ? 2 : 1;
    } else if (word.ends_with("ref")) { // A texture, sampler or surface.
      attributes.type = kDoubleWord;
    } else if (const auto elements =
                   lookUp<unsigned>(word, {{"v2", 2}, {"v4", 4}, {"v8", 8}})) {
      attributes.elements = *elements;
    } else if (word == "ptr") {
      attributes.isPointer = true;
    } else if (word == "extern") {
      attributes.isExtern = true;
    } else if (word == "visible" || word == "weak" || word == "common") {
      attributes.isVisible = true;
    } else if (attributes.space.empty()) {
      attributes.space = directive;
    }
  }
  return attributes;
}

PtxVariable parseVariable(Tokens &tokens, const Attributes &attributes) {
  const auto space =
      lookUp<Space>(attributes.space, {{".global", Space::Global},
                                       {".tex", Space::Global},
                                       {".shared", Space::Shared},
                                       {".local", Space::Local},
                                       {".const", Space::Constant}});
  if (!space || attributes.type.bits == 0)
    tokens.fail("expected a declaration");
  PtxVariable variable{
      .name = std::string(tokens.takeName()),
      .space = *space,
      .alignment = std::max(attributes.alignment,
                            bytesOf(attributes.type) * attributes.elements),
      .isExtern = attributes.isExtern,
      .isManaged = attributes.isManaged,
      .isVisible = attributes.isVisible};
  const std::vector<std::uint64_t> sizes = parseDimensions(tokens, attributes);
  variable.bytes = sizes[0];
  if (!tokens.accept("="))
    return variable;
  Initialiser initialiser(tokens, attributes.type, sizes, variable);
  initialiser.parse(0);
  variable.bytes = std::max(variable.bytes, initialiser.length);
  return variable;
}

Formal parseFormal(Tokens &tokens, const Attributes &attributes) {
  if (attributes.type.bits == 0)
    tokens.fail("expected a parameter");
  const std::string_view name = tokens.takeName();
  const std::vector<std::uint64_t> sizes = parseDimensions(tokens, attributes);
  if (sizes[0] > kMaxFormalBytes)
    tokens.fail("a parameter is too large");
  return {.name = name,
          .type = attributes.type,
          .bytes = static_cast<unsigned>(sizes[0]),
          .alignment = std::max(attributes.alignment, bytesOf(attributes.type)),
          .isArray = sizes.size() > 1,
          .isPointer = attributes.isPointer};
}

// They follow from the declaration alone, so a caller in another file agrees.
Types slotsOf(const Formal &formal) {
  if (!formal.isArray)
    return {formal.type};
  const Type slot = formal.alignment >= 8 ? kDoubleWord : kWord;
  Types slots((formal.bytes + bytesOf(slot) - 1) / bytesOf(slot), slot);
  return slots;
}

} // namespace gpufeat::ptx

gpufeat::Variable gpufeat::PtxVariable::inProgram() const {
  Variable variable{name, space, bytes};
  variable.alignment = std::max(variable.alignment, alignment);
  variable.lacksContents = !relocations.empty() ||
                           (!contents.empty() && bytes > kMaxInitialiserBytes);
  // Zeros are what a table holds until the host fills it.
  if (!contents.empty() && !variable.lacksContents) {
    variable.contents = contents;
    variable.contents.resize(bytes);
  }
  return variable;
}
