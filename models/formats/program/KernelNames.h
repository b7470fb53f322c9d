// The names that a kernel goes by, and telling source files apart.
#pragma once

#include "models/formats/program/Kernel.h"

#include <array>

namespace gpufeat {

/// From the most exact kind of name to the loosest: mangled, readable, the
/// signature, and the bare name.
using NameKeys = std::array<std::string, 4>;

/// A name means a kernel where their keys of one kind are equal.
NameKeys keysOf(const Kernel &kernel);
NameKeys keysOf(std::string_view name);

/// Whether `name` is one that a user may call `kernel` by.
bool isNameOf(std::string_view name, const Kernel &kernel);

/// Equal for Clang's and nvcc's names of one kernel, which differ in how they
/// mark internal linkage.
std::string signatureKey(std::string name);

/// Drops what -fgpu-rdc appends to the name of a static kernel.
std::string_view withoutInternalSuffix(std::string_view mangledName);

/// How many trailing components two paths have in common.
unsigned sharedPathTail(std::string_view a, std::string_view b);

} // namespace gpufeat
