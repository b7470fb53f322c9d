#include "models/formats/recording/Symbol.h"

#include "models/base/Text.h"
#include "models/formats/launch/Arguments.h"
#include "models/formats/program/Signature.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <cstring>

namespace gpufeat {

Symbol::Symbol(const std::string &mangledName,
               std::span<const unsigned> parameterBytes) {
  Signature signature = readSignature(mangledName, parameterBytes);
  kernel.name = std::move(signature.name);
  kernel.parameters = std::move(signature.parameters);
  unsignedParameters = std::move(signature.unsignedParameters);
}

std::string Symbol::format(const std::vector<Argument> &arguments) const {
  const std::string allSigned = formatArguments(arguments, kernel);
  const std::vector<std::string_view> parts = splitWords(allSigned, " ");
  std::vector<std::string> words(parts.begin(), parts.end());
  for (const size_t i : unsignedParameters) {
    std::uint64_t value = 0;
    std::memcpy(&value, arguments[i].bytes.data(),
                std::min(sizeof value, arguments[i].bytes.size()));
    words[i] = fmt::to_string(value);
  }
  return fmt::to_string(fmt::join(words, " "));
}

} // namespace gpufeat
