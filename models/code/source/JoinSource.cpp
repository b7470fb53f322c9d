#include "models/code/source/JoinSource.h"

#include "models/formats/program/KernelNames.h"

#include <algorithm>
#include <map>
#include <set>

namespace gpufeat {
namespace {

using Names = std::set<std::string>;
using Pairs = std::map<std::string, std::string>;

/// Each compiler numbers a function's lambdas in its own way, but in one order.
std::string withoutLambdaNumbers(const std::string &mangled) {
  std::string key = signatureKey(mangled);
  for (std::size_t at = 0; (at = key.find(")#", at + 1)) != std::string::npos;)
    key.erase(at + 2, key.find('}', at) - at - 2);
  return key;
}

/// Moves to `pairs` the names whose keys are equal, where each side has as many
/// with that key.
template <class Key>
void pairBy(Key keyOf, Names &sources, Names &built, Pairs &pairs) {
  if (sources.empty() || built.empty())
    return;
  std::map<std::string, std::array<std::vector<std::string>, 2>> byKey;
  for (const std::string &name : sources)
    byKey[keyOf(name)][0].push_back(name);
  for (const std::string &name : built)
    byKey[keyOf(name)][1].push_back(name);
  for (auto &[key, sides] : byKey) {
    if (sides[0].size() != sides[1].size())
      continue;
    for (std::size_t at = 0; sides[0].size() > 1 && at < 2; ++at)
      std::ranges::sort(sides[at], {}, [](const std::string &name) {
        const std::string full = signatureKey(name);
        return std::pair(full.size(), full);
      });
    for (std::size_t at = 0; at < sides[0].size(); ++at) {
      pairs[sides[0][at]] = sides[1][at];
      sources.erase(sides[0][at]);
      built.erase(sides[1][at]);
    }
  }
}

/// From the source's mangled names to the built code's.
Pairs pairNames(Names sources, Names built) {
  Pairs pairs;
  pairBy(
      [](const std::string &name) {
        return std::string(withoutInternalSuffix(name));
      },
      sources, built, pairs);
  // Equal numbers may be those of different lambdas, so they are not trusted.
  pairBy(withoutLambdaNumbers, sources, built, pairs);
  pairBy(signatureKey, sources, built, pairs);
  return pairs;
}

void applyOutline(Kernel &kernel, const Kernel &outline, bool fromPtx) {
  if (!kernel.location.line || fromPtx)
    kernel.location = outline.location;
  if (outline.parameters.size() != kernel.parameters.size())
    return;
  for (size_t i = 0; i < kernel.parameters.size(); ++i)
    kernel.parameters[i].name = outline.parameters[i].name;
  for (const NamedBuffer &buffer : outline.buffers) {
    Parameter &parameter = kernel.parameters[buffer.parameter];
    if (buffer.offset + sizeof(std::uint64_t) > parameter.bytes)
      continue;
    kernel.buffers.push_back(buffer);
    // PTX shows only the pointers that are used at a fixed place.
    auto &offsets = parameter.pointerOffsets;
    if (const auto place = std::ranges::lower_bound(offsets, buffer.offset);
        fromPtx && parameter.kind == Parameter::Kind::Aggregate &&
        (place == offsets.end() || *place != buffer.offset))
      offsets.insert(place, buffer.offset);
  }
  kernel.scalars = outline.scalars;
}

/// Hints and the host's fills name a variable as the source does.
void renameVariables(Report &report, const std::vector<NamedBuffer> &declared) {
  Names sources, built;
  for (const NamedBuffer &variable : declared)
    sources.insert(variable.variable);
  for (const NamedBuffer &variable : report.variables)
    built.insert(variable.variable);
  Pairs names;
  for (const auto &[inSource, inCode] : pairNames(sources, built))
    names[inCode] = inSource;
  for (auto *kernels : {&report.kernels, &report.deviceFunctions})
    for (Kernel &kernel : *kernels)
      for (std::size_t at = 0;
           kernel.program && at < kernel.program->variables.size(); ++at)
        if (std::string &name = kernel.program->variables[at].name;
            names.contains(name))
          name = names[name];
  report.variables = declared;
}

} // namespace

void joinSource(Report &report, Report source, bool fromPtx) {
  Names sources, built;
  for (const Kernel &outline : source.kernels)
    sources.insert(outline.mangledName);
  for (const Kernel &kernel : report.kernels)
    built.insert(kernel.mangledName);
  const Pairs pairs = pairNames(sources, built);
  std::map<std::string_view, const Kernel *> outlines;
  for (const Kernel &outline : source.kernels)
    if (const auto pair = pairs.find(outline.mangledName); pair != pairs.end())
      outlines[pair->second] = &outline;
  for (Kernel &kernel : report.kernels)
    if (const auto found = outlines.find(kernel.mangledName);
        found != outlines.end())
      applyOutline(kernel, *found->second, fromPtx);
  renameVariables(report, source.variables);
  for (LaunchSite &site : source.sites)
    if (const auto pair = pairs.find(site.kernel); pair != pairs.end())
      site.kernel = withoutInternalSuffix(pair->second);
  takeHostCode(report, source);
  report.notes.insert(report.notes.end(), source.notes.begin(),
                      source.notes.end());
}

} // namespace gpufeat
