// The words for an answer, shared by the remarks and the command's text.
#pragma once

#include "models/launches/answer/Answer.h"

namespace gpufeat {

constexpr std::string_view kPointerToRun =
    "Where the work depends on data, 'gpufeat run' predicts from the real data";

/// Three digits in a fitting unit: "12.3 µs", "4.56 ms".
std::string describeTime(double microseconds);

/// "10.1 to 15.0 µs"
std::string describeRange(const Ranged &timeUs);

/// "4096" or "64x64".
std::string describeDimensions(const Dim3 &dimensions);

/// "n=4096 iterations=10"
std::string describeSettings(const Settings &settings);

/// Why there is no time. `setOption` is how the reader sets a value: "--set ".
std::string describeMissingTime(const Answer &answer,
                                std::string_view setOption);

/// "100 launches"; empty for a site that runs once.
std::string describeCount(const Answer &answer);

/// The assumption with its place, and the hint that would replace it.
std::string describeAssumption(const Assumption &assumption);

/// A library's template arguments can fill a screen; these become `<…>`.
std::string shortName(const std::string &name);

/// `path` from the current folder, where it lies below that.
std::string shortPath(const std::string &path);

} // namespace gpufeat
