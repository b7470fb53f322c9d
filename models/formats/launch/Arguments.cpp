// Converts between the `args` column and the bytes that a kernel receives.
#include "models/formats/launch/Arguments.h"

#include "models/base/Error.h"
#include "models/base/Text.h"

#include <algorithm>
#include <cmath>
#include <cstring>

namespace gpufeat {
namespace {

using Kind = Parameter::Kind;

constexpr std::array<std::string_view, 3> kPlacementSuffixes{"", ":host",
                                                             ":managed"};
constexpr std::uint64_t kMaxBuffers = 1024;

template <class Value> Argument bytesOf(Value value, size_t count) {
  Argument argument{std::vector<std::uint8_t>(count)};
  std::memcpy(argument.bytes.data(), &value, std::min(count, sizeof value));
  return argument;
}

template <class Value> Value valueOf(const Argument &argument) {
  Value value{};
  std::memcpy(&value, argument.bytes.data(),
              std::min(argument.bytes.size(), sizeof value));
  return value;
}

size_t unknownBytes(const Argument &argument) {
  return std::ranges::count(argument.unknown, true);
}

Argument parseBytes(std::string digits, const Parameter &parameter) {
  std::vector<bool> unknown;
  for (size_t i = 0; i + 1 < digits.size(); i += 2)
    if (digits.compare(i, 2, "??") == 0) {
      unknown.resize(digits.size() / 2);
      unknown[i / 2] = true;
      digits.replace(i, 2, "00");
    }
  auto bytes = fromHex(digits);
  if (!bytes)
    throw Error("needs two hexadecimal digits a byte");
  if (bytes->size() != parameter.bytes)
    throw Error("has {} bytes, but the parameter has {}", bytes->size(),
                parameter.bytes);
  return {std::move(*bytes), std::move(unknown)};
}

/// `@k`, then perhaps `+BYTES`, then perhaps where the buffer lies.
Pointer parsePointer(std::string_view word) {
  Pointer pointer;
  if (const size_t colon = word.find(':'); colon != std::string_view::npos) {
    const auto *suffix =
        std::ranges::find(kPlacementSuffixes, word.substr(colon));
    if (suffix == kPlacementSuffixes.end())
      throw Error("ends in neither :host nor :managed");
    pointer.placement =
        static_cast<Placement>(suffix - kPlacementSuffixes.begin());
    word = word.substr(0, colon);
  }
  const size_t plus = std::min(word.find('+'), word.size());
  pointer.buffer = parseCount(word.substr(1, plus - 1), "its number");
  if (plus < word.size())
    pointer.offset = parseCount(word.substr(plus + 1), "its offset");
  if (pointer.buffer >= kMaxBuffers || pointer.offset > Pointer::kMaxOffset)
    throw Error("is past the limit of {} buffers of {} bytes", kMaxBuffers,
                Pointer::kMaxOffset + 1);
  return pointer;
}

Argument parseArgument(std::string_view text, const Parameter &parameter) {
  const std::string word = lowerCase(text);
  if (word == "?")
    return {std::vector<std::uint8_t>(parameter.bytes),
            std::vector<bool>(parameter.bytes, true)};
  if (word.starts_with("x:"))
    return parseBytes(word.substr(2), parameter);
  if (word == "null" || word.starts_with('@')) {
    const bool wrapsPointer = parameter.bytes == sizeof(std::uint64_t) &&
                              !parameter.pointerOffsets.empty();
    if (parameter.kind != Kind::Pointer && !wrapsPointer)
      throw Error("is a pointer, but the parameter is not");
    if (word == "null")
      return bytesOf(0, parameter.bytes);
    return bytesOf(parsePointer(word).bits(), parameter.bytes);
  }
  if (word == "true" || word == "false")
    return numberArgument(word == "true", parameter);
  if (const auto number = parseNumber(word))
    return numberArgument(*number, parameter);
  throw Error("is not a number with a decimal point, @k, null, x:HEX or ?");
}

std::string formatBytes(const Argument &argument) {
  std::string digits = toHex(argument.bytes);
  for (size_t i = 0; i < argument.unknown.size(); ++i)
    if (argument.unknown[i])
      digits.replace(2 * i, 2, "??");
  return "x:" + digits;
}

std::string formatValue(const Argument &argument, const Parameter &parameter) {
  if (!argument.bytes.empty() &&
      unknownBytes(argument) == argument.bytes.size())
    return "?";
  const auto number = argumentNumber(argument, parameter);
  if (!number)
    return formatBytes(argument);
  if (parameter.kind == Kind::Integer)
    return fmt::to_string(static_cast<std::int64_t>(*number));
  return parameter.bytes == sizeof(float)
             ? fmt::to_string(static_cast<float>(*number))
             : fmt::to_string(static_cast<double>(*number));
}

} // namespace

std::string parameterName(const Kernel &kernel, size_t index) {
  const std::string &name = kernel.parameters[index].name;
  return name.empty() ? fmt::format("arg{}", index) : name;
}

Argument numberArgument(long double number, const Parameter &parameter) {
  if (parameter.kind == Kind::Float && parameter.bytes == sizeof(float))
    return bytesOf(static_cast<float>(number), parameter.bytes);
  if (parameter.kind == Kind::Float && parameter.bytes == sizeof(double))
    return bytesOf(static_cast<double>(number), parameter.bytes);
  if (parameter.kind == Kind::Pointer) {
    if (number != 0)
      throw Error("is a number, but the parameter is a pointer: use @k");
    return bytesOf(0, parameter.bytes);
  }
  if (parameter.kind != Kind::Integer || parameter.bytes > sizeof(__int128))
    throw Error("is a number, but the parameter needs x:HEX of {} bytes",
                parameter.bytes);
  if (number != std::floor(number))
    throw Error("is not whole, but the parameter is an integer");
  const long double values =
      std::ldexp(1.0L, static_cast<int>(8 * std::min(parameter.bytes, 8U)));
  if (number < -values / 2 || number >= values)
    throw Error("does not fit an integer of {} bytes", parameter.bytes);
  return bytesOf(static_cast<__int128>(number), parameter.bytes);
}

std::optional<long double> argumentNumber(const Argument &argument,
                                          const Parameter &parameter) {
  if (unknownBytes(argument))
    return std::nullopt;
  const size_t bytes = argument.bytes.size();
  if (parameter.kind == Kind::Float && bytes == sizeof(float))
    return valueOf<float>(argument);
  if (parameter.kind == Kind::Float && bytes == sizeof(double))
    return valueOf<double>(argument);
  if (parameter.kind != Kind::Integer || bytes == 0 || bytes > 8)
    return std::nullopt;
  const size_t spareBits = 64 - 8 * bytes;
  return static_cast<std::int64_t>(valueOf<std::uint64_t>(argument)
                                   << spareBits) >>
         spareBits;
}

std::vector<Argument> parseArguments(std::string_view text,
                                     const Kernel &kernel) {
  std::vector<std::string_view> words = splitWords(text, " \t\n");
  if (words.empty())
    words.assign(kernel.parameters.size(), "?");
  if (words.size() != kernel.parameters.size())
    throw Error("{} takes {} arguments, but args has {}", kernel.name,
                kernel.parameters.size(), words.size());
  std::vector<Argument> arguments;
  for (size_t i = 0; i < words.size(); ++i)
    try {
      arguments.push_back(parseArgument(words[i], kernel.parameters[i]));
    } catch (const Error &error) {
      throw Error("argument {} of {}: '{:.40}' {}", parameterName(kernel, i),
                  kernel.name, words[i], error.what());
    }
  return arguments;
}

std::string formatArguments(const std::vector<Argument> &arguments,
                            const Kernel &kernel) {
  std::string text;
  std::vector<std::optional<std::uint64_t>> buffers;
  for (size_t i = 0; i < std::min(arguments.size(), kernel.parameters.size());
       ++i) {
    const Argument &argument = arguments[i];
    if (i)
      text += ' ';
    if (kernel.parameters[i].kind != Kind::Pointer) {
      text += formatValue(argument, kernel.parameters[i]);
      continue;
    }
    const bool known = !unknownBytes(argument);
    const auto bits = known ? valueOf<std::uint64_t>(argument) : 0;
    if (known && bits == 0) {
      text += "null";
      continue;
    }
    const auto same = std::ranges::find(buffers, Pointer::startOf(bits));
    text += fmt::format("@{}", same - buffers.begin());
    if (same == buffers.end())
      buffers.push_back(known ? std::optional(Pointer::startOf(bits))
                              : std::nullopt);
    if (const auto pointer = Pointer::from(bits))
      text += fmt::format(
          "{}{}", pointer->offset ? fmt::format("+{}", pointer->offset) : "",
          kPlacementSuffixes[static_cast<size_t>(pointer->placement)]);
  }
  return text;
}

} // namespace gpufeat
