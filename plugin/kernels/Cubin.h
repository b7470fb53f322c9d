// Reads kernels' resources from real machine code.
#pragma once

#include "models/formats/program/Kernel.h"

#include <map>
#include <string_view>

namespace gpufeat {

/// By architecture and mangled name.
using ResourceTable = std::map<std::pair<unsigned, std::string>, Resources>;

/// Reads a fatbin, Clang's offload binary, or a host object that holds fatbins.
/// The formats are undocumented, so whatever is surprising is left out.
ResourceTable readResources(std::string_view binary);

} // namespace gpufeat
