// The three ways of holding rows out.
#pragma once

#include "models/training/study/Dataset.h"

#include <array>
#include <cstdint>

namespace gpufeat {

enum class Split : std::uint8_t { Kernel, Gpu, Size };
constexpr std::array<std::string_view, 3> kSplitNames{"kernel", "gpu", "size"};

/// What the split holds out, in the words of the data.
const std::string &wordOf(Split split, const Dataset &data);

/// A row without an application is never held out by kernel or by size. Throws
/// where the data has nothing to hold out.
std::vector<Fold> makeFolds(const Dataset &data, Split split);

/// At most `count` of the rows, in their order: at random, but always the same.
Indices someOf(const Indices &rows, std::size_t count);

} // namespace gpufeat
