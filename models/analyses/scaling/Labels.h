// The ways in which people tell a run's parameters: paths and command lines.
#pragma once

#include "models/analyses/scaling/Run.h"

#include <span>

namespace gpufeat::scaling {

/// A finite number, which may end in k, M or G for powers of 1,000.
std::optional<double> parseLabel(std::string_view text);

/// As "rep" and "trial"; as "p" and "ranks"; as "rank" and "pid".
bool namesRepetition(std::string_view name);
bool namesRankCount(std::string_view name);
bool namesProcess(std::string_view name);

/// `n100`, `n=100`, `n_100` and `n-100`, anywhere in a path. Later ones win.
/// Only the `wanted` names may hold digits or underscores.
Labels labelsInPath(std::string_view path, std::span<const std::string> wanted);

/// `-n 100`, `--n=100`, `-n100` and `n=100`.
Labels labelsInCommand(std::string_view command);

/// The arguments that are plain numbers, in order.
std::vector<std::string> numbersInCommand(std::string_view command);

/// Takes `:n=100,p=4` off the end of a path.
Labels takeLabelSuffix(std::string &path);

} // namespace gpufeat::scaling
