#include "models/formats/program/KernelNames.h"

#include "models/base/Demangle.h"
#include "models/base/Text.h"

#include <algorithm>

namespace gpufeat {
namespace {

std::string withoutSpaces(std::string name) {
  std::erase(name, ' ');
  return name;
}

/// `axpy` for `blas::axpy<float>`.
std::string bareName(const std::string &name) {
  const std::string plain = name.substr(0, name.find('<'));
  return plain.substr(plain.rfind(':') + 1);
}

std::string_view takeLastComponent(std::string_view &path) {
  const auto isSlash = [](char c) { return c == '/' || c == '\\'; };
  const auto end = std::find_if_not(path.rbegin(), path.rend(), isSlash),
             begin = std::find_if(end, path.rend(), isSlash);
  path = {path.begin(), begin.base()};
  return trim({begin.base(), end.base()});
}

} // namespace

NameKeys keysOf(const Kernel &kernel) {
  return {kernel.mangledName, withoutSpaces(kernel.name),
          signatureKey(kernel.mangledName), bareName(kernel.name)};
}

NameKeys keysOf(std::string_view name) {
  const std::string key = withoutSpaces(std::string(name));
  return {key, key, signatureKey(std::string(name)), key};
}

std::string_view withoutInternalSuffix(std::string_view mangledName) {
  return mangledName.substr(0, mangledName.find("__intern__"));
}

std::string signatureKey(std::string name) {
  if (name.starts_with("__nv_static_"))
    name.erase(0, name.find("_Z"));
  name = demangle(std::string(withoutInternalSuffix(name)));
  // nvcc puts what is static into a namespace of its own. CUB and Thrust name
  // an inline namespace after their version and the build's architectures.
  for (const std::string_view start : {"_INTERNAL_", "CUB_", "THRUST_", "_V_"})
    for (std::size_t at = 0;
         (at = name.find(start, at)) != std::string::npos;) {
      const std::size_t end = name.find_first_of(":<>(), ", at);
      const bool isGenerated =
          end != std::string::npos && name[end] == ':' &&
          (start == "_INTERNAL_" || std::isdigit(name[at + start.size()]) != 0);
      name.erase(at, isGenerated ? end + 2 - at : 0);
      at += isGenerated ? 0 : 1;
    }
  return withoutSpaces(name.starts_with("void ") ? name.substr(5) : name);
}

bool isNameOf(std::string_view name, const Kernel &kernel) {
  const auto given = keysOf(name);
  const auto known = keysOf(kernel);
  return !std::ranges::equal(given, known, std::not_equal_to());
}

unsigned sharedPathTail(std::string_view a, std::string_view b) {
  unsigned shared = 0;
  for (std::string_view last;
       !(last = takeLastComponent(b)).empty() && last == takeLastComponent(a);)
    ++shared;
  return shared;
}

} // namespace gpufeat
