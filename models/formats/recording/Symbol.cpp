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

/// Offsets count from the lowest pointer into an allocation, but keep its
/// alignment. So launches that walk through one buffer are equal.
void Symbol::markPointers(
    std::vector<Argument> &arguments,
    std::span<const process_file::Pointee> pointees) const {
  constexpr std::uint64_t kAlignment = 128;
  struct Place {
    std::uint8_t *bytes;
    std::uint64_t address, allocation;
    Placement placement = Placement::Device;
  };
  std::vector<Place> places;
  for (size_t i = 0; i < arguments.size(); ++i) {
    Place place{arguments[i].bytes.data(), 0, 0};
    if (kernel.parameters[i].kind == Parameter::Kind::Pointer)
      std::memcpy(&place.address, place.bytes, sizeof place.address);
    place.allocation = place.address;
    for (const process_file::Pointee &each : pointees)
      if (each.parameter == i &&
          each.placement <= static_cast<unsigned>(Placement::Managed) &&
          place.address - each.allocation <= Pointer::kMaxOffset) {
        place.allocation = each.allocation;
        place.placement = static_cast<Placement>(each.placement);
      }
    if (place.address != 0)
      places.push_back(place);
  }
  for (const Place &place : places) {
    const auto first =
        std::ranges::find(places, place.allocation, &Place::allocation);
    std::uint64_t lowest = place.address - place.allocation;
    for (const Place &other : places)
      if (other.allocation == place.allocation)
        lowest = std::min(lowest, other.address - other.allocation);
    const std::uint64_t bits =
        Pointer{static_cast<std::uint64_t>(first - places.begin()),
                place.address - place.allocation - (lowest & -kAlignment),
                place.placement}
            .bits();
    std::memcpy(place.bytes, &bits, sizeof bits);
  }
}

std::string
Symbol::format(std::vector<Argument> arguments,
               std::span<const process_file::Pointee> pointees) const {
  if (!pointees.empty())
    markPointers(arguments, pointees);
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
