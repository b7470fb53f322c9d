#include "models/code/ptx/Declarations.h"

#include "models/base/Lookup.h"

#include <algorithm>
#include <bit>

namespace gpufeat::ptx {
namespace {

constexpr std::uint64_t kMaxDeclaredBytes = 1ULL << 38;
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
  Initialiser(Tokens &tokens, Type type, std::vector<std::uint64_t> sizes)
      : tokens(tokens), type(type), sizes(std::move(sizes)) {}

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

  std::vector<std::uint8_t> bytes; ///< As far as they are kept.
  std::uint64_t length = 0;
  bool hasAddresses = false;

private:
  void element() {
    Number number;
    if (tokens.atNumber())
      number = tokens.takeNumber();
    // Such as `generic(table) + 8`, or `0xff00(table)` for one byte of that.
    for (; !tokens.next().empty() && tokens.next() != "," &&
           tokens.next() != "}" && tokens.next() != ";";
         tokens.take())
      hasAddresses = true;
    const std::uint64_t bits = bitsAs(number, type);
    for (unsigned byte = 0; byte < bytesOf(type); ++byte, ++length)
      if (length < kMaxInitialiserBytes) {
        bytes.resize(length);
        bytes.push_back(bits >> (8 * byte));
      }
  }

  Tokens &tokens;
  Type type;
  std::vector<std::uint64_t> sizes;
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
      for (unsigned open = 1; open > 0 && !tokens.next().empty(); tokens.take())
        open += (tokens.next() == "(") - (tokens.next() == ")");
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

Variable parseVariable(Tokens &tokens, const Attributes &attributes) {
  const auto space =
      lookUp<Space>(attributes.space, {{".global", Space::Global},
                                       {".tex", Space::Global},
                                       {".shared", Space::Shared},
                                       {".local", Space::Local},
                                       {".const", Space::Constant}});
  if (!space || attributes.type.bits == 0)
    tokens.fail("expected a declaration");
  Variable variable{std::string(tokens.takeName()), *space};
  const std::vector<std::uint64_t> sizes = parseDimensions(tokens, attributes);
  variable.bytes = sizes[0];
  if (!tokens.accept("="))
    return variable;
  Initialiser initialiser(tokens, attributes.type, sizes);
  initialiser.parse(0);
  variable.bytes = std::max(variable.bytes, initialiser.length);
  // Zeros are what a table holds until the host fills it.
  if (variable.bytes <= kMaxInitialiserBytes && !initialiser.hasAddresses &&
      std::ranges::any_of(initialiser.bytes, std::identity())) {
    variable.contents = std::move(initialiser.bytes);
    variable.contents.resize(variable.bytes);
  }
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
