// Takes a demangled signature apart at its outermost brackets and commas.
#include "models/formats/program/Signature.h"

#include "models/base/Demangle.h"
#include "models/base/Text.h"

#include <algorithm>

namespace gpufeat {
namespace {

/// Removes the parameter list from a signature, and returns its types.
std::vector<std::string_view> takeParameters(std::string_view &signature) {
  std::vector<std::string_view> types;
  int depth = 0;
  for (size_t end = signature.size() - 1, i = signature.size(); i-- > 0;) {
    const char c = signature[i];
    depth += (c == ')' || c == '>') - (c == '(' || c == '<');
    if (depth == 0 || (depth == 1 && c == ',')) {
      types.insert(types.begin(), trim(signature.substr(i + 1, end - i - 1)));
      end = i;
    }
    if (depth == 0) {
      signature = signature.substr(0, i);
      break;
    }
  }
  return types;
}

Parameter::Kind kindOf(std::string_view type, unsigned bytes) {
  constexpr std::string_view kIntegerWords[] = {
      "bool", "char", "short", "int", "long", "signed", "unsigned"};
  for (const std::string_view qualifier :
       {" restrict", " __restrict", " const"})
    type.remove_suffix(type.ends_with(qualifier) ? qualifier.size() : 0);
  if (type == "float" || type == "double")
    return Parameter::Kind::Float;
  const bool toArrayOrFunction = (type.ends_with(']') || type.ends_with(')')) &&
                                 type.find("(*)") != std::string_view::npos;
  if (bytes == sizeof(std::uint64_t) &&
      (type.ends_with('*') || type.ends_with('&') || toArrayOrFunction))
    return Parameter::Kind::Pointer;
  return !type.empty() &&
                 std::ranges::all_of(splitWords(type, " "),
                                     [&](auto word) {
                                       return std::ranges::count(kIntegerWords,
                                                                 word) > 0;
                                     })
             ? Parameter::Kind::Integer
             : Parameter::Kind::Aggregate;
}

} // namespace

Signature readSignature(const std::string &mangledName,
                        std::span<const unsigned> parameterBytes) {
  const std::string signature = demangle(mangledName);
  std::string_view name = mangledName;
  std::vector<std::string_view> types;
  if (signature != mangledName && signature.ends_with(')')) {
    name = signature;
    types = takeParameters(name);
    if (constexpr std::string_view kResult = "void "; name.starts_with(kResult))
      name.remove_prefix(kResult.size());
  }
  if (types.size() != parameterBytes.size())
    types.assign(parameterBytes.size(), "");

  Signature result{std::string(name)};
  // Numba puts a long hash into such a tag.
  for (std::size_t tag = 0;
       (tag = result.name.find("[abi:")) != std::string::npos;)
    result.name.erase(tag,
                      std::min(result.name.find(']', tag), result.name.size()) +
                          1 - tag);
  for (size_t i = 0; i < types.size(); ++i) {
    const Parameter::Kind kind = kindOf(types[i], parameterBytes[i]);
    result.parameters.push_back({.kind = kind, .bytes = parameterBytes[i]});
    if (kind == Parameter::Kind::Integer && types[i].starts_with("unsigned"))
      result.unsignedParameters.push_back(i);
  }
  return result;
}

} // namespace gpufeat
